// SPDX-License-Identifier: GPL-2.0
/*
 * Gathers a write's data: immediate, then unsolicited, then by RDMA Read. All but
 * the fetch's completion runs in the receive context.
 *
 * Meanwhile the command is ours alone. An abort only marks it, and waits until we
 * execute or fail it.
 */
#include <trace/events/isert.h>

#include "fabric.h"
#include "submit.h"
#include "write.h"

static void isert_write_cancel(struct isert_task *task)
{
	sense_reason_t reason = task->refusal ?: TCM_CHECK_CONDITION_ABORT_CMD;

	task->refusal = TCM_NO_SENSE;
	isert_fabric_refuse(task, reason);
}

/* For a write that awaits Data-Out. Linux's initiator may still be sending it from the STag. */
static void isert_write_cut_short(struct isert_conn *conn, struct isert_task *task)
{
	list_del(&task->awaiting);
	conn->receiver.stray_bursts++;
	task->has_stag = false;
	isert_write_cancel(task);
}

static void isert_write_fetched(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_task *task = isert_task_of_send(send);

	if (unlikely(isert_conn_closing(conn)))
		isert_write_cancel(task);
	else if (isert_submit_queue(conn, task))
		isert_submit_kick(conn);
}

static const struct isert_send_ops isert_fetch_ops = {
	.done = isert_write_fetched,
};

/* Once the unsolicited data is in. */
static void isert_write_fetch_rest(struct isert_conn *conn, struct isert_task *task)
{
	struct isert_rw *rw = &task->rw;

	rw->left = task->expected_len - task->burst.received;
	if (unlikely(task->refusal || isert_task_aborted(task))) {
		isert_write_cancel(task);
		return;
	}
	if (!rw->left) {
		isert_submit_queue(conn, task);
		return;
	}
	if (unlikely(!task->has_stag || !conn->read_depth)) {
		isert_conn_fail(conn, "write needs an RDMA Read, but %s",
				task->has_stag ? "the read depth is 0" : "has no Write STag");
		isert_write_cancel(task);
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

/* Takes the data segment of @rx. Returns whether the unsolicited data is complete. */
static bool isert_write_place(struct isert_task *task, const struct isert_rx *rx)
{
	u32 done, len, total = rx->pdu.data_len;

	if (rx == task->lent) {
		if (total < task->expected_len)
			isert_cursor_skip(&task->rw.next, total);
	} else if (!task->refusal) {
		for (done = 0; done < total; done += len) {
			void *to;

			len = total - done;
			to = isert_cursor_next(&task->rw.next, &len);
			isert_rx_copy_data(rx, done, to, len);
		}
	}
	task->burst.received += total;
	return isert_rx_hdr(rx)->bhs.flags & ISCSI_FLAG_CMD_FINAL;
}

/* Releases a command that has been rejected. Any Data-Out will be dropped. */
void isert_write_abandon(struct isert_conn *conn, struct isert_rx *rx)
{
	u8 flags = isert_rx_hdr(rx)->bhs.flags;

	if ((flags & ISCSI_FLAG_CMD_WRITE) && !(flags & ISCSI_FLAG_CMD_FINAL))
		conn->receiver.stray_bursts++;
	isert_rq_release(&conn->rq, rx);
}

/* Takes over a write that has its buffers, and @rx with it. */
void isert_write_start(struct isert_conn *conn, struct isert_task *task, struct isert_rx *rx)
{
	struct isert_receiver *receiver = &conn->receiver;
	bool complete;

	task->rw.next = (struct isert_cursor){ task->wire.sg ?: task->se_cmd.t_data_sg };
	task->burst = (struct isert_burst){
		.limit = min(task->expected_len, conn->params.first_burst_len),
	};

	complete = isert_write_place(task, rx);
	if (!task->lent)
		isert_rq_release(&conn->rq, rx);
	if (likely(complete)) {
		isert_write_fetch_rest(conn, task);
		return;
	}

	if (list_empty(&receiver->awaiting))
		receiver->data_out_time = jiffies;
	list_add_tail(&task->awaiting, &receiver->awaiting);
}

/*
 * Ends any command with @reason, and takes over @rx. The response must wait for
 * the Data-Out that the command has announced (RFC 7143, 11.4.2).
 */
void isert_write_refuse(struct isert_conn *conn, struct isert_task *task, struct isert_rx *rx,
			sense_reason_t reason)
{
	task->refusal = reason;
	task->lent = NULL;
	isert_write_start(conn, task, rx);
}

/* Before a task-management function, which would find no such task and be answered first. */
void isert_write_flush_refusals(struct isert_conn *conn)
{
	struct isert_task *task, *next;

	list_for_each_entry_safe(task, next, &conn->receiver.awaiting, awaiting)
		if (task->refusal)
			isert_write_cut_short(conn, task);
}

/* Returns false if no write waits for this Data-Out. The caller keeps @rx. */
bool isert_write_data_out(struct isert_conn *conn, struct isert_rx *rx)
{
	const struct iscsi_data *req = (const void *)&isert_rx_hdr(rx)->bhs;
	struct isert_task *task;

	list_for_each_entry(task, &conn->receiver.awaiting, awaiting) {
		const char *fault;

		if (task->itt != req->itt)
			continue;

		fault = isert_pdu_check_data_out(&rx->pdu, req, &task->burst);
		if (fault) {
			isert_conn_fail(conn, "%s", fault);
			return true;
		}
		conn->receiver.data_out_time = jiffies;
		task->burst.data_sn++;
		if (isert_write_place(task, rx)) {
			list_del(&task->awaiting);
			isert_write_fetch_rest(conn, task);
		}
		return true;
	}
	return false;
}

/*
 * Looks after the writes that wait for Data-Out. An initiator need not finish one
 * that it has aborted. @idle says that no PDU waits, so any delay is the peer's.
 */
void isert_write_sweep(struct isert_conn *conn, bool idle)
{
	struct isert_receiver *receiver = &conn->receiver;
	u32 timeout = READ_ONCE(isert_acl_attrib(conn)->dataout_timeout);
	struct isert_task *task, *next;

	list_for_each_entry_safe(task, next, &receiver->awaiting, awaiting)
		if (isert_task_aborted(task))
			isert_write_cut_short(conn, task);

	if (idle && !list_empty(&receiver->awaiting) &&
	    time_is_before_jiffies(receiver->data_out_time + timeout * HZ))
		isert_conn_fail(conn, "announced Data-Out did not come within %u s", timeout);
}

/* For a closed connection whose receive context has stopped. */
void isert_write_cancel_all(struct isert_conn *conn)
{
	struct isert_task *task, *next;

	list_for_each_entry_safe(task, next, &conn->receiver.awaiting, awaiting)
		isert_write_cut_short(conn, task);
}
