/* SPDX-License-Identifier: GPL-2.0 */
/* All that differs between the supported kernels. tools/kbuild/probes.c finds it out. */
#ifndef ISERT_COMPAT_H
#define ISERT_COMPAT_H

#include "probe-CMD_COUNTER.h"
#include "probe-DIRECT_COMPLETION.h"
#include "probe-LINUX_HEX_H.h"
#include "probe-LINUX_UNALIGNED_H.h"
#include "probe-SHRINKER_ALLOC.h"
#include "probe-WQ_PERCPU.h"

/* Without it the core counts our commands as the session's, and teardown would differ. */
#ifndef ISERT_HAVE_CMD_COUNTER
#error "isert-ng needs the LIO of Linux 6.1.28, EL 9.4 or later; see probe-CMD_COUNTER.log"
#endif

#include <linux/slab.h>
#include <linux/workqueue.h>
/* Last: in 6.1 it includes nothing that it needs. */
#include <linux/shrinker.h>

#ifndef ISERT_HAVE_SHRINKER_ALLOC
struct compat_shrinker {
	struct shrinker shrinker;
	const char *name;
	void *private_data;
};

#define shrinker_private(s) (container_of(s, struct compat_shrinker, shrinker)->private_data)

static inline struct shrinker *shrinker_alloc(unsigned int flags, const char *name)
{
	struct compat_shrinker *compat = kzalloc(sizeof(*compat), GFP_KERNEL);

	if (!compat)
		return NULL;
	compat->name = name;
	return &compat->shrinker;
}

/* If this fails, the shrinker is never called, and can still be freed. */
static inline void shrinker_register(struct shrinker *shrinker)
{
	register_shrinker(shrinker, "%s",
			  container_of(shrinker, struct compat_shrinker, shrinker)->name);
}

static inline void shrinker_free(struct shrinker *shrinker)
{
	if (!shrinker)
		return;
	unregister_shrinker(shrinker);
	kfree(container_of(shrinker, struct compat_shrinker, shrinker));
}
#else
#define shrinker_private(s) ((s)->private_data)
#endif

#ifdef ISERT_HAVE_LINUX_UNALIGNED_H
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

#ifdef ISERT_HAVE_LINUX_HEX_H
#include <linux/hex.h>
#endif

#ifndef ISERT_HAVE_WQ_PERCPU
#define WQ_PERCPU 0
#endif

#ifdef ISERT_HAVE_DIRECT_COMPLETION
#define fabric_completes_directly(ops) ((ops)->direct_compl_supp)
#else
#define fabric_completes_directly(ops) ((void)(ops), false)
#endif

#endif /* ISERT_COMPAT_H */
