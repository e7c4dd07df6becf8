# SPDX-License-Identifier: GPL-2.0
"""NOP-In pings, by the ACL's attributes. LIO's shortest timeouts are 3 seconds."""

from initiator.profile import LIBISCSI

from .harness import NAME

SHORT = {"nopin_timeout": 3, "nopin_response_timeout": 3}
# Long enough for the short timeouts on a slow guest; too short for LIO's default of 15 s.
SOON = 12


def login_with(wire, name, **attributes):
    acl = wire.add_acl(f"{NAME}-{name}", **attributes)
    session = wire.login(name=f"{NAME}-{name}")
    session.ping()
    return session, acl


def test_only_initiators_that_answer_are_kept(wire, disk):
    never_pinged, _ = login_with(wire, "off", nopin_timeout=0)
    alive, _ = login_with(wire, "alive", **SHORT)
    deaf, _ = login_with(wire, "deaf", **SHORT)
    vanished, _ = login_with(wire, "vanished", **SHORT)
    deaf.answers_pings = False
    vanished.connection.halt()

    deaf.connection.wait_closed(SOON)
    assert len(deaf.pings) == 1
    alive.connection.wait(lambda: len(alive.pings) >= 2, "a second ping", SOON)
    wire.wait_for_connections(2)
    assert len(wire.complaints(deaf)) == 1
    assert not never_pinged.pings
    wire.assert_serves(alive)
    wire.assert_serves(never_pinged)


def test_changes_apply_to_live_sessions(guest, wire, disk):
    stopped, stopped_acl = login_with(wire, "stopped", **SHORT)
    restarted, restarted_acl = login_with(wire, "restarted")
    guest.run(f"""
        echo 0 >{stopped_acl}/attrib/nopin_timeout
        echo 0 >{restarted_acl}/attrib/nopin_timeout
        echo 3 >{restarted_acl}/attrib/nopin_timeout
    """)
    restarted.connection.wait(lambda: len(restarted.pings) >= 2, "two pings", SOON)
    # As over TCP, a timer that is already running may fire once more.
    assert len(stopped.pings) <= 1
    wire.assert_serves(restarted)
    wire.assert_serves(stopped)


def test_nothing_is_sent_to_an_initiator_that_has_yet_to_post_receives(wire, disk):
    session = wire.connect(LIBISCSI)
    session.login_reply(session.send_login(next(session.login_requests())))
    wire.idle(0.5)
    session.post_receives()
    wire.assert_serves(session)
    assert len(session.received) == 3
