# SPDX-License-Identifier: GPL-2.0
"""Ways to bring a command into each state in which an abort or a close can find it.

Each takes a session with InitialR2T=No, whose LUN 0 is behind a shut gate, and sends its
command last, so that the next PDU follows closely.
"""

from dataclasses import dataclass, field

from initiator import pdu, scsi
from workloads import KIB, MIB

from .harness import fresh

PAST_THE_END = 1 << 40


@dataclass
class Pending:
    task: pdu.Request
    # What the initiator has yet to send.
    owed: list = field(default_factory=list)
    # Commands that were sent before the task.
    ahead: list = field(default_factory=list)


def read_at_backend(session):
    return Pending(session.start(session.block_read(0, 64 * KIB)))


def write_at_backend(session):
    return Pending(session.start(session.block_write(0, fresh(4 * KIB))))


def write_during_rdma_read(session):
    return Pending(session.start(session.block_write(0, fresh(2 * MIB))))


def _short_of_data(session, task, sent):
    data_outs = session.data_outs(session.send(task))
    for request in data_outs[:sent]:
        session.send(request)
    return Pending(task, owed=data_outs[sent:])


def write_with_no_data_yet(session):
    return _short_of_data(session, session.block_write(0, fresh(16 * KIB), immediate=0), 0)


def write_with_immediate_data_only(session):
    return _short_of_data(session, session.block_write(0, fresh(16 * KIB)), 0)


def write_between_data_outs_with_more_to_solicit(session):
    return _short_of_data(session, session.block_write(0, fresh(128 * KIB)), 1)


def with_attribute(command, attribute):
    command.flags = command.flags & ~pdu.SIMPLE | attribute
    return command


def ordered_behind_another(session):
    task = with_attribute(session.block_read(0, scsi.BLOCK), pdu.ORDERED)
    ahead = read_at_backend(session).task
    return Pending(session.start(task), ahead=[ahead])


def write_that_failed_before_its_data(session):
    return _short_of_data(session, session.block_write(PAST_THE_END, fresh(32 * KIB)), 1)


def write_ahead_of_its_turn(session):
    task = session.block_write(0, fresh(4 * KIB))
    missing = session.number(session.command(scsi.TEST_UNIT_READY))
    return Pending(session.start(task), owed=[missing], ahead=[missing])


# Commands that a task-management function is sure to abort.
ABORTABLE = [
    read_at_backend,
    write_at_backend,
    write_during_rdma_read,
    write_with_no_data_yet,
    write_with_immediate_data_only,
    write_between_data_outs_with_more_to_solicit,
    ordered_behind_another,
]
EVERY = [*ABORTABLE, write_that_failed_before_its_data, write_ahead_of_its_turn]


def start_abort(owner, task, aborter, function):
    if aborter is not owner:
        owner.ping()
    named = task if function == pdu.Tmf.ABORT_TASK else None
    # Either kind of delivery, by turns.
    abort = aborter.send(pdu.tmf(function, task=named, immediate=task.itt % 2 == 0))
    # A function marks its commands as it arrives.
    aborter.ping()
    return abort
