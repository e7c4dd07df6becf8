/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_KERNEL_H
#define SHIM_LINUX_KERNEL_H

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <linux/const.h>
#include <linux/types.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define ALIGN __ALIGN_KERNEL
#define DIV_ROUND_UP __KERNEL_DIV_ROUND_UP
#define likely(condition) (condition)
#define min MIN
#define min_t(type, a, b) MIN((type)(a), (type)(b))
#define max_t(type, a, b) MAX((type)(a), (type)(b))
#define clamp_t(type, value, low, high) min_t(type, max_t(type, value, low), high)

#define be16_to_cpu be16toh
#define be32_to_cpu be32toh
#define cpu_to_be16 htobe16
#define cpu_to_be32 htobe32

static inline int kstrtou32(const char *text, unsigned int base, u32 *result)
{
	unsigned long long value;
	char *end;

	if (!isdigit((u8)text[*text == '+']))
		return -EINVAL;
	value = strtoull(text, &end, base);
	if (end[*end == '\n'])
		return -EINVAL;
	if (value > UINT32_MAX)
		return -ERANGE;
	*result = value;
	return 0;
}

#endif
