# SPDX-License-Identifier: GPL-2.0
"""Task management against commands in every state. Afterwards nothing may be missing."""

from dataclasses import replace

import pytest

from initiator import pdu, scsi
from initiator.pdu import NO_TAG, Op, Tmf, TmfResult
from initiator.profile import LINUX
from workloads import KIB, MIB

from . import states
from .harness import OTHER_NAME, case, fresh

DEPTH = 8
REGISTER, RESERVE, PREEMPT_AND_ABORT = 0, 1, 5
WRITE_EXCLUSIVE_REGISTRANTS_ONLY = 5


@pytest.fixture
def session(wire, target, gate):
    target.set_params(InitialR2T="No")
    wire.add_acl(depth=DEPTH, dataout_timeout=60)
    return wire.login()


def settle(session, pending):
    for request in pending.owed:
        session.send(request)
    session.ping()


def abort_in_state(wire, gate, session, state, aborter, function):
    """Return the commands of a state, once the function has completed."""
    with gate.shut():
        pending = state(session)
        abort = states.start_abort(session, pending.task, aborter, function)
        settle(session, pending)
    assert aborter.reply(abort).code == TmfResult.COMPLETE
    return pending


def assert_ended(session, commands, *, with_status):
    session.ping()
    for command in commands:
        if with_status:
            assert session.reply(command).status == scsi.TASK_ABORTED
        else:
            assert not session.answered(command)


@pytest.mark.parametrize("function", [Tmf.ABORT_TASK, Tmf.LUN_RESET], ids=lambda f: f.name)
def test_abort_from_the_same_session(wire, gate, session, function):
    for state in states.ABORTABLE:
        with case(state):
            pending = abort_in_state(wire, gate, session, state, session, function)
            if function == Tmf.ABORT_TASK:
                for command in pending.ahead:
                    session.finish(command)
            assert_ended(session, [pending.task, *pending.ahead], with_status=False)
            assert session.window == DEPTH
            session.clear_unit_attentions()
    wire.assert_whole(session, gate, DEPTH)


@pytest.mark.parametrize("tas", [True, False], ids=["tas", "no_tas"])
def test_lun_reset_from_another_session(wire, gate, session, tas):
    other = wire.login(name=OTHER_NAME)
    for state in states.ABORTABLE:
        with case(state):
            pending = abort_in_state(wire, gate, session, state, other, Tmf.LUN_RESET)
            assert_ended(session, [pending.task, *pending.ahead], with_status=tas)
            assert session.window == DEPTH
            session.clear_unit_attentions()
    wire.assert_whole(session, gate, DEPTH)


def test_aborted_write_need_not_be_finished(wire, gate, session):
    other = wire.login(name=OTHER_NAME)
    for aborter, function in (session, Tmf.ABORT_TASK), (other, Tmf.LUN_RESET):
        with case(function):
            task = states.write_with_immediate_data_only(session).task
            abort = states.start_abort(session, task, aborter, function)
            assert aborter.reply(abort).code == TmfResult.COMPLETE
            assert_ended(session, [task], with_status=aborter is other)
    wire.assert_whole(session, gate, DEPTH)
    assert session.reads_back(0, bytes(16 * KIB))


def reserve_out(session, action, key, action_key):
    kind = WRITE_EXCLUSIVE_REGISTRANTS_ONLY * (action != REGISTER)
    cdb = scsi.persistent_reserve_out(action, kind)
    return session.start(session.writing(cdb, scsi.reservation_keys(key, action_key)))


def wait_for_lio_to_abort(wire):
    wire.guest.wait_until("grep -qs target_put_cmd_and_wait /proc/[0-9]*/wchan")


def test_preempt_and_abort(wire, gate, session):
    other = wire.login(name=OTHER_NAME)
    other.finish(reserve_out(other, REGISTER, 0, 2))
    session.finish(reserve_out(session, REGISTER, 0, 1))
    session.finish(reserve_out(session, RESERVE, 1, 0))
    with gate.shut():
        tasks = [states.read_at_backend(session).task, states.write_at_backend(session).task]
        wire.idle(0.5)
        preempt = reserve_out(other, PREEMPT_AND_ABORT, 2, 1)
        wait_for_lio_to_abort(wire)
    other.finish(preempt)
    assert_ended(session, tasks, with_status=True)
    wire.assert_whole(session, gate, DEPTH)


@pytest.mark.parametrize("tas", [False], ids=["no_tas"])
def test_full_window_reopens_unasked_after_a_silent_abort(wire, gate):
    """The initiator may send nothing, so the target must speak: but only as often as allowed."""
    wire.add_acl(depth=DEPTH, nopin_timeout=0)
    session, other = wire.login(MaxOutstandingUnexpectedPDUs=2), wire.login(name=OTHER_NAME)
    with gate.shut():
        for _ in range(DEPTH):
            states.write_at_backend(session)
        session.ping()
        assert session.window == 0
        before = len(session.received)
        reset = other.send(pdu.tmf(Tmf.LUN_RESET))
        other.ping()
    assert other.reply(reset).code == TmfResult.COMPLETE
    session.connection.wait(lambda: session.window, "the window to open")
    session.ping()
    unsolicited = session.received[before:-1]
    assert [(r.opcode, r.itt) for r in unsolicited] in ([(Op.NOP_IN, NO_TAG)] * n for n in (1, 2))
    wire.assert_whole(session, gate, DEPTH)


def test_abort_of_commands_that_lio_is_not_running(wire, gate, session):
    """Each may be aborted or may run on, and the answers must agree on which."""
    done = session.start(session.block_read(0, 512))
    session.finish(done)
    assert session.ask(pdu.tmf(Tmf.ABORT_TASK, task=done)).code == TmfResult.NO_TASK

    def read_during_rdma_write(session):
        return states.Pending(session.start(session.block_read(0, 4 * MIB)))

    for state in (
        states.write_that_failed_before_its_data,
        read_during_rdma_write,
    ):
        with case(state):
            pending = state(session)
            abort = session.send(pdu.tmf(Tmf.ABORT_TASK, task=pending.task))
            settle(session, pending)
            result = session.reply(abort).code
            assert result in (TmfResult.COMPLETE, TmfResult.NO_TASK)
            for command in pending.ahead + [pending.task] * (result == TmfResult.NO_TASK):
                assert session.reply(command).opcode == Op.SCSI_RESPONSE
            assert_ended(session, [pending.task], with_status=False)
    wire.assert_whole(session, gate, DEPTH)


@pytest.mark.fabrics("rxe")
def test_reset_while_the_send_queue_stands_still(wire, gate, session):
    """With no receive posted, all waits behind one Send. iWARP would end the connection."""
    stalled = wire.login(replace(LINUX, receives=0, rnr_retry=7))
    reads = [stalled.block_read(0, 64 * KIB) for _ in range(2)]
    writes = [stalled.block_write(1024 * n, fresh(128 * KIB)) for n in (1, 2)]
    ping = stalled.send(pdu.nop_out())
    with gate.shut() as reached:
        for command in reads + writes:
            stalled.start(command)
        reached(4)
    reset = session.send(pdu.tmf(Tmf.LUN_RESET))
    assert session.reply(reset).code == TmfResult.COMPLETE
    stalled.post_receives(32)
    stalled.reply(ping)
    for read in reads:
        assert stalled.reply(read).status in (0, scsi.TASK_ABORTED)
    assert_ended(stalled, writes, with_status=True)
    wire.assert_whole(stalled, gate, DEPTH)


def test_lun_reset_overtakes_a_waiting_abort(wire, gate, session):
    with gate.shut():
        task = states.read_at_backend(session).task
        abort = session.send(pdu.tmf(Tmf.ABORT_TASK, task=task, immediate=False))
        session.ping()
        reset = session.send(pdu.tmf(Tmf.LUN_RESET))
        session.ping()
    assert session.reply(reset).code == TmfResult.COMPLETE
    assert_ended(session, [task], with_status=False)
    if session.answered(abort):
        assert session.reply(abort).code == TmfResult.COMPLETE
    wire.assert_whole(session, gate, DEPTH)


def test_functions_that_lio_declines_leave_commands_alone(wire, gate, session):
    with gate.shut():
        task = states.read_at_backend(session).task
        # In all, more than the session has tags.
        for immediate in [True, False] * 4:
            for function, lun, result in (
                (Tmf.ABORT_TASK_SET, 0, TmfResult.NOT_SUPPORTED),
                (Tmf.CLEAR_ACA, 0, TmfResult.NOT_SUPPORTED),
                (Tmf.CLEAR_TASK_SET, 0, TmfResult.NOT_SUPPORTED),
                (Tmf.TARGET_WARM_RESET, 0, TmfResult.REJECTED),
                (Tmf.TARGET_COLD_RESET, 0, TmfResult.REJECTED),
                (Tmf.LUN_RESET, 9, TmfResult.NO_LUN),
            ):
                with case((function, immediate)):
                    response = session.ask(pdu.tmf(function, lun=lun, immediate=immediate))
                    assert (response.opcode, response.code) == (Op.TMF_RESPONSE, result)
        reassign = pdu.tmf(Tmf.TASK_REASSIGN, task=task)
        assert session.ask(reassign).code == TmfResult.NO_REASSIGNMENT
    session.finish(task)
    wire.assert_whole(session, gate, DEPTH)


def test_command_that_has_not_started_is_aborted_at_once(wire, gate, session):
    """Each waits behind an ORDERED command, which waits for a read that the backend holds."""
    with gate.shut():
        pending = states.ordered_behind_another(session)
        waiting = [session.block_read(0, 4 * KIB), session.block_write(0, fresh(64 * KIB))]
        for task in waiting:
            session.start(task)
        for task in *waiting, pending.task:
            assert session.ask(pdu.tmf(Tmf.ABORT_TASK, task=task)).code == TmfResult.COMPLETE
    session.finish(pending.ahead[0])
    assert_ended(session, [*waiting, pending.task], with_status=False)
    assert session.reads_back(0, bytes(64 * KIB))
    wire.assert_whole(session, gate, DEPTH)


@pytest.mark.parametrize("function", [Tmf.ABORT_TASK, Tmf.LUN_RESET], ids=lambda f: f.name)
def test_function_waits_for_a_write_inside_the_backend(wire, freezer, function):
    session = wire.login()
    with freezer.frozen() as asleep:
        task = states.write_at_backend(session).task
        asleep(1)
        abort = states.start_abort(session, task, session, function)
        wire.idle(1)
        assert not session.answered(abort)
    assert session.reply(abort).code == TmfResult.COMPLETE
    assert_ended(session, [task], with_status=False)


def test_an_immediate_abort_for_each_command_of_a_full_window(wire, gate):
    session = wire.login()
    sink = session.buffer(scsi.BLOCK)
    with gate.shut() as reached:
        reads = [session.start(session.reading(scsi.read(0, 1), sink)) for _ in range(64)]
        reached(64)
        wire.idle(1.5)
        aborts = [session.send(pdu.tmf(Tmf.ABORT_TASK, task=read)) for read in reads]
        session.ping()
    for reply in map(session.reply, aborts):
        assert (reply.opcode, reply.code) == (Op.TMF_RESPONSE, TmfResult.COMPLETE)
    assert_ended(session, reads, with_status=False)
    wire.assert_whole(session, gate, 64)


@pytest.mark.parametrize("function", [Tmf.ABORT_TASK, Tmf.LUN_RESET], ids=lambda f: f.name)
def test_write_behind_a_gap_is_aborted(wire, gate, session, function):
    missing = session.number(pdu.Request(Op.NOP_OUT, word_20=NO_TAG))
    task = session.start(session.block_write(0, fresh(32 * KIB)))
    assert session.ask(pdu.tmf(function, task=task)).code == TmfResult.COMPLETE
    session.ask(missing)
    session.clear_unit_attentions()
    assert session.reads_back(0, bytes(32 * KIB))
    assert_ended(session, [task], with_status=False)
    wire.assert_whole(session, gate, DEPTH)


def test_abort_of_a_command_that_never_came_closes_the_gap(wire, gate, session):
    missing = session.number(session.block_write(0, fresh(4 * KIB)))
    behind = session.start(session.block_read(0, 4 * KIB))
    assert session.ask(pdu.tmf(Tmf.ABORT_TASK, task=missing)).code == TmfResult.COMPLETE
    session.finish(behind)
    session.send(missing)
    assert session.reads_back(0, bytes(4 * KIB))
    wire.assert_whole(session, gate, DEPTH)


@pytest.mark.fabrics("rxe")
def test_a_stream_of_functions_does_not_hold_back_the_watchdog(wire, gate):
    """Their responses find no receive. Only the watchdog can end such a connection."""
    wire.add_acl(depth=512, nopin_response_timeout=3)
    session = wire.login(replace(LINUX, receives=0, rnr_retry=7, queue_size=1024))
    for _ in range(500):
        if not session.connection.closed:
            session.send(pdu.tmf(Tmf.ABORT_TASK, immediate=False))
            wire.idle(0.02)
    assert session.connection.closed
    assert "has received nothing" in wire.complaints(session)[0]
