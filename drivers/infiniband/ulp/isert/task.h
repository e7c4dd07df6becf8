/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_TASK_H
#define ISERT_TASK_H

#include "buffer.h"
#include "conn.h"
#include "lio.h"

/* In conn->active_tasks: isert_tasks_wait() has begun. */
#define ISERT_TASKS_AWAITED	BIT(30)

/* A request that gets a response. */
struct isert_task {
	struct isert_conn *conn;
	itt_t itt;
	bool sequenced;			/* it holds a slot of the window */
	bool extra;			/* it counts in conn->extra_tasks */
	bool has_stag;			/* the initiator's, in @rw */
	bool owes_status;		/* the target core has yet to give us the outcome */
	u8 result;			/* of a Reject or a logout */
	sense_reason_t refusal;		/* of a write, held back until its Data-Out has come */
	u32 expected_len;
	u32 text_len;
	char *text;			/* from kmalloc(): ping data, a query, or its answer */
	struct isert_rx *lent;		/* holds the start of @data */
	struct isert_buffer data;
	struct isert_buffer wire;	/* data and protection information, interleaved */
	struct isert_burst burst;
	union {				/* one at a time */
		struct llist_node free;
		struct list_head awaiting;
		struct llist_node ready;
		struct work_struct preempt;
		struct iscsi_hdr rejected;
	};
	struct {
		sense_reason_t (*execute)(struct se_cmd *se_cmd);
		sense_reason_t (*callback)(struct se_cmd *se_cmd, bool success, int *post_ret);
	} deferred;			/* quirks.c */
	struct isert_rw rw;
	struct isert_send send;
	struct se_cmd se_cmd;		/* only for SCSI commands and task management */
	u8 sense[TRANSPORT_SENSE_BUFFER];
};

static inline struct isert_task *isert_task_of(struct se_cmd *se_cmd)
{
	return container_of(se_cmd, struct isert_task, se_cmd);
}

static inline struct isert_task *isert_task_of_send(struct isert_send *send)
{
	return container_of(send, struct isert_task, send);
}

static inline bool isert_task_aborted(const struct isert_task *task)
{
	return READ_ONCE(task->se_cmd.transport_state) & CMD_T_ABORTED;
}

static inline u32 isert_tasks_active(const struct isert_conn *conn)
{
	return atomic_read(&conn->active_tasks) & ~ISERT_TASKS_AWAITED;
}

/* The attributes of a normal session's ACL. The administrator may change them at any time. */
static inline const struct iscsi_node_attrib *isert_acl_attrib(const struct isert_conn *conn)
{
	return &to_iscsi_nacl(conn->lio->sess->se_sess->se_node_acl)->node_attrib;
}

/*
 * Accepts the request, and with it its CmdSN. The session has one connection,
 * whose receive context has put the requests in order.
 */
static inline void isert_task_sequence(struct isert_task *task, const struct iscsi_hdr *bhs)
{
	struct iscsit_session *sess = task->conn->lio->sess;

	task->itt = bhs->itt;
	task->sequenced = !(bhs->opcode & ISCSI_OP_IMMEDIATE);
	WRITE_ONCE(sess->exp_cmd_sn, sess->exp_cmd_sn + task->sequenced);
}

/* Once, at the task's end. The buffer is posted again before any PDU tells of the free slot. */
static inline void isert_task_open_window(struct isert_conn *conn, struct isert_task *task)
{
	if (task->lent)
		isert_rq_release(&conn->rq, task->lent);
	task->lent = NULL;
	if (task->sequenced)
		atomic_inc(&conn->lio->sess->max_cmd_sn);
	task->sequenced = false;
}

int isert_tasks_alloc(struct isert_conn *conn);
struct isert_task *isert_task_get(struct isert_conn *conn);
bool isert_task_reserve_extra(struct isert_task *task);
void isert_task_put(struct isert_task *task);
void isert_tasks_wait(struct isert_conn *conn);
void isert_task_sent(struct isert_conn *conn, struct isert_send *send);

#endif /* ISERT_TASK_H */
