# SPDX-License-Identifier: GPL-2.0
"""Deep queues, full windows and large commands, with open-iscsi."""

import time
from pathlib import Path

import pytest

from workloads import QUICK_PINGS, Fio, deep_queue, forbid_merges, round_trip, suspended


@pytest.fixture
def held(target, backstores):
    backstore = backstores.iblock(backstores.delayed(backstores.brd()))
    target.add_lun(backstore)
    return backstore


@pytest.mark.parametrize(("depth", "reached"), [(1, 1), (512, 490)])
def test_the_whole_depth_reaches_the_backend(guest, target, held, initiator, depth, reached):
    """open-iscsi keeps 15 of its 512 tasks for itself."""
    session = initiator.login(target, deep_queue(target, depth))
    forbid_merges(session)
    with suspended(guest, held) as wait_for_commands:
        fio = Fio(guest, {"filename": session.disk}, size="2M", bs="4k", iodepth=2 * depth)
        wait_for_commands(reached)
    fio.verified()


def test_pings_are_answered_while_the_window_is_full(guest, target, held, initiator):
    session = initiator.login(target, deep_queue(target, 128) | QUICK_PINGS)
    forbid_merges(session)
    with suspended(guest, held) as wait_for_commands:
        fio = Fio(guest, {"filename": session.disk}, size="1M", bs="4k", iodepth=256)
        wait_for_commands(128)
        # Long enough for one unanswered ping to end the connection.
        time.sleep(5)
    fio.verified()


def test_large_commands_on_slow_luns_all_complete(guest, fabric, target, backstores, initiator):
    for _ in range(4):
        device = backstores.null_blk(64, memory_backed=1, max_sectors=4096)
        target.add_lun(backstores.iblock(backstores.delayed(device, 200)))
    initiator.start(max_sectors=4096)
    session = initiator.login(target, deep_queue(target, 128))
    kib = 1020 if fabric.kind == "siw" else 1024
    for disk in session.disks:
        guest.run(f"echo {kib} >/sys/block/{Path(disk).name}/queue/max_sectors_kb")
    jobs = [{"filename": disk} for disk in session.disks]
    Fio(guest, *jobs, bs=f"{kib}k", size=f"{32 * kib}k", iodepth=32).verified(240)


def test_immediate_unsolicited_and_solicited_data(target, backstores, initiator):
    """With segments of 6144 bytes, Data-Out PDUs start in the middle of a page."""
    backstore = backstores.fileio()
    target.add_lun(backstore)
    target.set_params(InitialR2T="No")
    nodes = [
        initiator.node(
            target,
            {
                "node.session.iscsi.ImmediateData": immediate,
                "node.session.iscsi.InitialR2T": initial_r2t,
                "node.conn[0].iscsi.MaxXmitDataSegmentLength": 6144,
            },
        )
        for immediate in ("Yes", "No")
        for initial_r2t in ("Yes", "No")
    ]
    for session in initiator.login_all(nodes):
        round_trip(session, backstore)


@pytest.mark.parametrize("always_register", ["Y", "N"])
def test_remote_invalidation_only_if_offered(guest, target, backstores, initiator, always_register):
    backstore = backstores.fileio()
    target.add_lun(backstore)
    initiator.start(always_register=always_register)
    session = initiator.login(target)
    guest.run("echo 3 >/sys/module/ib_iser/parameters/debug_level")
    round_trip(session, backstore)
    assert ("remote invalidation for rkey" in guest.dmesg()) == (always_register == "Y")
