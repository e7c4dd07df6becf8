// SPDX-License-Identifier: GPL-2.0
/*
 * What differs between kernels. Vendors backport too much for a version number to tell.
 * This is compiled once for each PROBE_X below. Where that succeeds, compat.h gets ISERT_HAVE_X.
 */
#include <linux/workqueue.h>

#ifdef PROBE_CMD_COUNTER
#include <target/target_core_base.h>
#include <target/target_core_fabric.h>

void probe(void)
{
	__target_init_cmd(NULL, NULL, NULL, 0, 0, 0, NULL, 0, (struct target_cmd_counter *)NULL);
}
#endif

#ifdef PROBE_DIRECT_COMPLETION
#include <target/target_core_base.h>
#include <target/target_core_fabric.h>

const struct target_core_fabric_ops probe = { .direct_compl_supp = 1 };
#endif

#ifdef PROBE_LINUX_HEX_H
#include <linux/hex.h>
#endif

#ifdef PROBE_LINUX_UNALIGNED_H
#include <linux/unaligned.h>
#endif

#ifdef PROBE_SHRINKER_ALLOC
#include <linux/shrinker.h>

void *probe = shrinker_alloc;
#endif

#ifdef PROBE_WQ_PERCPU
int probe = WQ_PERCPU;
#endif
