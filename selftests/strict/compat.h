/* SPDX-License-Identifier: GPL-2.0 */
/* What differs, for this module, between the kernels that the tests boot. */
#ifndef RXE_STRICT_COMPAT_H
#define RXE_STRICT_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/version.h>

/* The type that ->create_cq()'s last argument points to. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
#define strict_cq_user_data	ib_udata
#else
#define strict_cq_user_data	uverbs_attr_bundle
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *timer),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}

#define STRICT_UMEM_GET		"ib_umem_get"
#else
#define STRICT_UMEM_GET		"ib_umem_get_attr_or_va"
#endif

#endif
