/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RXE_STRICT_H
#define RXE_STRICT_H

#include <linux/kprobes.h>
#include <rdma/ib_verbs.h>

#include "compat.h"

#define STRICT_TARGET	"ib_isert"

/* A kernel warning, which fails the test that is running. Evaluates to @condition. */
#define strict_violation(condition, format, ...) \
	WARN(condition, "strict adapter: " format "\n", ##__VA_ARGS__)

/* The driver's own operations. */
const struct ib_device_ops *strict_driver(const struct ib_device *device);

static inline bool strict_is_targets(const struct rdma_restrack_entry *object)
{
	return object->kern_name && !strcmp(object->kern_name, STRICT_TARGET);
}

bool strict_mutation_is(const char *name);
bool strict_should_fail(const char *verb);
int strict_bouncing(struct kprobe *probe, struct pt_regs *regs);

void strict_wrap_queues(struct ib_device *device);

#endif
