# SPDX-License-Identifier: GPL-2.0
"""Connections that have not logged in are limited in number and time, and delay nobody."""

from dataclasses import replace

from initiator.profile import LINUX
from workloads import KIB

from .harness import CHAP

MAX_WAITING = 8
DEADLINE = 15
SILENT = replace(LINUX, queue_size=1)


def connect_silently(wire):
    session = wire.connect(SILENT)
    session.connection.wait_established()
    return session


def test_silent_connection_delays_no_login(wire, disk):
    silent = connect_silently(wire)
    wire.assert_serves(wire.login())
    assert not silent.connection.closed


def test_oldest_silent_connection_gives_way(guest, wire, disk, bystander):
    guest.run(f"echo {MAX_WAITING} >/sys/module/ib_isert/parameters/max_pending_logins")
    with bystander.working():
        silent = [connect_silently(wire) for _ in range(MAX_WAITING + 3)]
    session = wire.login()
    for oldest in silent[:4]:
        oldest.connection.wait_closed()
    assert len(wire.complaints(silent[0])) == 1
    assert not silent[-1].connection.closed
    wire.assert_serves(session)


def test_buffers_are_allocated_only_after_authentication(wire, disk):
    wire.require_chap()
    wire.target.set_params(FirstBurstLength=256 * KIB)
    session = wire.connect(TargetRecvDataSegmentLength=256 * KIB)
    for request in session.login_requests(CHAP):
        session.connection.wait_established()
        assert wire.attribute(session, "memory_bytes") <= 64 * KIB
        session.login_reply(session.send_login(request))
    assert wire.attribute(session, "memory_bytes") >= 64 * 256 * KIB


def test_login_has_a_deadline(wire, disk, bystander):
    wire.require_chap()
    silent, stalled = connect_silently(wire), wire.connect()
    stalled.login_reply(stalled.send_login(next(stalled.login_requests(CHAP))))
    with bystander.working():
        wire.idle(DEADLINE - 5)
    assert not silent.connection.closed
    assert not stalled.connection.closed
    for session in silent, stalled:
        session.connection.wait_closed(DEADLINE)
        assert len(wire.complaints(session)) == 1
    wire.wait_for_connections(1)
    wire.assert_serves(wire.connect().login(CHAP))
