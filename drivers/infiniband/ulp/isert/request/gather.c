// SPDX-License-Identifier: GPL-2.0
/*
 * Gathers the data that a command sends: immediate, then unsolicited, then by RDMA Read.
 * All but the fetch's completion runs in the receive context.
 *
 * Meanwhile the task's buffers and its send are ours, even if another context cancels the
 * command. We give them up in isert_gather_end(), and only then is it answered.
 */
#include <trace/events/isert.h>

#include "request/gather.h"
#include "task/fabric.h"
#include "task/footprint.h"
#include "task/gate.h"
#include "task/stats.h"
#include "verbs/rq.h"

void isert_gatherer_init(struct isert_gatherer *gatherer)
{
	INIT_LIST_HEAD(&gatherer->awaiting);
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

/* Once the unsolicited data is in. */
static void isert_gather_fetch_rest(struct isert_conn *conn, struct isert_task *task)
{
	struct isert_rw *rw = &task->rw;

	rw->left = task->expected_len - task->burst.received;
	if (unlikely(!isert_gather_is_wanted(task))) {
		isert_fabric_drained(task);
		return;
	}
	if (!rw->left) {
		isert_gather_end(task);
		return;
	}
	if (unlikely(!task->has_stag || !conn->sq->read_depth)) {
		isert_conn_fail(conn, "write needs an RDMA Read, but %s",
				task->has_stag ? "the read depth is 0" : "has no Write STag");
		isert_gather_give_up(task);
		return;
	}

	/*
	 * By RFC 7145 the address is that of the whole buffer. Linux and libiscsi give
	 * that of the first solicited byte without saying so, which makes it our default.
	 */
	if (conn->keys.solicited_only == ISERT_DECLARED_NO)
		rw->remote_addr += task->burst.received;
	rw->dir = DMA_FROM_DEVICE;
	task->send.rw = rw;
	trace_isert_task_fetch(conn->id, task->itt, rw->left);
	isert_sq_queue(conn, &task->send, &isert_fetch_ops);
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

/* Accounts for the command's own PDU. Returns whether no Data-Out follows it. */
static bool isert_gather_begin(struct isert_conn *conn, struct isert_task *task,
			       struct isert_recv *recv)
{
	bool final = isert_recv_hdr(recv)->bhs.flags & ISCSI_FLAG_CMD_FINAL;

	task->burst = (struct isert_burst){
		.received = recv->pdu.data_len,
		.limit = min(task->expected_len, conn->params.first_burst_len),
	};
	if (!task->lent)
		isert_rq_release(conn->rq, recv);
	return final;
}

static void isert_gather_await(struct isert_conn *conn, struct isert_task *task)
{
	if (!isert_gather_is_waiting(conn))
		conn->gatherer->data_out_time = jiffies;
	list_add_tail(&task->awaiting_node, &conn->gatherer->awaiting);
}

/* Takes over a command that sends data and has its buffers, and @recv with it. */
void isert_gather_start(struct isert_conn *conn, struct isert_task *task, struct isert_recv *recv)
{
	bool complete;

	task->rw.next = (struct isert_cursor){ task->wire.sg ?: task->data.sg };
	if (!task->lent)
		isert_gather_copy(task, recv);
	else if (recv->pdu.data_len < task->expected_len)
		isert_cursor_skip(&task->rw.next, recv->pdu.data_len);
	complete = isert_gather_begin(conn, task, recv);

	isert_gate_arrive(task);
	if (task->burst.received == task->expected_len)
		isert_gather_end(task);
	else if (likely(complete))
		isert_gather_fetch_rest(conn, task);
	else
		isert_gather_await(conn, task);
}

/*
 * Takes over any command that has been refused, and @recv. The response must wait
 * for the Data-Out that the command has announced (RFC 7143, 11.4.2).
 */
void isert_gather_discard(struct isert_conn *conn, struct isert_task *task, struct isert_recv *recv)
{
	if (isert_gather_begin(conn, task, recv))
		isert_fabric_drained(task);
	else
		isert_gather_await(conn, task);
}

/* Releases a command that gets no task. Any Data-Out will be dropped. */
void isert_gather_abandon(struct isert_conn *conn, struct isert_recv *recv)
{
	u8 flags = isert_recv_hdr(recv)->bhs.flags;

	if ((flags & ISCSI_FLAG_CMD_WRITE) && !(flags & ISCSI_FLAG_CMD_FINAL))
		conn->gatherer->stray_bursts++;
	isert_rq_release(conn->rq, recv);
}

/* Returns false if no command waits for this Data-Out. The caller keeps @recv. */
bool isert_gather_data_out(struct isert_conn *conn, const struct isert_recv *recv)
{
	const struct iscsi_data *req = (const void *)&isert_recv_hdr(recv)->bhs;
	struct isert_task *task;

	list_for_each_entry(task, &conn->gatherer->awaiting, awaiting_node) {
		const char *fault;

		if (task->itt != req->itt)
			continue;

		fault = isert_pdu_check_data_out(&recv->pdu, req, &task->burst);
		if (fault) {
			isert_conn_fail(conn, "%s", fault);
			return true;
		}
		conn->gatherer->data_out_time = jiffies;
		if (isert_gather_is_wanted(task))
			isert_gather_copy(task, recv);
		task->burst.data_sn++;
		task->burst.received += recv->pdu.data_len;
		if (req->flags & ISCSI_FLAG_CMD_FINAL) {
			list_del(&task->awaiting_node);
			isert_gather_fetch_rest(conn, task);
		}
		return true;
	}
	return false;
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

	list_for_each_entry_safe(task, next, &conn->gatherer->awaiting, awaiting_node)
		if (!isert_gather_is_wanted(task))
			isert_gather_cut_short(conn, task);
}

/*
 * Looks after the commands that wait for Data-Out. An initiator need not finish one
 * that has been aborted. @idle says that no PDU waits, so any delay is the peer's.
 */
void isert_gather_sweep(struct isert_conn *conn, bool idle)
{
	u32 timeout = READ_ONCE(isert_acl_attrib(conn->lio)->dataout_timeout);
	struct isert_task *task, *next;

	list_for_each_entry_safe(task, next, &conn->gatherer->awaiting, awaiting_node)
		if (!isert_gather_is_wanted(task) && isert_task_aborted(task))
			isert_gather_cut_short(conn, task);

	if (idle && isert_gather_is_waiting(conn) &&
	    time_is_before_jiffies(conn->gatherer->data_out_time + timeout * HZ))
		isert_conn_fail(conn, "announced Data-Out did not come within %u s", timeout);
}
