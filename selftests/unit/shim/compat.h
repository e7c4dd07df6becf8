/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_COMPAT_H
#define SHIM_COMPAT_H

#include <linux/types.h>

static inline u16 get_unaligned_be16(const u8 *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

static inline u32 get_unaligned_be32(const u8 *bytes)
{
	return (u32)get_unaligned_be16(bytes) << 16 | get_unaligned_be16(bytes + 2);
}

static inline u64 get_unaligned_be64(const u8 *bytes)
{
	return (u64)get_unaligned_be32(bytes) << 32 | get_unaligned_be32(bytes + 4);
}

#endif
