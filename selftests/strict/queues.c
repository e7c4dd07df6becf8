// SPDX-License-Identifier: GPL-2.0
/*
 * The target's queues, kept as hardware keeps them.
 *
 * A queue holds exactly what was asked for. An entry is in use until its own
 * completion, or a later one of that queue, has been polled. A CQ must have room
 * for every entry in use, since a flush completes them all. Completions of sends
 * come late, so receives overtake them, and failed ones say only what the
 * specification promises.
 *
 * The driver is handed a slot of ours as the ID of each work request.
 */
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <net/checksum.h>

#include "strict.h"

#define STRICT_MAX_SGES	32

static unsigned int refuse_qp_above;
static unsigned int send_delay_us;
static bool refuse_flush;

/* Work requests in both queues together. Unlike the limits, the target cannot see this. */
module_param(refuse_qp_above, uint, 0644);
module_param(send_delay_us, uint, 0644);
/* A QP cannot be moved to the error state, and goes on completing until it is destroyed. */
module_param(refuse_flush, bool, 0644);

struct strict_slot {
	struct strict_queue *queue;
	u64 wr_id;
	/* The entries of the request that need no MR, with kernel addresses. */
	struct ib_sge sges[STRICT_MAX_SGES];
	int count;
	/* Of those, if the adapter reads them. */
	__wsum checksum;
	bool is_source;
	/* It was not signalled, and the target must not see it succeed. */
	bool silent;
	/* The driver owes a completion for it; has made one that is not yet passed on. */
	bool owed, completed;

	struct list_head node;
	ktime_t due;
	struct ib_wc wc;
};

struct strict_queue {
	const char *name;
	struct strict_cq *cq;
	struct strict_slot *slots;
	u32 size, max_sges;
	u32 oldest, used;
	/* One of the CQ's lists. */
	struct list_head *completions;
};

struct strict_cq {
	struct ib_cq *cq;
	u32 size, used;
	/* Completions that the driver has made and the target has not polled, the oldest first. */
	struct list_head sends, receives;
	struct hrtimer timer;
};

struct strict_qp {
	struct strict_queue sq, rq;
	bool draining;
};

union strict_send_wr {
	struct ib_send_wr wr;
	struct ib_rdma_wr rdma;
	struct ib_reg_wr reg;
	struct ib_ud_wr ud;
};

static DEFINE_SPINLOCK(strict_lock);

/* Our part of an object follows the driver's. These return NULL for others' objects. */
static struct strict_cq *to_strict_cq(struct ib_cq *cq)
{
	return strict_is_targets(&cq->res) ?
	       (void *)cq + strict_driver(cq->device)->size_ib_cq : NULL;
}

static struct strict_qp *to_strict_qp(struct ib_qp *qp)
{
	return strict_is_targets(&qp->pd->res) ?
	       (void *)qp + strict_driver(qp->device)->size_ib_qp : NULL;
}

static struct strict_slot *strict_slot(struct strict_queue *queue, u32 age)
{
	return &queue->slots[(queue->oldest + age) % queue->size];
}

static struct strict_slot *strict_free_oldest(struct strict_queue *queue)
{
	struct strict_slot *slot = strict_slot(queue, 0);

	queue->oldest = (queue->oldest + 1) % queue->size;
	queue->used--;
	queue->cq->used--;
	return slot;
}

static __wsum strict_checksum(const struct strict_slot *slot)
{
	__wsum sum = 0;

	for (int i = 0; i < slot->count; i++)
		sum = csum_partial((void *)(uintptr_t)slot->sges[i].addr, slot->sges[i].length, sum);
	return sum;
}

/* siw completes a Send before an older RDMA Read. Hardware keeps to the queue's order. */
static void strict_pass_on_in_order(struct strict_queue *queue)
{
	for (u32 age = 0; age < queue->used && !strict_slot(queue, age)->owed; age++) {
		struct strict_slot *slot = strict_slot(queue, age);

		if (!slot->completed)
			continue;
		slot->completed = false;
		slot->due = ktime_add_us(ktime_get(), send_delay_us);
		list_add_tail(&slot->node, queue->completions);
	}
}

static void strict_take_completions(struct strict_cq *cq)
{
	struct ib_wc wc;

	while (strict_driver(cq->cq->device)->poll_cq(cq->cq, 1, &wc) > 0) {
		struct strict_slot *slot = (void *)(uintptr_t)wc.wr_id;

		slot->wc = wc;
		slot->owed = false;
		slot->completed = !slot->silent || wc.status != IB_WC_SUCCESS;
		strict_pass_on_in_order(slot->queue);
	}
}

static void strict_deliver(struct strict_slot *slot, struct ib_wc *wc)
{
	struct strict_slot *freed;

	list_del_init(&slot->node);
	do {
		freed = strict_free_oldest(slot->queue);
		strict_violation(freed->is_source && freed->checksum != strict_checksum(freed),
				 "data changed before its send completed");
	} while (freed != slot);

	*wc = slot->wc;
	if (wc->status != IB_WC_SUCCESS) {
		memset(wc, 0x6b, sizeof(*wc));
		wc->status = slot->wc.status;
		wc->qp = slot->wc.qp;
		wc->vendor_err = 0;
	}
	wc->wr_id = slot->wr_id;
}

static int strict_poll_cq(struct ib_cq *ib_cq, int most, struct ib_wc *wc)
{
	struct strict_cq *cq = to_strict_cq(ib_cq);
	struct strict_slot *slot;
	int count;

	if (!cq)
		return strict_driver(ib_cq->device)->poll_cq(ib_cq, most, wc);

	guard(spinlock_irqsave)(&strict_lock);
	strict_take_completions(cq);
	for (count = 0; count < most; count++) {
		slot = list_first_entry_or_null(&cq->sends, struct strict_slot, node);
		if (!slot || ktime_before(ktime_get(), slot->due))
			slot = list_first_entry_or_null(&cq->receives, struct strict_slot, node);
		if (!slot)
			break;
		strict_deliver(slot, &wc[count]);
	}

	slot = list_first_entry_or_null(&cq->sends, struct strict_slot, node);
	if (slot)
		hrtimer_start(&cq->timer, slot->due, HRTIMER_MODE_ABS);
	return count;
}

static enum hrtimer_restart strict_send_is_due(struct hrtimer *timer)
{
	struct strict_cq *cq = container_of(timer, struct strict_cq, timer);

	/* With its QPs gone the list is empty, and the CQ may be on its way out. */
	guard(spinlock_irqsave)(&strict_lock);
	if (!list_empty(&cq->sends))
		cq->cq->comp_handler(cq->cq, cq->cq->cq_context);
	return HRTIMER_NORESTART;
}

static int strict_create_cq(struct ib_cq *ib_cq, const struct ib_cq_init_attr *attr,
			    struct strict_cq_user_data *user)
{
	struct strict_cq *cq = to_strict_cq(ib_cq);

	if (cq) {
		if (strict_violation(attr->cqe > ib_cq->device->attrs.max_cqe,
				     "a CQ of %u entries, above the limit", attr->cqe) ||
		    strict_should_fail("create_cq"))
			return -ENOMEM;
		cq->cq = ib_cq;
		cq->size = attr->cqe;
		INIT_LIST_HEAD(&cq->sends);
		INIT_LIST_HEAD(&cq->receives);
		hrtimer_setup(&cq->timer, strict_send_is_due, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	}
	return strict_driver(ib_cq->device)->create_cq(ib_cq, attr, user);
}

static int strict_destroy_cq(struct ib_cq *ib_cq, struct ib_udata *udata)
{
	struct strict_cq *cq = to_strict_cq(ib_cq);

	if (cq)
		hrtimer_cancel(&cq->timer);
	return strict_driver(ib_cq->device)->destroy_cq(ib_cq, udata);
}

static bool strict_exceeds_limits(const struct ib_qp_cap *cap, const struct ib_device_attr *limits)
{
	return cap->max_send_wr > limits->max_qp_wr || cap->max_recv_wr > limits->max_qp_wr ||
	       cap->max_send_sge > limits->max_send_sge ||
	       cap->max_recv_sge > limits->max_recv_sge;
}

static int strict_create_qp(struct ib_qp *ib_qp, struct ib_qp_init_attr *attr,
			    struct ib_udata *udata)
{
	struct strict_qp *qp = to_strict_qp(ib_qp);
	struct ib_qp_cap cap = attr->cap;
	struct strict_cq *send_cq, *recv_cq;
	struct strict_slot *slots;
	int err;

	if (!qp)
		return strict_driver(ib_qp->device)->create_qp(ib_qp, attr, udata);

	send_cq = to_strict_cq(attr->send_cq);
	recv_cq = to_strict_cq(attr->recv_cq);
	if (strict_violation(!send_cq || !recv_cq, "cannot watch a CQ from the core's pool") ||
	    strict_violation(strict_exceeds_limits(&cap, &ib_qp->device->attrs),
			     "a QP above the limits"))
		return -EINVAL;
	/* No device need support inline data. */
	if (cap.max_send_wr + cap.max_recv_wr > refuse_qp_above || cap.max_inline_data ||
	    strict_should_fail("create_qp"))
		return -ENOMEM;

	slots = kvcalloc(cap.max_send_wr + cap.max_recv_wr, sizeof(*slots), GFP_KERNEL);
	if (!slots)
		return -ENOMEM;
	qp->sq = (struct strict_queue){
		.name = "send",
		.cq = send_cq,
		.slots = slots,
		.size = cap.max_send_wr,
		.max_sges = cap.max_send_sge,
		.completions = &send_cq->sends,
	};
	qp->rq = (struct strict_queue){
		.name = "receive",
		.cq = recv_cq,
		.slots = slots + cap.max_send_wr,
		.size = cap.max_recv_wr,
		.max_sges = cap.max_recv_sge,
		.completions = &recv_cq->receives,
	};

	err = strict_driver(ib_qp->device)->create_qp(ib_qp, attr, udata);
	attr->cap = cap;
	if (err)
		kvfree(slots);
	return err;
}

static int strict_modify_qp(struct ib_qp *ib_qp, struct ib_qp_attr *attr, int mask,
			    struct ib_udata *udata)
{
	struct strict_qp *qp = to_strict_qp(ib_qp);

	if (!qp)
		return strict_driver(ib_qp->device)->modify_qp(ib_qp, attr, mask, udata);

	/* Nothing fails on request from here on, as ib_drain_qp() would warn. */
	if ((mask & IB_QP_STATE) && attr->qp_state == IB_QPS_ERR) {
		if (refuse_flush)
			return -EIO;
		WRITE_ONCE(qp->draining, true);
	} else if (strict_violation((mask & IB_QP_MAX_QP_RD_ATOMIC) &&
				    attr->max_rd_atomic > ib_qp->device->attrs.max_qp_init_rd_atom,
				    "a read depth of %u, above the limit", attr->max_rd_atomic) ||
		   strict_should_fail("modify_qp")) {
		return -EINVAL;
	}
	return strict_driver(ib_qp->device)->modify_qp(ib_qp, attr, mask, udata);
}

static void strict_discard(struct strict_queue *queue)
{
	guard(spinlock_irqsave)(&strict_lock);
	strict_take_completions(queue->cq);
	while (queue->used)
		list_del(&strict_free_oldest(queue)->node);
}

static int strict_destroy_qp(struct ib_qp *ib_qp, struct ib_udata *udata)
{
	struct strict_qp *qp = to_strict_qp(ib_qp);
	int err = strict_driver(ib_qp->device)->destroy_qp(ib_qp, udata);

	if (qp && !err) {
		strict_discard(&qp->sq);
		strict_discard(&qp->rq);
		kvfree(qp->sq.slots);
	}
	return err;
}

/* Copies entries, with the kernel addresses that the driver needs in place of DMA addresses. */
static bool strict_translate(struct ib_qp *qp, struct ib_sge *to, const struct ib_sge *from, int n)
{
	for (int i = 0; i < n; i++) {
		to[i] = from[i];
		if (from[i].lkey != qp->pd->local_dma_lkey)
			continue;
		if (strict_violation(!pfn_valid(PHYS_PFN(from[i].addr)),
				     "%#llx is no DMA address", from[i].addr))
			return false;
		to[i].addr += PAGE_OFFSET;
	}
	return true;
}

/* Fills the next slot, which is not yet in use. */
static struct strict_slot *strict_prepare(struct ib_qp *qp, struct strict_queue *queue, u64 wr_id,
					  const struct ib_sge *sges, int n)
{
	struct strict_slot *slot;

	if (strict_violation(queue->used == queue->size, "the %s queue overflows", queue->name) ||
	    strict_violation(queue->cq->used == queue->cq->size, "a flush would overflow the CQ") ||
	    strict_violation(n > queue->max_sges, "%d entries in a %s", n, queue->name))
		return NULL;

	slot = strict_slot(queue, queue->used);
	*slot = (struct strict_slot){ .queue = queue, .wr_id = wr_id };
	INIT_LIST_HEAD(&slot->node);
	for (int i = 0; i < n; i++) {
		/* To hardware, 0 can mean 2 GiB. */
		if (strict_violation(!sges[i].length, "an empty entry in a %s", queue->name))
			return NULL;
		if (sges[i].lkey != qp->pd->local_dma_lkey)
			continue;
		if (strict_violation(sges[i].length > ib_dma_max_seg_size(qp->device),
				     "an entry of %u bytes in a %s", sges[i].length, queue->name))
			return NULL;
		slot->sges[slot->count++] = sges[i];
	}
	return slot;
}

static int strict_commit(struct strict_queue *queue, int err)
{
	queue->used += !err;
	queue->cq->used += !err;
	return err;
}

static size_t strict_wr_size(struct ib_qp *qp, const struct ib_send_wr *wr)
{
	if (qp->qp_type != IB_QPT_RC)
		return sizeof(struct ib_ud_wr);
	switch (wr->opcode) {
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_READ_WITH_INV:
		return sizeof(struct ib_rdma_wr);
	case IB_WR_REG_MR:
		return sizeof(struct ib_reg_wr);
	default:
		return sizeof(*wr);
	}
}

static int strict_send_one(struct ib_qp *ib_qp, const struct ib_send_wr *original)
{
	bool is_read = original->opcode == IB_WR_RDMA_READ ||
		       original->opcode == IB_WR_RDMA_READ_WITH_INV;
	struct strict_qp *qp = to_strict_qp(ib_qp);
	struct ib_sge sges[STRICT_MAX_SGES];
	const struct ib_send_wr *bad;
	union strict_send_wr copy;
	struct ib_send_wr *wr = &copy.wr;
	struct strict_slot *slot;

	memcpy(&copy, original, strict_wr_size(ib_qp, original));
	wr->next = NULL;
	wr->sg_list = sges;
	if (!strict_translate(ib_qp, sges, original->sg_list, wr->num_sge))
		return -EINVAL;
	if (!qp)
		return strict_driver(ib_qp->device)->post_send(ib_qp, wr, &bad);

	guard(spinlock_irqsave)(&strict_lock);
	slot = strict_prepare(ib_qp, &qp->sq, wr->wr_id, sges, wr->num_sge);
	if (!slot ||
	    strict_violation(is_read && wr->num_sge > ib_qp->device->attrs.max_sge_rd,
			     "%d entries in an RDMA Read", wr->num_sge) ||
	    (!READ_ONCE(qp->draining) && strict_should_fail("post_send")))
		return -ENOMEM;

	slot->is_source = !is_read;
	if (slot->is_source)
		slot->checksum = strict_checksum(slot);
	/* Else siw would lend the bounce buffer to TCP, for longer than it is mapped. */
	if (ib_qp->device->ops.driver_id == RDMA_DRIVER_SIW) {
		slot->silent = !(wr->send_flags & IB_SEND_SIGNALED);
		wr->send_flags |= IB_SEND_SIGNALED;
		slot->owed = true;
	}
	wr->wr_id = (uintptr_t)slot;
	return strict_commit(&qp->sq, strict_driver(ib_qp->device)->post_send(ib_qp, wr, &bad));
}

static bool strict_shares_entry(const struct strict_slot *a, const struct strict_slot *b)
{
	for (int i = 0; i < a->count; i++)
		for (int j = 0; j < b->count; j++)
			if (a->sges[i].addr == b->sges[j].addr)
				return true;
	return false;
}

static bool strict_is_posted(struct strict_queue *queue, const struct strict_slot *slot)
{
	for (u32 age = 0; age < queue->used; age++)
		if (strict_shares_entry(strict_slot(queue, age), slot))
			return true;
	return false;
}

static int strict_receive_one(struct ib_qp *ib_qp, const struct ib_recv_wr *original)
{
	struct strict_qp *qp = to_strict_qp(ib_qp);
	struct ib_sge sges[STRICT_MAX_SGES];
	struct ib_recv_wr wr = *original;
	const struct ib_recv_wr *bad;
	struct strict_slot *slot;

	wr.next = NULL;
	wr.sg_list = sges;
	if (!strict_translate(ib_qp, sges, original->sg_list, wr.num_sge))
		return -EINVAL;
	if (!qp)
		return strict_driver(ib_qp->device)->post_recv(ib_qp, &wr, &bad);

	guard(spinlock_irqsave)(&strict_lock);
	slot = strict_prepare(ib_qp, &qp->rq, wr.wr_id, sges, wr.num_sge);
	if (!slot ||
	    strict_violation(strict_is_posted(&qp->rq, slot), "a buffer is posted twice") ||
	    (!READ_ONCE(qp->draining) && strict_should_fail("post_recv")))
		return -ENOMEM;

	wr.wr_id = (uintptr_t)slot;
	return strict_commit(&qp->rq, strict_driver(ib_qp->device)->post_recv(ib_qp, &wr, &bad));
}

static int strict_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			    const struct ib_send_wr **bad)
{
	int err = 0;

	/* A process has a queue of its own, and only rings the bell. */
	if (qp->uobject)
		return strict_driver(qp->device)->post_send(qp, wr, bad);
	for (; wr && !err; wr = wr->next) {
		*bad = wr;
		err = strict_send_one(qp, wr);
	}
	return err;
}

static int strict_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			    const struct ib_recv_wr **bad)
{
	int err = 0;

	for (; wr && !err; wr = wr->next) {
		*bad = wr;
		err = strict_receive_one(qp, wr);
	}
	return err;
}

void strict_wrap_queues(struct ib_device *device)
{
	device->ops.size_ib_cq += sizeof(struct strict_cq);
	device->ops.create_cq = strict_create_cq;
	device->ops.destroy_cq = strict_destroy_cq;
	device->ops.poll_cq = strict_poll_cq;

	device->ops.size_ib_qp += sizeof(struct strict_qp);
	device->ops.create_qp = strict_create_qp;
	device->ops.modify_qp = strict_modify_qp;
	device->ops.destroy_qp = strict_destroy_qp;
	device->ops.post_send = strict_post_send;
	device->ops.post_recv = strict_post_recv;
}
