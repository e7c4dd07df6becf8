# SPDX-License-Identifier: GPL-2.0
"""The CDBs, sense codes and protection information that the tests use."""

import struct

BLOCK = 512
PI_SIZE = 8

CHECK_CONDITION = 0x02
TASK_ABORTED = 0x40

UNIT_ATTENTION = 0x6
INVALID_OPCODE = (0x5, 0x20, 0x00)
LBA_OUT_OF_RANGE = (0x5, 0x21, 0x00)
INVALID_FIELD_IN_CDB = (0x5, 0x24, 0x00)
NO_SUCH_LUN = (0x5, 0x25, 0x00)
WRITE_PROTECTED = (0x7, 0x27, 0x00)
GUARD_CHECK_FAILED = (0xB, 0x10, 0x01)
REFERENCE_TAG_CHECK_FAILED = (0xB, 0x10, 0x03)

TEST_UNIT_READY = bytes(6)


def inquiry(allocation_length: int) -> bytes:
    return struct.pack(">B2xHx", 0x12, allocation_length)


def read(lba: int, blocks: int, protect: int = 0) -> bytes:
    return struct.pack(">BBQI2x", 0x88, protect << 5, lba, blocks)


def write(lba: int, blocks: int, protect: int = 0) -> bytes:
    return struct.pack(">BBQI2x", 0x8A, protect << 5, lba, blocks)


def write_same_32(lba: int, blocks: int) -> bytes:
    return struct.pack(">B6xBH2xQ8xI", 0x7F, 24, 0x000D, lba, blocks)


def persistent_reserve_out(action: int, kind: int = 0) -> bytes:
    return struct.pack(">BBB2xIx", 0x5F, action, kind, 24)


def reservation_keys(key: int, action_key: int) -> bytes:
    return struct.pack(">QQ8x", key, action_key)


def guard(block: bytes) -> int:
    """The CRC of T10-PI, a bit at a time so as to share nothing with the kernel's."""
    crc = 0
    for byte in block:
        crc ^= byte << 8
        for _ in range(8):
            crc = crc << 1 ^ (0x18BB7 if crc & 0x8000 else 0)
    return crc


def protected(data: bytes, lba: int, block_size: int = BLOCK) -> bytes:
    """Data as it crosses the wire with type 1 protection information."""
    blocks = (data[i : i + block_size] for i in range(0, len(data), block_size))
    return b"".join(b + struct.pack(">HHI", guard(b), 0, n) for n, b in enumerate(blocks, lba))
