# SPDX-License-Identifier: GPL-2.0
"""A backend that blocks gets a session's whole depth, and delays nothing but its own commands."""

import pytest

from initiator import pdu, scsi
from initiator.pdu import Tmf, TmfResult
from workloads import KIB

from .harness import OTHER_NAME, OVERDUE, Freezer, case, fresh

MAX_WORKERS = "/sys/module/ib_isert/parameters/max_workers"


@pytest.fixture
def healthy(target, backstores, freezer):
    """The number of a RAM LUN beside the freezer."""
    return target.add_lun(backstores.ramdisk())


def start_writes(session, count, lun=0, first=0):
    blocks = range(8 * first, 8 * (first + count), 8)
    return [session.start(session.block_write(lba, fresh(4 * KIB), lun)) for lba in blocks]


def test_another_lun_is_served_and_aborted(wire, freezer, healthy):
    session = wire.ready()
    with freezer.frozen() as asleep:
        stuck = start_writes(session, 4)
        asleep(1)
        wire.assert_serves(session, healthy)
        read = session.start(session.block_read(0, 4 * KIB, healthy))
        result = session.ask(pdu.tmf(Tmf.ABORT_TASK, task=read)).code
        assert result == (TmfResult.NO_TASK if session.answered(read) else TmfResult.COMPLETE)
    for write in stuck:
        session.finish(write)


def test_another_lun_is_reset_and_unmapped(wire, target, freezer, healthy):
    session, other = wire.ready(), wire.ready(name=OTHER_NAME)
    with freezer.frozen() as asleep:
        (stuck,) = start_writes(session, 1)
        asleep(1)
        start_writes(session, 1, healthy)
        session.ping()
        assert other.ask(pdu.tmf(Tmf.LUN_RESET, lun=healthy)).code == TmfResult.COMPLETE
        start_writes(session, 1, healthy)
        session.ping()
        wire.guest.run(f"rm {target.tpg}/lun/lun_{healthy}/backstore", timeout=20)
    session.finish(stuck)


@pytest.mark.fabrics("rxe")
def test_waiting_resets_do_not_use_up_the_kernels_workers(wire, gate, target, backstores):
    """LIO gives each a worker of the system's queue, which has 256 for a CPU in Linux 6.12."""
    healthy = target.add_lun(backstores.ramdisk())
    target.set_attribs(default_cmdsn_depth=100)
    sessions = [wire.ready() for _ in range(7)]
    with gate.shut() as reached:
        start_writes(sessions[0], 1)
        reached(1)
        for session in sessions[1:]:
            for _ in range(100):
                session.send(pdu.tmf(Tmf.LUN_RESET, immediate=False))
            session.ping()
        assert sessions[0].ask(pdu.tmf(Tmf.LUN_RESET, lun=healthy)).code == TmfResult.COMPLETE


@pytest.mark.parametrize("depth", [1, 16])
def test_a_stalled_lun_cannot_keep_the_window(wire, freezer, healthy, depth):
    wire.add_acl(depth=depth)
    session, sent = wire.ready(), []
    with freezer.frozen():
        # Like an initiator whose queue for the LUN is deeper than any window.
        while not any(map(session.answered, sent)):
            assert len(sent) <= 4 * depth
            session.connection.wait(lambda: session.window, "the window to open", 10)
            sent += start_writes(session, 1, first=len(sent))
            session.ping()
        assert session.reply(sent.pop()).status == scsi.TASK_SET_FULL
        wire.assert_serves(session, healthy)
    for write in sent:
        session.finish(write)
    session.ping()
    assert session.window == depth
    wire.assert_at_rest()


def test_long_commands_hold_up_no_read_or_write(wire, target, backstores):
    """They reach a suspended disk, and sleep there in whoever submits them."""
    halves = [backstores.null_blk(memory_backed=1, discard=1, max_sectors=1024) for _ in range(2)]
    stalled, half = backstores.delayed(halves[0]), 65536
    table = f"0 {half} linear {stalled} 0\n{half} {half} linear {halves[1]} 0\n"
    wire.guest.run("dmsetup create halves", stdin=table.encode())
    disk = backstores.iblock("/dev/mapper/halves", emulate_tpu=1, emulate_tpws=1)
    target.add_lun(disk)
    session = wire.ready()
    for name, (cdb, data) in {
        "unmap": scsi.unmap((0, 64)),
        "zeroing": (b"\x93\x08" + scsi.write_same(0, 64)[2:], bytes(scsi.BLOCK)),
    }.items():
        with case(name):
            wire.guest.run(f"dmsetup suspend {stalled}")
            long = session.start(session.writing(cdb, data))
            # Until it is overdue, and newer writes have to be compared with it.
            wire.idle(OVERDUE)
            written = fresh(64 * KIB)
            session.write(half, written)
            assert session.reads_back(half, written)
            assert not session.answered(long)
            wire.guest.run(f"dmsetup resume {stalled}")
            session.finish(long)


def test_a_flush_holds_up_no_read(wire, target, backstores):
    device = backstores.delayed(backstores.brd())
    target.add_lun(backstores.fileio(file=device))
    session, data = wire.ready(), fresh(64 * KIB)
    session.write(0, data)
    wire.guest.run(f"dmsetup suspend --nolockfs {device}")
    flush = session.start(session.command(scsi.SYNCHRONIZE_CACHE))
    assert session.reads_back(0, data)
    assert not session.answered(flush)
    wire.guest.run(f"dmsetup resume {device}")
    session.finish(flush)


@pytest.mark.parametrize("buffered", [True, False], ids=["buffered", "write_through"])
def test_the_whole_depth_reaches_a_file(wire, target, backstores, buffered):
    freezer = Freezer(target, backstores, buffered=buffered)
    session = wire.ready()
    with freezer.frozen() as asleep:
        writes = start_writes(session, 64)
        assert asleep(64) == 64
    for number, write in enumerate(writes):
        session.finish(write)
        assert session.reads_back(8 * number, write.payload)


def test_stuck_workers_are_bounded_and_leave_some_for_others(wire, target, backstores):
    limit, freezers = 32, [Freezer(target, backstores) for _ in range(2)]
    wire.guest.run(f"echo {limit} >{MAX_WORKERS}")
    first, second = wire.ready(), wire.ready(name=OTHER_NAME)
    with freezers[0].frozen() as asleep:
        stuck = start_writes(first, 60)
        first.ping()
        taken = asleep(limit // 5)
        assert taken <= limit // 4 + wire.guest.options.cpus
        # One that waits for a worker has not started.
        assert first.ask(pdu.tmf(Tmf.ABORT_TASK, task=stuck.pop())).code == TmfResult.COMPLETE
        with freezers[1].frozen():
            others = start_writes(second, 16, lun=1)
            asleep(taken + 4)
        for write in others:
            second.finish(write)
    for write in stuck:
        first.finish(write)


def test_sessions_take_turns_at_the_workers(wire, target, backstores):
    """One command of a light session does not wait for all that a heavy one has queued."""
    wire.guest.run(f"echo 4 >{MAX_WORKERS}")
    device = backstores.delayed(backstores.brd(), 50)
    target.add_lun(backstores.fileio(buffered=False, file=device))
    heavy, light = wire.ready(), wire.ready(name=OTHER_NAME)
    wire.guest.run(f"dmsetup suspend {device}")
    writes = start_writes(heavy, 60)
    heavy.ping()
    (write,) = start_writes(light, 1, first=100)
    light.ping()
    resuming = wire.guest.spawn(f"dmsetup resume {device}")
    light.finish(write)
    assert len(heavy.unclaimed) < 30
    resuming.wait()
    for write in writes:
        heavy.finish(write)


def test_queued_writes_of_a_lost_session_never_start(wire, freezer):
    wire.guest.run(f"echo 8 >{MAX_WORKERS}")
    session, other = wire.ready(), wire.ready(name=OTHER_NAME)
    with freezer.frozen() as asleep:
        start_writes(session, 32)
        session.ping()
        asleep(2)
        session.connection.destroy()
        wire.wait_for_ended(1)
    wire.wait_for_connections(1)
    assert other.reads_back(8 * 8, bytes(24 * 4 * KIB))


def test_a_lun_number_is_given_to_one_backstore_after_another(wire, target, backstores, disk):
    session, link = wire.ready(), f"{target.tpg}/lun/lun_1/backstore"
    wire.guest.run(f"mkdir {target.tpg}/lun/lun_1")
    sizes = []
    for _ in range(6):
        backstore = backstores.ramdisk(1)
        wire.guest.run(f"ln -s {backstore.path} {link}")
        session.clear_unit_attentions(1)
        assert session.reads_back(0, bytes(4 * KIB), 1)
        session.write(0, fresh(4 * KIB), 1)
        wire.guest.run(f"rm {link}; rmdir {backstore.path}")
        sizes.append(wire.attribute(session, "luns"))
    assert max(sizes) <= 2
