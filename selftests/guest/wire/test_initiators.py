# SPDX-License-Identifier: GPL-2.0
"""The ways in which initiators differ: private data, read depth, receives, invalidation."""

from dataclasses import replace

import pytest

from initiator import profile, scsi
from initiator.agent import ClosedError
from initiator.profile import FREEBSD, LIBISCSI, LINUX, NO_PRIVATE_DATA
from workloads import KIB

from .harness import CHAP, case, fresh

INVALIDATING = replace(LINUX, private_data=bytes([profile.NO_ZERO_BASED_ADDRESSES, 0, 0, 0]))


def test_each_initiator_moves_verified_data(wire, disk):
    """Sixteen large writes at once are more than libiscsi's read depth of 4."""
    wire.require_chap()
    for manner in LINUX, LIBISCSI, FREEBSD, NO_PRIVATE_DATA:
        with case(manner):
            session = wire.connect(manner).login(CHAP)
            sizes = [512, 8 * KIB, 8 * KIB + 512, 300 * KIB, *[64 * KIB] * 16]
            extents = [(index * 1024, fresh(size)) for index, size in enumerate(sizes)]
            commands = [session.block_write(*extent) for extent in extents]
            for command in [session.start(command) for command in commands]:
                session.finish(command)
            assert all(session.reads_back(*extent) for extent in extents)
            session.logout()


def test_accept_declines_zero_based_addresses_and_states_invalidation(wire):
    for asked in 0x00, 0x40, 0x80, 0xC0:
        session = wire.connect(replace(LINUX, private_data=bytes([asked, 0, 0, 0]))).login()
        flags = session.connection.private_data[0]
        assert flags & profile.NO_ZERO_BASED_ADDRESSES
        assert flags & profile.NO_REMOTE_INVALIDATION or not asked & profile.NO_REMOTE_INVALIDATION


@pytest.mark.fabrics("rxe")
def test_response_invalidates_the_key_of_its_command(wire, disk):
    """siw has no memory windows, and does not tell a process which key was invalidated."""
    session = wire.login(replace(INVALIDATING, uses_memory_windows=True))
    write = session.start(session.block_write(0, fresh(64 * KIB)))
    assert session.finish(write).invalidated_key == write.write_stag.key
    read = session.start(session.block_read(0, 64 * KIB))
    assert session.finish(read).invalidated_key == read.read_stag.key
    assert read.region.holds(write.payload)
    assert not session.run(session.block_write(0, fresh(512))).invalidated_key
    assert not session.run(session.command(scsi.TEST_UNIT_READY)).invalidated_key


@pytest.mark.fabrics("siw")
def test_key_is_dead_after_the_response(wire, disk):
    session = wire.login(INVALIDATING)
    read = session.start(session.block_read(0, 512))
    session.finish(read)
    with pytest.raises(ClosedError):
        session.run(session.reading(scsi.read(0, 1), read.region))


def test_initiator_that_allows_no_rdma_read_is_closed_when_one_is_needed(wire, disk):
    session = wire.login(replace(LINUX, read_depth=0))
    session.write(0, fresh(8 * KIB))
    with pytest.raises(ClosedError):
        session.write(0, fresh(64 * KIB))
    assert len(wire.complaints(session)) == 1
