# SPDX-License-Identifier: GPL-2.0
"""All that peers can make the target hold is under one limit, at which commands wait."""

import contextlib
import random
from dataclasses import replace

import pytest

from initiator import pdu, scsi
from initiator.agent import ClosedError
from initiator.pdu import Tmf, TmfResult
from initiator.profile import FREEBSD, LINUX
from initiator.session import RefusedError
from workloads import KIB, MIB, program

from .harness import OTHER_NAME, OVERDUE, fresh

MEMORY = "/sys/kernel/isert/memory"
small_host = pytest.mark.guest(memory_mib=1024)
only_rxe = pytest.mark.fabrics("rxe")


def figure(wire, name):
    return int(wire.guest.run(f"cat {MEMORY}/{name}"))


def set_limit(wire, mib):
    wire.guest.run(f"echo {mib} >/sys/module/ib_isert/parameters/max_memory_mib")


def leave_for_data(wire, mib):
    """Once the sessions have logged in."""
    set_limit(wire, -(-figure(wire, "reserved_bytes") // MIB) + mib)


def await_waiting(wire, least):
    wire.guest.wait_until(f"[ $(cat {MEMORY}/waiting) -ge {least} ]")


def assert_within_the_limit(wire):
    assert figure(wire, "peak_bytes") <= figure(wire, "limit_bytes")
    assert "oom-killer" not in wire.guest.dmesg()


def read_into(session, sink, lun=0):
    return session.start(session.reading(scsi.read(0, sink.length // scsi.BLOCK), sink, lun))


def write_from(session, source, lba=0, lun=0):
    """Many commands can share one region, since all their data is solicited."""
    write = session.command(scsi.write(lba, source.length // scsi.BLOCK), lun)
    write.flags |= pdu.WRITES
    write.word_20, write.write_stag = source.length, pdu.Stag(source.key, source.address)
    return session.start(write)


@pytest.mark.parametrize("initial_r2t", ["Yes", "No"])
def test_commands_wait_their_turn_and_complete(wire, gate, initial_r2t):
    wire.target.set_params(InitialR2T=initial_r2t)
    session, size = wire.login(), 192 * KIB
    leave_for_data(wire, 4)
    data = fresh(24 * size)
    parts = [(at // scsi.BLOCK, data[at : at + size]) for at in range(0, len(data), size)]
    for make in session.block_write, lambda lba, part: session.block_read(lba, len(part)):
        with gate.shut():
            commands = [session.start(make(*part)) for part in parts]
            await_waiting(wire, 20)
            session.ping()
        for command in commands:
            session.finish(command)
    assert all(read.region.holds(part) for read, (_, part) in zip(commands, parts, strict=True))
    assert_within_the_limit(wire)

    session.logout()
    wire.wait_for_connections(0)
    assert figure(wire, "used_bytes") == figure(wire, "waiting") == 0


def test_a_command_larger_than_the_limit_goes_alone(wire, disk):
    session, data = wire.login(), fresh(3 * MIB)
    leave_for_data(wire, 0)
    session.write(0, data)
    assert session.reads_back(0, data)


def test_what_waits_for_memory_can_be_aborted_and_left(wire, gate):
    wire.target.set_params(InitialR2T="No")
    session = wire.login()
    leave_for_data(wire, 2)
    sink = session.buffer(MIB)
    with gate.shut() as reached:
        read_into(session, sink)
        reached(1)
        waiting = [read_into(session, sink) for _ in range(2)]
        waiting += [session.start(session.block_write(0, fresh(256 * KIB))) for _ in range(2)]
        await_waiting(wire, 4)
        for task in waiting[::2]:
            assert session.ask(pdu.tmf(Tmf.ABORT_TASK, task=task)).code == TmfResult.COMPLETE
        session.logout()
        wire.guest.wait_until(f"grep -qx 0 {MEMORY}/waiting")
    wire.wait_for_connections(0)
    assert figure(wire, "used_bytes") == 0
    set_limit(wire, 0)
    assert wire.login().reads_back(0, bytes(4 * KIB))


def test_a_stalled_disk_leaves_memory_and_window_for_a_healthy_one(wire, target, backstores, gate):
    healthy = target.add_lun(backstores.ramdisk())
    sessions = [wire.ready() for _ in range(3)]
    leave_for_data(wire, 16)
    with gate.shut():
        for session, command in zip(sessions, (read_into, write_from, read_into), strict=True):
            region = session.buffer(MIB)
            for _ in range(64):
                command(session, region)
        await_waiting(wire, 160)
        for session in sessions:
            session.connection.wait(lambda session=session: session.window > 0, "the window")
            wire.assert_serves(session, healthy)
        for session in sessions:
            session.connection.destroy()
    assert_within_the_limit(wire)


def test_a_busy_session_leaves_another_its_turn(wire, gate):
    greedy, modest = wire.login(), wire.login(name=OTHER_NAME)
    leave_for_data(wire, 2)
    with gate.shut():
        sink = greedy.buffer(256 * KIB)
        reads = [read_into(greedy, sink) for _ in range(60)]
        await_waiting(wire, 58)
        late = read_into(modest, modest.buffer(256 * KIB))
        await_waiting(wire, 59)
    modest.finish(late)
    assert sum(bool(greedy.answered(read)) for read in reads) < 30
    for read in reads:
        greedy.finish(read)


def test_a_write_that_waits_for_memory_cannot_land_late(wire, gate):
    old, new = wire.login(), wire.login(name=OTHER_NAME)
    leave_for_data(wire, 2)
    data = fresh(4 * KIB)
    with gate.shut() as reached:
        read_into(old, old.buffer(MIB))
        reached(1)
        late = old.start(old.block_write(0, fresh(256 * KIB)))
        await_waiting(wire, 1)
        wire.idle(OVERDUE)
        write = new.start(new.block_write(0, data))
        assert old.reply(late).status == scsi.BUSY
    new.finish(write)
    assert new.reads_back(0, data)


def test_writes_that_are_held_cannot_starve_the_command_that_holds_them(wire, gate):
    """The ORDERED read asks for memory only as it starts, when the later write has it all."""
    session, data = wire.login(), fresh(MIB)
    leave_for_data(wire, 2)
    with gate.shut() as reached:
        first = session.start(session.block_write(0, fresh(4 * KIB)))
        reached(1)
        read = session.block_read(0, MIB)
        read.flags = read.flags & ~7 | pdu.ORDERED
        session.start(read)
        write = session.start(session.block_write(0, data))
        session.ping()
    for command in first, read, write:
        session.finish(command)
    assert read.region.holds(first.payload)
    assert session.reads_back(0, data)


def test_protection_information_waits_with_its_data(wire, target, backstores):
    target.add_lun(backstores.ramdisk(pi_prot_type=1))
    session, data = wire.ready(), fresh(MIB)
    leave_for_data(wire, 1)
    size = 128 * KIB
    writes = [session.block_write(at // scsi.BLOCK, data[at:][:size]) for at in range(0, MIB, size)]
    for write in writes:
        session.start(write)
    for write in writes:
        session.finish(write)
    assert session.reads_back(0, data)
    assert figure(wire, "waits")


def long_segments(wire):
    wire.target.set_params(FirstBurstLength=256 * KIB)
    return replace(LINUX, keys={"TargetRecvDataSegmentLength": 256 * KIB})


@only_rxe
def test_logins_get_shorter_segments_and_then_a_refusal(wire, disk):
    set_limit(wire, 80)
    profile, sessions = long_segments(wire), []
    with contextlib.suppress(RefusedError, ClosedError):
        for _ in range(200):
            sessions.append(wire.login(replace(profile, queue_size=4, receives=2)))
    assert len(sessions) < 200
    lengths = [session.segment_length for session in sessions]
    assert lengths == sorted(lengths, reverse=True)
    assert (lengths[0], lengths[-1]) == (256 * KIB, 512)
    assert "max_memory_mib leaves no room" in wire.complaints(sessions[1])[0]
    for session in sessions[0], sessions[-1]:
        wire.assert_serves(session)
    assert_within_the_limit(wire)


@only_rxe
@small_host
def test_fragmented_memory_gives_a_login_shorter_segments(wire, disk):
    wire.guest.run("sysctl vm.min_free_kbytes=1024 vm.drop_caches=3")
    profile = long_segments(wire)
    wire.add_acl(depth=384)
    wire.guest.spawn(f"exec {program(wire.guest, 'fragment')}").readline()
    session = wire.login(profile)
    assert 8 * KIB <= session.segment_length < 256 * KIB
    assert "short or fragmented" in wire.complaints(session)[0]
    wire.assert_serves(session)


def test_segments_are_no_longer_than_a_write_can_fill(wire, disk):
    session = wire.login(FREEBSD)
    assert session.segment_length == int(session.agreed["FirstBurstLength"]) == 64 * KIB
    assert wire.attribute(session, "memory_bytes") < 5 * MIB
    wire.assert_serves(session)


@only_rxe
@small_host
def test_a_dozen_sessions_on_a_stalled_disk_kill_nobody(wire, gate):
    sessions = [wire.login() for _ in range(14)]
    with gate.shut():
        reads = []
        for session in sessions:
            sink = session.buffer(MIB)
            reads.append([read_into(session, sink) for _ in range(64)])
            session.ping()
        wire.idle(1)
        assert "oom-killer" not in wire.guest.dmesg()
        for session in sessions[2:]:
            session.connection.destroy()
    for session, own in zip(sessions[:2], reads, strict=False):
        for read in own:
            session.finish(read)
    assert_within_the_limit(wire)


@only_rxe
@small_host
def test_a_hundred_deep_sessions_on_a_small_host(request, wire, target, backstores, gate, report):
    """They ask for over 100 GiB of a stalled disk, a slow one and a file with a full page cache."""
    disk = backstores.null_blk(64, irqmode=2, completion_nsec=20_000_000, max_sectors=8192)
    slow = target.add_lun(backstores.iblock(disk))
    file = target.add_lun(backstores.fileio(2048, file="/var/tmp/large"))
    wire.guest.run("truncate --size=2G /var/tmp/large; cat /var/tmp/large >/dev/null", 300)
    wire.add_acl(depth=512)
    profile, dice = replace(LINUX, queue_size=64, receives=32), random.Random(1)
    sessions = [wire.ready(profile=profile) for _ in range(100)]
    assert all(session.window == 512 for session in sessions)

    def fill(session, count):
        """The stalled disk gets what no region stands behind: none of it is ever sent."""
        nowhere = session.buffer(scsi.BLOCK)
        for number in range(count):
            size = dice.choice([4 * KIB, 64 * KIB, MIB, 32 * MIB])
            read_into(session, replace(nowhere, length=size))
            # The scripted initiator's send queue is short.
            if number % 32 == 31 or number == count - 1:
                session.ping()

    with gate.shut():
        for session in sessions:
            fill(session, request.config.getoption("commands"))
        for session in sessions[::10]:
            wire.assert_serves(session, file)
        # fileio takes no more than 8 MiB at once.
        busy, large = sessions[0], sessions[0].buffer(32 * MIB)
        commands = [read_into(busy, large, slow) for _ in range(2)]
        part = replace(large, length=8 * MIB)
        commands += [write_from(busy, part, number << 14, file) for number in range(8)]
        for command in commands:
            assert busy.reply(command, 120).good
        report(f"{figure(wire, 'waiting')} waiting, {figure(wire, 'peak_bytes') // MIB} MiB")
        for session in sessions:
            session.connection.destroy()
        wire.guest.wait_until(f"grep -qx 0 {MEMORY}/waiting", 120)
    wire.wait_for_connections(0)
    assert_within_the_limit(wire)
    assert figure(wire, "used_bytes") == 0
