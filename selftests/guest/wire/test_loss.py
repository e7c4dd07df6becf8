# SPDX-License-Identifier: GPL-2.0
"""A connection is lost at each step. All is freed, and the same initiator can log in again."""

from dataclasses import replace

import pytest

from initiator import pdu
from initiator.pdu import Tmf
from initiator.profile import LINUX
from workloads import KIB, MIB

from . import states
from .harness import CHAP, OTHER_NAME, case, fresh


@pytest.fixture
def unsolicited_data(wire, target, gate):
    target.set_params(InitialR2T="No")
    wire.add_acl(dataout_timeout=60)


def recover(wire, lost, chap=None, others=0):
    """Return the session that takes the place of a lost one."""
    wire.wait_for_connections(others)
    session = wire.successor(lost).login(chap)
    session.clear_unit_attentions()
    wire.assert_serves(session)
    return session


def test_loss_during_set_up(wire, disk):
    for _ in range(10):
        session = wire.connect()
        session.connection.wait(lambda s=session: s.connection.requested, "the request")
        session.connection.destroy()
        session = wire.connect()
        session.connection.wait_established()
        session.connection.destroy()
    recover(wire, session)


def test_loss_at_each_step_of_login(wire, disk):
    def steps(session):
        for request in session.login_requests(CHAP):
            yield session.send_login(request)
            yield session.login_reply(request)

    wire.require_chap()
    for count in range(1, 9):
        with case(count):
            session = wire.connect()
            assert len(list(zip(range(count), steps(session), strict=False))) == count
            session.connection.destroy()
            # Well short of LIO's 15 s for a login: the loss itself must free the portal group.
            wire.wait_for_connections(0, timeout=10)
            recover(wire, session, CHAP).logout()


def test_loss_with_a_command_in_each_state(wire, gate, unsolicited_data):
    session = wire.login()
    for state in states.EVERY:
        with case(state):
            with gate.shut():
                state(session)
                session.connection.destroy()
            session = recover(wire, session)


@pytest.mark.parametrize("aborter", ["itself", "another"])
def test_loss_while_an_abort_waits_for_the_command(wire, gate, unsolicited_data, aborter):
    session = wire.login()
    other = wire.login(name=OTHER_NAME)
    for state in states.ABORTABLE:
        with case(state):
            with gate.shut():
                task = state(session).task
                if aborter == "itself":
                    states.start_abort(session, task, session, Tmf.ABORT_TASK)
                else:
                    reset = states.start_abort(session, task, other, Tmf.LUN_RESET)
                session.connection.destroy()
            if aborter == "another":
                assert other.reply(reset).code == pdu.TmfResult.COMPLETE
            session = recover(wire, session, others=1)


def test_loss_of_the_session_that_resets_another(wire, gate):
    session, other = wire.login(), wire.login(name=OTHER_NAME)
    with gate.shut():
        task = states.write_at_backend(session).task
        states.start_abort(session, task, other, Tmf.LUN_RESET)
        other.connection.destroy()
    assert not session.reply(task).good
    recover(wire, other, others=1)
    wire.assert_whole(session, gate, 64)


def responses_of_each_kind(session):
    """Requests whose responses take different paths through LIO."""
    return [
        session.block_read(0, MIB),
        session.block_read(states.PAST_THE_END, 512),
        session.block_write(states.PAST_THE_END, fresh(KIB)),
        pdu.tmf(Tmf.CLEAR_ACA),
        pdu.tmf(Tmf.LUN_RESET, lun=9, immediate=False),
        pdu.text({"SendTargets": ""}),
        pdu.nop_out(b"echo"),
        replace(pdu.nop_out(), opcode=0x1C),
        pdu.logout(),
    ]


def test_loss_with_a_response_in_flight(wire, disk):
    for index in range(9):
        with case(index):
            session = wire.login()
            session.send(responses_of_each_kind(session)[index])
            session.connection.destroy()
    recover(wire, session)


@pytest.mark.fabrics("rxe")
def test_loss_with_responses_stuck_in_the_send_queue(wire, disk):
    """With no receive posted, the Sends cannot complete. iWARP would end the connection."""
    for with_logout in False, True:
        session = wire.login(replace(LINUX, receives=0, rnr_retry=7))
        for request in responses_of_each_kind(session)[: None if with_logout else -1]:
            session.send(request)
        wire.idle(0.2)
        session.connection.destroy()
        recover(wire, session).logout()


@pytest.mark.parametrize("waits", [False, True], ids=["lost", "completed"])
def test_logout_with_a_command_in_each_state(wire, gate, unsolicited_data, waits):
    session = wire.login()
    for state in states.EVERY:
        with case(state):
            with gate.shut():
                state(session)
                logout = session.send(pdu.logout())
                if not waits:
                    session.connection.destroy()
            if waits:
                assert session.reply(logout).opcode == pdu.Op.LOGOUT_RESPONSE
                session.connection.destroy()
            session = recover(wire, session)


def test_new_login_replaces_a_session_that_fell_silent(wire, gate):
    old = wire.login()
    new = wire.successor(old)
    with gate.shut():
        states.write_at_backend(old)
        old.ping()
        old.connection.halt()
        request = new.send_login(next(new.login_requests()))
    new.login_reply(request)
    wire.assert_serves(new)
    wire.wait_for_connections(1)


def test_write_whose_data_never_comes_times_out(wire, target, gate):
    target.set_params(InitialR2T="No")
    wire.add_acl(dataout_timeout=2)
    session = wire.login()
    states.write_with_immediate_data_only(session)
    session.connection.wait_closed()
    recover(wire, session)


def test_disabling_the_portal_group_ends_commands_in_every_state(
    wire, target, gate, unsolicited_data
):
    sessions = [wire.login() for _ in states.EVERY]
    with gate.shut():
        for session, state in zip(sessions, states.EVERY, strict=True):
            state(session)
        disabling = wire.guest.spawn(f"echo 0 >{target.tpg}/enable")
        sessions[0].connection.wait_closed()
    disabling.wait()
    wire.wait_for_connections(0)
    target.set_enabled(True)
    recover(wire, sessions[0])
