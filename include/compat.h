/* SPDX-License-Identifier: GPL-2.0 */
/* All that differs between the supported kernels. No other file tests a version. */
#ifndef ISERT_COMPAT_H
#define ISERT_COMPAT_H

#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 28)
#error "isert-ng needs Linux 6.1.28 or later, for its __target_init_cmd()"
#endif

#include <linux/slab.h>
#include <linux/workqueue.h>
/* Last: in 6.1 it includes nothing that it needs. */
#include <linux/shrinker.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 7, 0)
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

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
#include <asm/unaligned.h>
#else
#include <linux/unaligned.h>
#endif

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 4, 0)
#include <linux/hex.h>
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 17, 0)
#define WQ_PERCPU 0
#endif

/*
 * LIO exports iscsi_find_param_from_key() but keeps the type of its result in a
 * private header. It begins like this in every supported kernel.
 */
struct iscsi_param {
	char *name;
	char *value;
};

#endif /* ISERT_COMPAT_H */
