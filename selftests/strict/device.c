// SPDX-License-Identifier: GPL-2.0
/*
 * For tests only: makes each rxe device that is created after this module was
 * loaded behave like a harsh real adapter; with wrap_siw, each siw device too.
 *
 * A probe on ib_register_device() wraps the driver's operations, and gives it a
 * DMA device, so that all of the kernel gets real mappings: bounce buffers, if it
 * was booted with swiotlb=force. All users see the small limits too. The rest,
 * in queues.c and fault.c, applies to the objects of the target alone.
 *
 * Devices point into this module, so it cannot be unloaded.
 */
#include <linux/dma-mapping.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <scsi/scsi_device.h>
#include <scsi/scsi_host.h>

#include "strict.h"

/* What the next device will report. */
static struct ib_device_attr limits;
static unsigned int max_segment;
static bool wrap_siw;

module_param_named(max_qp_wr, limits.max_qp_wr, int, 0644);
module_param_named(max_cqe, limits.max_cqe, int, 0644);
module_param_named(max_send_sge, limits.max_send_sge, int, 0644);
module_param_named(max_recv_sge, limits.max_recv_sge, int, 0644);
module_param_named(max_sge_rd, limits.max_sge_rd, int, 0644);
module_param_named(max_sgl_rd, limits.max_sgl_rd, uint, 0644);
module_param_named(max_mr_pages, limits.max_fast_reg_page_list_len, uint, 0644);
module_param_named(max_read_depth, limits.max_qp_init_rd_atom, int, 0644);
module_param_named(max_pd, limits.max_pd, int, 0644);
module_param(max_segment, uint, 0644);
module_param(wrap_siw, bool, 0644);

/* A device as it would be without us: its own operations, and no DMA device. */
static struct ib_device plain_rxe, plain_siw;
static struct device *dma_device;
static atomic_t targets_pds;

const struct ib_device_ops *strict_driver(const struct ib_device *device)
{
	return device->ops.driver_id == RDMA_DRIVER_SIW ? &plain_siw.ops : &plain_rxe.ops;
}

/* The driver cannot do more than it reports itself. */
#define STRICT_LOWER(attr, limit) ((attr)->limit = min((attr)->limit, limits.limit))

static int strict_query_device(struct ib_device *device, struct ib_device_attr *attr,
			       struct ib_udata *udata)
{
	int err = strict_driver(device)->query_device(device, attr, udata);

	STRICT_LOWER(attr, max_qp_wr);
	STRICT_LOWER(attr, max_cqe);
	STRICT_LOWER(attr, max_send_sge);
	STRICT_LOWER(attr, max_recv_sge);
	STRICT_LOWER(attr, max_sge_rd);
	STRICT_LOWER(attr, max_fast_reg_page_list_len);
	STRICT_LOWER(attr, max_qp_init_rd_atom);
	STRICT_LOWER(attr, max_pd);
	attr->max_sgl_rd = limits.max_sgl_rd;
	return err;
}

static int strict_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	bool is_targets = strict_is_targets(&pd->res);
	int err;

	if (is_targets && (strict_should_fail("alloc_pd") ||
			   atomic_read(&targets_pds) >= pd->device->attrs.max_pd))
		return -ENOMEM;
	err = strict_driver(pd->device)->alloc_pd(pd, udata);
	if (is_targets && !err)
		atomic_inc(&targets_pds);
	return err;
}

static int strict_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	if (strict_is_targets(&pd->res))
		atomic_dec(&targets_pds);
	return strict_driver(pd->device)->dealloc_pd(pd, udata);
}

static struct ib_mr *strict_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 pages)
{
	u32 most = pd->device->attrs.max_fast_reg_page_list_len;

	if (strict_is_targets(&pd->res) &&
	    (strict_violation(pages > most, "an MR of %u pages, above %u", pages, most) ||
	     strict_should_fail("alloc_mr")))
		return ERR_PTR(-ENOMEM);
	return strict_driver(pd->device)->alloc_mr(pd, type, pages);
}

static void strict_shift_addresses(struct scatterlist *list, int count, u64 by)
{
	struct scatterlist *sg;
	int i;

	for_each_sg(list, sg, count, i)
		sg_dma_address(sg) += by;
}

/* The driver takes DMA addresses for kernel addresses, and here they are physical ones. */
static int strict_map_mr_sg(struct ib_mr *mr, struct scatterlist *list, int count,
			    unsigned int *offset)
{
	int mapped;

	if (strict_is_targets(&mr->pd->res) && strict_should_fail("map_mr_sg"))
		return -ENOMEM;
	strict_shift_addresses(list, count, PAGE_OFFSET);
	mapped = strict_driver(mr->device)->map_mr_sg(mr, list, count, offset);
	strict_shift_addresses(list, count, -PAGE_OFFSET);
	return mapped;
}

/* ib_register_device(device, name, dma_device) has its arguments in di, si and dx. */
static int strict_registering(struct kprobe *probe, struct pt_regs *regs)
{
	struct ib_device *device = (struct ib_device *)regs->di;

	if (device->ops.driver_id == RDMA_DRIVER_RXE)
		plain_rxe.ops = device->ops;
	else if (device->ops.driver_id == RDMA_DRIVER_SIW && wrap_siw)
		plain_siw.ops = device->ops;
	else
		return 0;

	device->ops.query_device = strict_query_device;
	device->ops.alloc_pd = strict_alloc_pd;
	device->ops.dealloc_pd = strict_dealloc_pd;
	device->ops.alloc_mr = strict_alloc_mr;
	device->ops.map_mr_sg = strict_map_mr_sg;
	strict_wrap_queues(device);

	dma_set_max_seg_size(dma_device, max_segment);
	regs->dx = (unsigned long)dma_device;
	return 0;
}

/*
 * A process never syncs its memory, so that must not bounce. It is mapped for
 * the plain device instead, which is the first argument of ib_umem_get().
 */
static int strict_pinning(struct kprobe *probe, struct pt_regs *regs)
{
	regs->di = (unsigned long)&plain_rxe;
	return 0;
}

/*
 * Linux 6.1 lifts the limit on an ib_iser disk's segments, and then tries for ever to
 * bounce one above 256 KiB. Each new disk comes to scsi_change_queue_depth(), in di.
 */
static int strict_adding_disk(struct kprobe *probe, struct pt_regs *regs)
{
	struct scsi_device *disk = (struct scsi_device *)regs->di;

	disk->request_queue->limits.max_segment_size = disk->host->max_segment_size;
	return 0;
}

static struct kprobe *probes[] = {
	&(struct kprobe){ .symbol_name = "ib_register_device", .pre_handler = strict_registering },
	&(struct kprobe){ .symbol_name = STRICT_UMEM_GET, .pre_handler = strict_pinning },
	&(struct kprobe){ .symbol_name = "swiotlb_map", .pre_handler = strict_bouncing },
	&(struct kprobe){ .symbol_name = "scsi_change_queue_depth",
			  .pre_handler = strict_adding_disk },
};

static int __init strict_init(void)
{
	const struct platform_device_info info = {
		.name = KBUILD_MODNAME,
		.id = PLATFORM_DEVID_NONE,
		.dma_mask = U64_MAX,
	};
	struct platform_device *platform = platform_device_register_full(&info);
	int err;

	if (IS_ERR(platform))
		return PTR_ERR(platform);
	dma_device = &platform->dev;
	/* A bounce buffer keeps its offset in the page, or no MR could span two. */
	dma_set_min_align_mask(dma_device, PAGE_SIZE - 1);

	err = register_kprobes(probes, ARRAY_SIZE(probes));
	if (err)
		platform_device_unregister(platform);
	return err;
}
module_init(strict_init);

MODULE_DESCRIPTION("Makes rxe as strict as hardware, for tests");
MODULE_SOFTDEP("pre: ib_uverbs scsi_mod");
MODULE_LICENSE("GPL");
