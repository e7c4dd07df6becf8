# SPDX-License-Identifier: GPL-2.0
"""Adapters with limits too small for ib_iser, and a load that reaches each of them."""

from initiator import scsi
from tools.lab import Fabric, Target, strict
from wire.harness import Wire, fresh
from workloads import KIB, MIB

ADAPTERS = {
    "few_entries": {"max_send_sge": 2, "max_recv_sge": 1, "max_mr_pages": 4, "max_segment": 16384},
    "few_work_requests": {"max_qp_wr": 32, "max_mr_pages": 16, "max_read_depth": 1},
    "small_cq": {"max_cqe": 64, "send_delay_us": 10000},
    "refuses_large_qps": {"refuse_qp_above": 100},
    # These two are like mlx5: long reads go through an MR, and only swiotlb limits a segment.
    "registers_long_reads": {"max_send_sge": 8, "max_sge_rd": 8, "max_sgl_rd": 3},
    "long_segments": {"max_send_sge": 30, "max_sge_rd": 30, "max_segment": 2**32 - 1},
}


def wire_on(guest, backstores, kind="rxe", **limits):
    strict.configure(guest, wrap_siw=int(kind == "siw"), **limits)
    target = Target(Fabric(guest, kind).up()).up()
    target.add_lun(backstores.iblock(backstores.null_blk(memory_backed=1, max_sectors=8192)))
    return Wire(target)


def run_together(session, commands):
    for command in commands:
        session.start(command)
    for command in commands:
        session.finish(command)


def fill_the_window(session):
    """Write and read back with as many commands in flight as the target allows."""
    session.ping()
    sizes = [512, 8 * KIB, 12 * KIB + 512, 68 * KIB, 600 * KIB]
    extents = [(n * MIB // scsi.BLOCK, fresh(sizes[n % len(sizes)])) for n in range(20)]

    for first in range(0, len(extents), depth := session.window):
        batch = extents[first : first + depth]
        run_together(session, [session.block_write(lba, data) for lba, data in batch])
        reads = [session.block_read(lba, len(data)) for lba, data in batch]
        run_together(session, reads)
        for command, (_, data) in zip(reads, batch, strict=True):
            assert command.region.holds(data)
