// SPDX-License-Identifier: GPL-2.0
/*
 * Fails one of the target's calls on request: the fail_nth from now of the verb
 * fail_verb. fail_nth counts down, so it reads 0 once that has happened. Each
 * work request of a chain counts as a call, so a chain can fail half posted.
 */
#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/stacktrace.h>

#include "strict.h"

static char fail_verb[16];
static atomic_t fail_nth;
static char mutation[32];
static int bounce_room = -1;
static atomic_t unaligned_mappings;

module_param_string(fail_verb, fail_verb, sizeof(fail_verb), 0644);
module_param_named(fail_nth, fail_nth.counter, int, 0644);
module_param_string(mutation, mutation, sizeof(mutation), 0644);
/* As if others had filled the bounce buffer: the longest mapping that the target can get. */
module_param(bounce_room, int, 0644);
/* Counts the target's that an arm64 without coherent DMA would bounce. */
module_param_named(unaligned_mappings, unaligned_mappings.counter, int, 0644);

/* For a target that was built with mutations.h. */
bool strict_mutation_is(const char *name)
{
	return sysfs_streq(name, mutation);
}
EXPORT_SYMBOL_GPL(strict_mutation_is);

static bool strict_is_armed(const char *verb)
{
	return atomic_read(&fail_nth) && sysfs_streq(verb, fail_verb);
}

bool strict_should_fail(const char *verb)
{
	return strict_is_armed(verb) && !atomic_dec_if_positive(&fail_nth);
}

static bool strict_called_by_target(void)
{
	char name[KSYM_SYMBOL_LEN];
	unsigned long frames[16];
	unsigned int count = stack_trace_save(frames, ARRAY_SIZE(frames), 0);

	while (count--) {
		sprint_symbol_no_offset(name, frames[count]);
		if (strstr(name, "[" STRICT_TARGET "]"))
			return true;
	}
	return false;
}

/*
 * swiotlb_map() has the size in dx and the direction in cx. It fails at once for more than the
 * whole pool; for less, Linux 6.1 can search without end for an aligned place.
 */
int strict_bouncing(struct kprobe *probe, struct pt_regs *regs)
{
	if (strict_is_armed("dma_map") && strict_called_by_target() &&
	    strict_should_fail("dma_map"))
		regs->dx = SZ_1G;
	else if (bounce_room >= 0 && regs->dx > bounce_room && strict_called_by_target())
		regs->dx = SZ_1G;
	else if ((int)regs->cx == DMA_FROM_DEVICE && regs->dx < SZ_256 && regs->dx % SZ_64 &&
		 strict_called_by_target())
		atomic_inc(&unaligned_mappings);
	return 0;
}
