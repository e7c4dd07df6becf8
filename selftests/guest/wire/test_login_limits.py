# SPDX-License-Identifier: GPL-2.0
"""Connections that have not logged in are limited in number and time, and delay nobody."""

from dataclasses import replace

from initiator.profile import LINUX

from .harness import CHAP

MAX_WAITING = 64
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


def test_oldest_silent_connection_gives_way(wire, disk, bystander):
    with bystander.working():
        silent = [connect_silently(wire) for _ in range(MAX_WAITING + 3)]
    session = wire.login()
    for oldest in silent[:4]:
        oldest.connection.wait_closed()
    assert len(wire.complaints(silent[0])) == 1
    assert not silent[-1].connection.closed
    wire.assert_serves(session)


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
