# SPDX-License-Identifier: GPL-2.0
"""The five failures, met in the field with other iSER targets, that this one exists to end."""

import pytest

from tools.lab import Target
from workloads import (
    KIB,
    Fio,
    assert_no_reconnect,
    connection_values,
    deep_queue,
    forbid_merges,
    round_trip,
    suspended,
    xfs_survives,
)

SEGMENT_LENGTHS = [512, 1000, 4096, 6144, 16384, 65536, 100000, 262144]


def test_1_each_command_keeps_its_own_key_and_address(guest, target, backstores, initiator):
    backstore = backstores.iblock(backstores.brd())
    target.add_lun(backstore)
    # Each write has 8 KiB of immediate, 56 KiB of unsolicited and 64 KiB of solicited data.
    target.set_params(InitialR2T="No")
    session = initiator.login(target)
    assert guest.run(f"cd {session.sysfs}; cat immediate_data initial_r2t").split() == ["1", "0"]

    guest.run(f"""
        head -c 8M /dev/urandom >/tmp/written
        sgp_dd if=/tmp/written of={session.sg} bs=512 bpt=256 thr=8 count=16384
        cmp --bytes=8M /tmp/written {backstore.backing}
        sgp_dd if={session.sg} of=/tmp/read bs=512 bpt=256 thr=8 count=16384
        cmp /tmp/written /tmp/read
    """)
    assert_no_reconnect(guest)


def test_2_concurrent_sessions_see_only_their_own_data(guest, target, backstores, initiator):
    target.add_lun(backstores.ramdisk())
    target.add_lun(backstores.iblock(backstores.delayed(backstores.brd(), 2)))
    sessions = initiator.login_all(
        [initiator.node(target, name=f"iqn.2027-01.test.lab:host{n}") for n in range(3)]
    )
    jobs = [
        {"filename": disk, "offset": f"{2 * n}M", "bs": size}
        for n, (session, size) in enumerate(zip(sessions, ["8k", "32k", "128k"], strict=True))
        for disk in session.disks
    ]
    # Each job reads back every few writes, so reads and writes are always in flight together.
    Fio(guest, *jobs, size="2M", iodepth=8, verify_backlog=8).verified()
    Fio(guest, *jobs, size="2M", iodepth=16, rw="read").verified()


SMALL_WRITE_BACKENDS = {
    "brd": (512, lambda make: make.iblock(make.brd(320))),
    "null_blk_4096": (
        4096,
        lambda make: make.iblock(make.null_blk(320, memory_backed=1, blocksize=4096)),
    ),
    "pscsi": (512, lambda make: make.pscsi(320)),
}


@pytest.mark.parametrize("backend", SMALL_WRITE_BACKENDS)
def test_3_immediate_data_reaches_the_backend_aligned(target, backstores, initiator, backend):
    sector, make = SMALL_WRITE_BACKENDS[backend]
    backstore = make(backstores)
    target.add_lun(backstore)
    session = initiator.login(target)
    round_trip(session, backstore, list(range(sector, 8 * KIB + 1, sector)) * 4)
    xfs_survives(session)


def test_4_a_full_send_queue_overflows_nothing(guest, target, backstores, initiator):
    guest.run("cd /sys/module/ib_isert; [ ! -e version ] || echo 16 >parameters/max_send_wr")
    backstore = backstores.iblock(backstores.delayed(backstores.brd(64), 20))
    target.add_lun(backstore)
    session = initiator.login(target, deep_queue(target, 512))
    forbid_merges(session)

    for direction in ("write", "read"):
        with suspended(guest, backstore) as wait_for_commands:
            job = {"filename": session.disk, "rw": direction, "do_verify": int(direction == "read")}
            fio = Fio(guest, job, size="48M", bs="96k", iodepth=512)
            wait_for_commands(490)
        fio.job.wait()
    fio.verified()
    if guest.options.module == "ours":
        size, peak, waits = connection_values(
            guest, "send_queue_size", "send_queue_peak", "send_queue_waits"
        )
        assert peak <= size <= 16
        assert waits > 0


@pytest.mark.parametrize("side", ["target", "initiator", "both"])
def test_5_every_segment_length_works(guest, fabric, backstores, initiator, side):
    backstore = backstores.iblock(backstores.null_blk(memory_backed=1, max_sectors=2048))
    nodes = []
    for index, length in enumerate(SEGMENT_LENGTHS):
        target = Target(fabric, f"iqn.2027-01.test.lab:length{length}").up()
        target.add_lun(backstore)
        target.set_params(FirstBurstLength=262144, InitialR2T="No" if index % 2 else "Yes")
        settings = {"node.session.cmds_max": 32}
        if side != "initiator":
            target.set_params(MaxXmitDataSegmentLength=length)
        if side != "target":
            settings["node.conn[0].iscsi.MaxXmitDataSegmentLength"] = length
        nodes.append(initiator.node(target, settings))

    for session, length in zip(initiator.login_all(nodes), SEGMENT_LENGTHS, strict=True):
        whole_sectors = length // 512 * 512
        round_trip(session, backstore, [512, whole_sectors, whole_sectors + 512, 300 * KIB])
        # open-iscsi offers 8192 unless told otherwise, and a target can only lower an offer.
        agreed = min(length, 8192) if side == "target" else length
        assert guest.run(f"cat {session.connection_sysfs}/max_xmit_dlength") == str(agreed)
