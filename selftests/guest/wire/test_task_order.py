# SPDX-License-Identifier: GPL-2.0
"""ORDERED and HEAD OF QUEUE commands keep SAM's order, counted from their arrival."""

import pytest

from initiator import pdu, scsi
from workloads import KIB, MIB

from . import states
from .harness import OTHER_NAME, fresh
from .states import with_attribute


@pytest.fixture
def session(wire, target, gate):
    target.set_params(InitialR2T="No")
    wire.add_acl(dataout_timeout=60)
    return wire.login()


def deliver(session, pending):
    for request in pending.owed:
        session.send(request)
    session.finish(pending.task)


def assert_read(session, read, data):
    session.finish(read)
    assert read.region.holds(data)


def test_ordered_read_waits_for_a_write_that_is_being_fetched(session):
    write = session.block_write(0, fresh(4 * MIB))
    read = with_attribute(session.block_read(0, scsi.BLOCK), pdu.ORDERED)
    session.start(write)
    assert_read(session, session.start(read), write.payload[: scsi.BLOCK])


def test_ordered_read_waits_for_a_write_of_another_session(wire, session):
    other = wire.login(name=OTHER_NAME)
    read = with_attribute(other.block_read(0, 16 * KIB), pdu.ORDERED)
    pending = states.write_with_immediate_data_only(session)
    session.ping()
    other.start(read)
    other.ping()
    deliver(session, pending)
    assert_read(other, read, pending.task.payload)


def test_ordered_read_does_not_wait_for_a_dead_path(wire, session):
    other = wire.login(name=OTHER_NAME)
    states.write_with_immediate_data_only(session)
    session.ping()
    read = other.start(with_attribute(other.block_read(0, 16 * KIB), pdu.ORDERED))
    assert other.reply(read, timeout=10).good
    assert read.region.holds(bytes(16 * KIB))


@pytest.mark.parametrize("attribute", [pdu.ORDERED, pdu.HEAD_OF_QUEUE], ids=["ordered", "head"])
def test_later_read_waits_for_a_write_that_lacks_data(session, attribute):
    write = session.send(with_attribute(session.block_write(0, fresh(16 * KIB)), attribute))
    read = session.start(session.block_read(0, 16 * KIB))
    session.ping()
    deliver(session, states.Pending(write, owed=session.data_outs(write)))
    assert_read(session, read, write.payload)


def test_head_of_queue_passes_what_waits(session):
    before = fresh(16 * KIB)
    session.write(0, before)
    pending = states.write_with_immediate_data_only(session)
    ordered = session.start(with_attribute(session.block_read(0, 16 * KIB), pdu.ORDERED))
    head = session.start(with_attribute(session.block_read(0, 16 * KIB), pdu.HEAD_OF_QUEUE))
    assert_read(session, head, before)
    assert session.run(session.reading(scsi.inquiry(36), 36)).good
    assert not session.answered(ordered)
    deliver(session, pending)
    assert_read(session, ordered, pending.task.payload)


def test_a_chain_of_ordered_writes_and_simple_reads(session):
    sizes = [256 * KIB, 4 * KIB, 128 * KIB, 512, 64 * KIB] * 4
    writes = [with_attribute(session.block_write(0, fresh(size)), pdu.ORDERED) for size in sizes]
    reads = [session.block_read(0, size) for size in sizes]
    for write, read in zip(writes, reads, strict=True):
        session.start(write)
        session.start(read)
    for write, read in zip(writes, reads, strict=True):
        assert_read(session, read, write.payload)
