# SPDX-License-Identifier: GPL-2.0
"""The CDBs, sense codes and protection information that the tests use."""

import struct

BLOCK = 512
PI_SIZE = 8

CHECK_CONDITION = 0x02
BUSY = 0x08
TASK_SET_FULL = 0x28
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
SYNCHRONIZE_CACHE = b"\x35" + bytes(9)


def inquiry(allocation_length: int, page: int | None = None) -> bytes:
    return struct.pack(">B?BHx", 0x12, page is not None, page or 0, allocation_length)


def read(lba: int, blocks: int, protect: int = 0) -> bytes:
    return struct.pack(">BBQI2x", 0x88, protect << 5, lba, blocks)


def write(lba: int, blocks: int, protect: int = 0) -> bytes:
    return struct.pack(">BBQI2x", 0x8A, protect << 5, lba, blocks)


def write_same(lba: int, blocks: int) -> bytes:
    return struct.pack(">BxQI2x", 0x93, lba, blocks)


def compare_and_write(lba: int) -> bytes:
    return struct.pack(">BxQ3xB2x", 0x89, lba, 1)


def unmap(*ranges: tuple[int, int]) -> tuple[bytes, bytes]:
    """The CDB and the parameter list, for pairs of an LBA and a count."""
    descriptors = b"".join(struct.pack(">QI4x", *pair) for pair in ranges)
    data = struct.pack(">HH4x", len(descriptors) + 6, len(descriptors)) + descriptors
    return struct.pack(">B6xHx", 0x42, len(data)), data


def extended_copy(source: bytes, destination: bytes, lba: int, blocks: int) -> tuple[bytes, bytes]:
    """The same, to copy from block 0 of one LUN to another. Both are given by their NAA names."""
    luns = b"".join(
        struct.pack(">B3xBBxB16s5x3s", 0xE4, 1, 3, len(name), name, BLOCK.to_bytes(3))
        for name in (source, destination)
    )
    segment = struct.pack(">BxHHH2xHQQ", 0x02, 0x18, 0, 1, blocks, 0, lba)
    data = struct.pack(">xBH4xI4x", 0x10, len(luns), len(segment)) + luns + segment
    return struct.pack(">B9xI2x", 0x83, len(data)), data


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
