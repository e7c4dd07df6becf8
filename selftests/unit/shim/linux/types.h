/* SPDX-License-Identifier: GPL-2.0 */
/* As much of the kernel as the module's pure logic needs, for userspace. */
#ifndef SHIM_LINUX_TYPES_H
#define SHIM_LINUX_TYPES_H

#include_next <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define u8 uint8_t
#define u16 uint16_t
#define u32 uint32_t
#define u64 uint64_t
#define s32 int32_t

#define __force
#define DECLARE_FLEX_ARRAY(type, name) struct { type name[0]; }

#endif
