# SPDX-License-Identifier: GPL-2.0
"""Failures that users have reported of iSER targets. Those of lost peers are in test_loss.py."""

from dataclasses import replace

from initiator import scsi
from initiator.profile import LINUX
from workloads import KIB

from .harness import CHAP, NAME, case, fresh
from .states import PAST_THE_END


def test_next_command_arrives_before_the_last_send_completes(wire, disk):
    """The window is always full, and each response is followed at once by a command."""
    for depth in 1, 16:
        with case(depth):
            wire.add_acl(f"{NAME}-{depth}", depth)
            session = wire.login(name=f"{NAME}-{depth}")
            data = fresh(300 * scsi.BLOCK)
            writes = [session.block_write(n, data[n * 512 : (n + 1) * 512]) for n in range(300)]
            session.relay(writes, depth)
            for write in writes:
                session.finish(write)
            assert session.reads_back(0, data)


def test_burst_completes_with_no_more_traffic_to_push_it(wire, disk):
    session = wire.login()
    sink = session.buffer(4 * KIB)
    for size in 1, 2, 7, 33, 64:
        for read in [session.start(session.reading(scsi.read(0, 8), sink)) for _ in range(size)]:
            session.finish(read)
        wire.assert_at_rest()


def test_first_command_follows_the_last_login_response_at_once(wire, disk):
    for _ in range(10):
        session = wire.connect()
        session.connection.wait_established()
        login = session.number(next(session.login_requests()))
        inquiry = session.defer(session.reading(scsi.inquiry(36), 36))
        session.login_reply(session.send_login(login))
        session.finish(inquiry)
        assert inquiry.region.load()[8:15] == b"LIO-ORG"
        session.logout()


def test_shutdown_after_writes_with_immediate_data_failed_early(wire, target, disk):
    target.set_attribs(demo_mode_write_protect=1)
    for initial_r2t in "Yes", "No":
        target.set_params(InitialR2T=initial_r2t)
        session = wire.login()
        for length in 512, 128 * KIB:
            assert session.run(session.block_write(0, fresh(length))).sense == scsi.WRITE_PROTECTED
            assert session.run(session.block_write(PAST_THE_END, fresh(length))).sense
    target.set_enabled(False)
    wire.wait_for_connections(0)


def test_write_that_fails_early_is_answered_after_its_data(wire, target, disk):
    """Else the response invalidates the key that Linux's initiator is still sending from."""
    target.set_params(InitialR2T="No")
    session = wire.login()
    write = session.send(session.block_write(PAST_THE_END, fresh(128 * KIB)))
    for data_out in session.data_outs(write):
        session.ping()
        assert not session.answered(write)
        session.send(data_out)
    assert session.reply(write).sense == scsi.LBA_OUT_OF_RANGE


def test_iser_is_switched_off_during_logins(guest, wire, target, disk):
    wire.require_chap()
    switch = f"{target.tpg}/np/0.0.0.0:{target.port}/iser"
    for _ in range(3):
        silent, under_way, *waiting = (wire.connect() for _ in range(5))
        silent.connection.wait_established()
        under_way.login_reply(under_way.send_login(next(under_way.login_requests(CHAP))))
        for session in waiting:
            session.send_login(next(session.login_requests(CHAP)))
        connecting = [wire.connect() for _ in range(3)]
        # LIO lets a login that is under way run on, so this may wait for its peer.
        switching = guest.spawn(f"echo 0 >{switch}")
        silent.connection.wait_closed()
        for session in silent, under_way, *waiting, *connecting:
            session.connection.destroy()
        switching.wait()
        wire.wait_for_connections(0)
        guest.run(f"echo 1 >{switch}")
    wire.assert_serves(wire.connect().login(CHAP))


def test_250_sessions_on_one_portal(wire, disk):
    small = replace(LINUX, queue_size=8, receives=4)
    sessions = [wire.login(small) for _ in range(250)]
    data = fresh(250 * 16 * KIB)
    writes = [
        session.block_write(32 * n, data[n * 16 * KIB : (n + 1) * 16 * KIB])
        for n, session in enumerate(sessions)
    ]
    for session, write in zip(sessions, writes, strict=True):
        session.start(write)
    for session, write in zip(sessions, writes, strict=True):
        session.finish(write)
    assert sessions[0].reads_back(0, data)
