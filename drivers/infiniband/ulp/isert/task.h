/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_TASK_H
#define ISERT_TASK_H

#include "buffer.h"
#include "conn.h"
#include "lio.h"

/* Our half of one of LIO's commands, for any PDU that gets a response. */
struct isert_task {
	struct iscsit_cmd *cmd;		/* NULL while free */
	bool sequenced;			/* it holds a slot of the window */
	bool awaits_data;		/* a write that LIO has prepared and we must execute */
	bool has_stag;			/* the initiator's, in @rw */
	u32 expected_len;
	struct isert_rx *lent;		/* holds the start of @data */
	struct isert_buffer data;
	struct isert_buffer wire;	/* data and protection information, interleaved */
	struct isert_burst burst;
	union {				/* the stages of a write, in order */
		struct list_head awaiting;
		struct llist_node fetched;
		struct work_struct execute;
	};
	struct isert_rw rw;
	struct isert_send send;
};

static inline struct isert_task *isert_task_of(struct isert_conn *conn, struct iscsit_cmd *cmd)
{
	return &conn->tasks[cmd->se_cmd.map_tag];
}

static inline struct isert_task *isert_task_of_send(struct isert_send *send)
{
	return container_of(send, struct isert_task, send);
}

/* The attributes of a normal session's ACL. The administrator may change them at any time. */
static inline const struct iscsi_node_attrib *isert_acl_attrib(const struct isert_conn *conn)
{
	return &to_iscsi_nacl(conn->lio->sess->se_sess->se_node_acl)->node_attrib;
}

int isert_tasks_alloc(struct isert_conn *conn);
void isert_tasks_reap(struct isert_conn *conn);

struct isert_task *isert_task_alloc(struct isert_conn *conn);
void isert_task_sequence(struct isert_task *task, const struct iscsi_hdr *bhs);
void isert_task_open_window(struct isert_task *task);
void isert_task_unlink(struct isert_task *task);
void isert_task_return_lent(struct isert_conn *conn, struct isert_task *task);
void isert_task_fail(struct isert_task *task, sense_reason_t reason);
void isert_task_free(struct isert_task *task);
void isert_task_sent(struct isert_conn *conn, struct isert_send *send);

void isert_unmap_cmd(struct iscsit_conn *lio, struct iscsit_cmd *cmd);
void isert_aborted_task(struct iscsit_conn *lio, struct iscsit_cmd *cmd);

#endif /* ISERT_TASK_H */
