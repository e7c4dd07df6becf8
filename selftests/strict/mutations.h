/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Forced into every file of a special build of the target, to give it the faults
 * that the strict adapter must catch. Its parameter "mutation" picks one.
 */
#include <linux/sizes.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

bool strict_mutation_is(const char *name);

static inline int mutant_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
				   const struct ib_recv_wr **bad)
{
	if (strict_mutation_is("double_repost"))
		ib_post_recv(qp, wr, bad);
	return ib_post_recv(qp, wr, bad);
}

/* For isert-qualify to find: the last byte of each long read is lost. */
static inline int mutant_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
				   const struct ib_send_wr **bad)
{
	for (const struct ib_send_wr *each = wr; each; each = each->next)
		if (strict_mutation_is("short_write") && each->opcode == IB_WR_RDMA_WRITE &&
		    each->sg_list[each->num_sge - 1].length >= SZ_32K)
			each->sg_list[each->num_sge - 1].length--;
	return ib_post_send(qp, wr, bad);
}

static inline void mutant_sync_for_cpu(struct ib_device *device, u64 address, size_t size,
				       enum dma_data_direction direction)
{
	if (!strict_mutation_is("no_sync_for_cpu"))
		ib_dma_sync_single_for_cpu(device, address, size, direction);
}

static inline void mutant_sync_for_device(struct ib_device *device, u64 address, size_t size,
					  enum dma_data_direction direction)
{
	if (!strict_mutation_is("no_sync_for_device"))
		ib_dma_sync_single_for_device(device, address, size, direction);
}

static inline void mutant_unmap(struct ib_device *device, u64 address, size_t size,
				enum dma_data_direction direction)
{
	/* A lost mapping that the device may write would upset the DMA debugger's later checks. */
	if (!strict_mutation_is("no_unmap") || direction != DMA_TO_DEVICE)
		ib_dma_unmap_single(device, address, size, direction);
}

static inline int mutant_create_qp(struct rdma_cm_id *id, struct ib_pd *pd,
				   struct ib_qp_init_attr *attr)
{
	if (strict_mutation_is("short_sq")) {
		attr->cap.max_send_wr = 4;
		attr->cap.max_rdma_ctxs = 0;
	}
	return rdma_create_qp(id, pd, attr);
}

#define ib_post_send			mutant_post_send
#define ib_post_recv			mutant_post_recv
#define ib_dma_sync_single_for_cpu	mutant_sync_for_cpu
#define ib_dma_sync_single_for_device	mutant_sync_for_device
#define ib_dma_unmap_single		mutant_unmap
#define rdma_create_qp			mutant_create_qp
