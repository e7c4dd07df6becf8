// SPDX-License-Identifier: GPL-2.0
/*
 * Gathers the data that a command sends: immediate, then unsolicited, then by RDMA Read.
 * All but the fetch's completion runs in the receive context.
 *
 * Meanwhile the task's buffers and its send are ours, even if another context cancels the
 * command. We give them up in isert_gather_end(), and only then is it answered.
 *
 * A command that has to wait for memory is parked. Its PDUs stay in their receive buffers,
 * which its slot of the window stands for, and are taken up when the wait is over.
 */
#include <trace/events/isert.h>

#include "request/gather.h"
#include "task/data.h"
#include "task/fabric.h"
#include "task/footprint.h"
#include "task/gate.h"
#include "task/stats.h"
#include "verbs/rq.h"

void isert_gatherer_init(struct isert_gatherer *gatherer)
{
	INIT_LIST_HEAD(&gatherer->awaiting);
	INIT_LIST_HEAD(&gatherer->parked);
}

static bool isert_gather_is_wanted(const struct isert_task *task)
{
	return isert_task_in(task, ISERT_TASK_BIT(GATHERING));
}

/* Ends a command whose data will not be complete. */
static void isert_gather_give_up(struct isert_task *task)
{
	struct isert_tasks *tasks = task->conn->tasks;

	spin_lock(&tasks->lock);
	if (isert_gather_is_wanted(task))
		isert_task_cancel(task);
	spin_unlock(&tasks->lock);
	isert_fabric_drained(task);
}

/* Shows the fence which blocks a parameter list names. Returns false for lack of memory. */
static bool isert_gather_note_blocks(struct isert_task *task)
{
	if (isert_footprint_read(task))
		return false;
	if (task->footprint.known)
		isert_gate_admit_late(task);
	return true;
}

/* All the data is in. */
static inline void isert_gather_end(struct isert_task *task)
{
	if (task->times.fetch_began)
		task->times.fetching = local_clock() - task->times.fetch_began;
	isert_count_write(task->conn, task->expected_len);
	if (unlikely(isert_lists_blocks(task->opcode)) && !isert_gather_note_blocks(task))
		isert_gather_give_up(task);
	else if (unlikely(!isert_gate_pass(task)))
		isert_fabric_drained(task);
}

/* In the poller, or in the post work of a closed connection. */
static void isert_gather_fetched(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_task *task = isert_task_of_send(send);

	if (unlikely(isert_conn_closing(conn) || !isert_gather_is_wanted(task)))
		isert_gather_give_up(task);
	else
		isert_gather_end(task);
}

static const struct isert_send_ops isert_fetch_ops = {
	.done = isert_gather_fetched,
	.fetch = true,
};

/* Returns NULL, or why the solicited data cannot be fetched. */
static const char *isert_gather_check_fetch(struct isert_conn *conn, const struct isert_task *task)
{
	if (unlikely(!task->has_stag))
		return "has no Write STag";
	if (unlikely(!conn->sq->read_depth))
		return "the read depth is 0";
	if (task->burst.received && unlikely(isert_keys_address_in_doubt(&conn->keys)))
		return "TaggedBufferForSolicitedDataOnly was not declared";
	return NULL;
}

/* Once the unsolicited data is in. */
static void isert_gather_fetch_rest(struct isert_conn *conn, struct isert_task *task)
{
	struct isert_rw *rw = &task->rw;
	const char *fault;

	rw->left = task->expected_len - task->burst.received;
	if (unlikely(!isert_gather_is_wanted(task))) {
		isert_fabric_drained(task);
		return;
	}
	if (!rw->left) {
		isert_gather_end(task);
		return;
	}
	fault = isert_gather_check_fetch(conn, task);
	if (unlikely(fault)) {
		isert_conn_fail(conn, ISERT_CAUSE_PROTOCOL, "write needs an RDMA Read, but %s",
				fault);
		isert_gather_give_up(task);
		return;
	}

	/* Then the address is that of the whole buffer, and else of the first solicited byte. */
	if (conn->keys.solicited_only == ISERT_DECLARED_NO)
		rw->remote_addr += task->burst.received;
	rw->dir = DMA_FROM_DEVICE;
	task->send.rw = rw;
	trace_isert_task_fetch(conn->id, &task->se_cmd, rw->left);
	isert_sq_stage(conn, &task->send, &isert_fetch_ops);
	conn->gatherer->has_fetches = true;
}

static void isert_gather_copy(struct isert_task *task, const struct isert_recv *recv)
{
	u32 done, len, total = recv->pdu.data_len;

	for (done = 0; done < total; done += len) {
		void *to;

		len = total - done;
		to = isert_cursor_next(&task->rw.next, &len);
		isert_recv_copy_data(recv, done, to, len);
	}
}

/* Under InitialR2T=Yes none can, whatever the Final bit says. */
static bool isert_gather_data_out_follows(struct isert_conn *conn, const struct isert_recv *recv)
{
	u8 flags = isert_recv_hdr(recv)->bhs.flags;

	return (flags & (ISCSI_FLAG_CMD_WRITE | ISCSI_FLAG_CMD_FINAL)) == ISCSI_FLAG_CMD_WRITE &&
	       !conn->params.initial_r2t;
}

/* Takes in the command's own PDU. Returns whether Data-Out follows it. */
static inline bool isert_gather_begin(struct isert_conn *conn, struct isert_task *task,
				      struct isert_recv *recv, bool has_memory)
{
	bool more = isert_gather_data_out_follows(conn, recv);

	task->burst = (struct isert_burst){
		.received = recv->pdu.data_len,
		.limit = min(task->expected_len, conn->params.first_burst_len),
	};
	if (recv->pdu.data_len < task->expected_len)
		task->times.fetch_began = local_clock();
	task->rw.next = (struct isert_cursor){ task->wire.sg ?: task->data.sg };
	if (!task->lent) {
		if (has_memory)
			isert_gather_copy(task, recv);
		isert_rq_release(conn->rq, recv);
	} else if (recv->pdu.data_len < task->expected_len) {
		isert_cursor_skip(&task->rw.next, recv->pdu.data_len);
	}
	return more;
}

static void isert_gather_await(struct isert_conn *conn, struct isert_task *task)
{
	if (list_empty(&conn->gatherer->awaiting))
		conn->gatherer->data_out_time = jiffies;
	list_add_tail(&task->awaiting_node, &conn->gatherer->awaiting);
}

/*
 * Takes over any command that is to end with @reason, and @recv. The response must wait
 * for the Data-Out that the command has announced (RFC 7143, 11.4.2).
 */
void isert_gather_refuse(struct isert_conn *conn, struct isert_task *task, struct isert_recv *recv,
			 sense_reason_t reason)
{
	isert_fabric_refuse(task, reason);
	if (isert_gather_begin(conn, task, recv, false))
		isert_gather_await(conn, task);
	else
		isert_fabric_drained(task);
}

static void isert_gather_park(struct isert_conn *conn, struct isert_task *task,
			      struct isert_recv *recv, int err)
{
	isert_task_drop_data(task, false);
	/* Else one LUN's parked commands could have the whole window. This is TASK SET FULL. */
	if (!isert_window_may_lend(conn)) {
		isert_gather_refuse(conn, task, recv, TCM_OUT_OF_RESOURCES);
		return;
	}
	isert_window_lend(task, recv);
	list_add_tail(&task->awaiting_node, &conn->gatherer->parked);
	isert_data_wait(task, err);
	isert_gate_arrive(task);
}

/* Takes over a command that sends data, and @recv with it. */
void isert_gather_start(struct isert_conn *conn, struct isert_task *task, struct isert_recv *recv)
{
	int err = isert_data_alloc(task, recv);
	bool more;

	if (unlikely(err)) {
		isert_gather_park(conn, task, recv, err);
		return;
	}

	more = isert_gather_begin(conn, task, recv, true);
	isert_gate_arrive(task);
	if (task->burst.received == task->expected_len)
		isert_gather_end(task);
	else if (unlikely(more))
		isert_gather_await(conn, task);
	else
		isert_gather_fetch_rest(conn, task);
}

/* Releases a command that gets no task. Any Data-Out will be dropped. */
void isert_gather_abandon(struct isert_conn *conn, struct isert_recv *recv)
{
	if (isert_gather_data_out_follows(conn, recv))
		conn->gatherer->stray_bursts++;
	isert_rq_release(conn->rq, recv);
}

/* For a command that awaits Data-Out. Returns whether it still does. */
static bool isert_gather_take_data_out(struct isert_conn *conn, struct isert_task *task,
				       const struct isert_recv *recv)
{
	const struct iscsi_data *req = (const void *)&isert_recv_hdr(recv)->bhs;
	const char *fault = isert_pdu_check_data_out(&recv->pdu, req, &task->burst);

	if (fault) {
		isert_conn_fail(conn, ISERT_CAUSE_PROTOCOL, "%s", fault);
		return true;
	}
	conn->gatherer->data_out_time = jiffies;
	if (isert_gather_is_wanted(task))
		isert_gather_copy(task, recv);
	task->burst.data_sn++;
	task->burst.received += recv->pdu.data_len;
	if (!(req->flags & ISCSI_FLAG_CMD_FINAL))
		return true;
	list_del(&task->awaiting_node);
	isert_gather_fetch_rest(conn, task);
	return false;
}

static struct isert_task *isert_gather_find(struct list_head *list, const struct isert_recv *recv)
{
	struct isert_task *task;

	list_for_each_entry(task, list, awaiting_node)
		if (task->itt == isert_recv_hdr(recv)->bhs.itt)
			return task;
	return NULL;
}

/* Returns false, and leaves @recv to the caller, if no command waits for this Data-Out. */
bool isert_gather_data_out(struct isert_conn *conn, struct isert_recv *recv)
{
	struct isert_task *task = isert_gather_find(&conn->gatherer->awaiting, recv);

	if (task) {
		isert_gather_take_data_out(conn, task, recv);
		isert_rq_repost(conn, recv);
		return true;
	}

	task = isert_gather_find(&conn->gatherer->parked, recv);
	if (!task || !isert_gather_data_out_follows(conn, task->lent))
		return false;
	__llist_add(&recv->node, &task->kept);
	return true;
}

/* Goes on with a parked command that is due for memory, or has been cancelled. */
static int isert_gather_unpark(struct isert_conn *conn, struct isert_task *task)
{
	struct isert_recv *recv = isert_window_unlend(task), *next;
	bool wanted = isert_gather_is_wanted(task), more;
	int err = wanted ? isert_data_alloc(task, recv) : 0;
	struct llist_node *kept;

	if (err) {
		isert_task_drop_data(task, false);
		isert_window_lend(task, recv);
		isert_data_wait(task, err);
		return err;
	}

	list_del(&task->awaiting_node);
	kept = llist_reverse_order(__llist_del_all(&task->kept));
	more = isert_gather_begin(conn, task, recv, wanted);
	if (more)
		isert_gather_await(conn, task);
	else
		isert_gather_fetch_rest(conn, task);

	llist_for_each_entry_safe(recv, next, kept, node) {
		more = more && isert_gather_take_data_out(conn, task, recv);
		isert_rq_repost(conn, recv);
	}
	return 0;
}

/* With @may_allocate false, only the cancelled ones. */
static void isert_gather_sweep_parked(struct isert_conn *conn, bool may_allocate)
{
	struct isert_task *task, *next;

	list_for_each_entry_safe(task, next, &conn->gatherer->parked, awaiting_node) {
		if (isert_gather_is_wanted(task) &&
		    (!may_allocate || isert_task_awaits_grant(task)))
			continue;
		/* Each try costs a round of reclaim, which pings would wait for. */
		if (isert_gather_unpark(conn, task) == -ENOMEM)
			may_allocate = false;
	}
}

/* Returns whether this Data-Out may belong to a command that has ended without it. */
bool isert_gather_take_stray(struct isert_conn *conn, const struct isert_recv *recv)
{
	if (!conn->gatherer->stray_bursts)
		return false;
	if (isert_recv_hdr(recv)->bhs.flags & ISCSI_FLAG_CMD_FINAL)
		conn->gatherer->stray_bursts--;
	return true;
}

/* For a command that awaits Data-Out. Linux's initiator may still be sending it from the STag. */
static void isert_gather_cut_short(struct isert_conn *conn, struct isert_task *task)
{
	list_del(&task->awaiting_node);
	conn->gatherer->stray_bursts++;
	task->has_stag = false;
	isert_fabric_drained(task);
}

/* Waits no longer for the Data-Out of any command that has been refused or cancelled. */
void isert_gather_flush_cancelled(struct isert_conn *conn)
{
	struct isert_task *task, *next;

	isert_gather_sweep_parked(conn, false);
	list_for_each_entry_safe(task, next, &conn->gatherer->awaiting, awaiting_node)
		if (!isert_gather_is_wanted(task))
			isert_gather_cut_short(conn, task);
}

/*
 * Looks after the commands that wait for memory or Data-Out. An initiator need not finish
 * one that has been aborted. @idle says that no PDU waits, so any delay is the peer's.
 */
void isert_gather_sweep(struct isert_conn *conn, bool idle)
{
	u32 timeout = isert_lio_timeouts(conn).data_out;
	struct isert_task *task, *next;

	isert_gather_sweep_parked(conn, true);
	list_for_each_entry_safe(task, next, &conn->gatherer->awaiting, awaiting_node)
		if (!isert_gather_is_wanted(task) && isert_task_aborted(task))
			isert_gather_cut_short(conn, task);

	if (idle && !list_empty(&conn->gatherer->awaiting) &&
	    time_is_before_jiffies(conn->gatherer->data_out_time + timeout * HZ))
		isert_conn_fail(conn, ISERT_CAUSE_TIMEOUT,
				"announced Data-Out did not come within %u s", timeout);
}
