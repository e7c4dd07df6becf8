# SPDX-License-Identifier: GPL-2.0
"""The exchange of Hello and HelloReply."""

from dataclasses import replace

from initiator import pdu
from initiator.pdu import ISER_VERSION, HelloReply
from initiator.profile import LIBISCSI, LINUX

from .harness import case


def test_hello_is_answered(wire, disk):
    for declared in "Yes", None:
        with case(declared):
            session = wire.login(LIBISCSI, iSERHelloRequired=declared, ImmediateData="No")
            after_login = len(session.received)
            session.hello(pdu.hello(4, lowest=1, highest=15))
            assert session.received[after_login:] == [
                HelloReply(False, ISER_VERSION, ISER_VERSION, read_depth=4)
            ]
            wire.assert_serves(session)


def test_read_depth_is_the_smaller_of_both(wire, disk):
    for connected, in_hello in (16, 2), (4, 1000):
        session = wire.login(replace(LINUX, read_depth=connected), iSERHelloRequired="Yes")
        assert session.hello(pdu.hello(in_hello)).read_depth == min(connected, in_hello)
        wire.assert_serves(session)


def test_hello_that_cannot_be_met_is_rejected(wire):
    for read_depth, hello in (
        (4, pdu.hello(4, lowest=1, highest=ISER_VERSION - 1)),
        (4, pdu.hello(4, lowest=ISER_VERSION + 1, highest=15)),
        (0, pdu.hello(4)),
    ):
        with case(hello[:4].hex()):
            session = wire.login(replace(LINUX, read_depth=read_depth), iSERHelloRequired="Yes")
            assert session.hello(hello).rejected
            session.connection.wait_closed()
            assert len(wire.complaints(session)) == 1


def test_hello_out_of_place_closes(wire):
    hello, ping = pdu.hello(4), bytes(pdu.nop_out(itt=1))
    for name, (declared, *messages) in {
        "after No": ("No", hello),
        "missing": ("Yes", ping),
        "twice": ("Yes", hello, hello),
        "late": (None, ping, hello),
        "short": ("Yes", hello[:12]),
        "long": ("Yes", hello + bytes(48)),
    }.items():
        with case(name):
            session = wire.login(iSERHelloRequired=declared)
            after_login = len(session.received)
            for message in messages:
                session.connection.send(message)
            session.connection.wait_closed()
            assert len(session.received) - after_login < len(messages)
            assert len(wire.complaints(session)) == 1
