# SPDX-License-Identifier: GPL-2.0
"""T10 protection information on the wire: 8 bytes after each block."""

import pytest

from initiator import scsi
from initiator.scsi import BLOCK, PI_SIZE
from workloads import KIB

from .harness import case, fresh

CHECK_ALL = 1
LBA = 1000


@pytest.fixture
def protected_disk(target, backstores):
    target.add_lun(backstores.ramdisk(mib=8, pi_prot_type=1))


@pytest.fixture
def session(wire, target, protected_disk):
    target.set_attribs(t10_pi=1)
    return wire.login()


def protected_write(session, wire_data, lun=0, block_size=BLOCK):
    cdb = scsi.write(LBA, len(wire_data) // (block_size + PI_SIZE), CHECK_ALL)
    return session.run(session.writing(cdb, wire_data, lun))


def protected_read(session, blocks, lun=0, block_size=BLOCK):
    cdb = scsi.read(LBA, blocks, CHECK_ALL)
    command = session.start(session.reading(cdb, blocks * (block_size + PI_SIZE), lun))
    session.finish(command)
    return command.region.load()


def says_protect(session):
    command = session.start(session.reading(scsi.inquiry(36), 36))
    session.finish(command)
    return bool(command.region.load()[5] & 1)


def test_good_protection_passes_both_ways(session, target, backstores):
    assert says_protect(session)
    large = backstores.ramdisk(mib=8, block_size=4096, pi_prot_type=1)
    file = backstores.fileio(mib=1, pi_prot_type=1, pi_prot_format=1)
    for lun, size in (0, BLOCK), (target.add_lun(large), 4096), (target.add_lun(file), BLOCK):
        session.clear_unit_attentions(lun)
        for blocks in 1, 9, 68 * KIB // size:
            with case((lun, blocks)):
                wire_data = scsi.protected(bytes(fresh(blocks * size)), LBA, size)
                response = protected_write(session, wire_data, lun, size)
                assert response.good
                assert not response.residual
                assert protected_read(session, blocks, lun, size) == wire_data


def test_commands_without_protect_bits_carry_plain_data(session):
    data = bytes(fresh(20 * BLOCK))
    session.write(LBA, data)
    assert protected_read(session, 20) == scsi.protected(data, LBA)

    data = bytes(fresh(20 * BLOCK))
    assert protected_write(session, scsi.protected(data, LBA)).good
    assert session.reads_back(LBA, data)


def test_bad_protection_gives_its_sense_and_writes_nothing(wire, session):
    good = scsi.protected(bytes(fresh(20 * BLOCK)), LBA)
    assert protected_write(session, good).good
    last_tuple = len(good) - PI_SIZE
    for offset, sense in (
        (0, scsi.GUARD_CHECK_FAILED),
        (last_tuple, scsi.GUARD_CHECK_FAILED),
        (BLOCK + 7, scsi.REFERENCE_TAG_CHECK_FAILED),
        (last_tuple + 7, scsi.REFERENCE_TAG_CHECK_FAILED),
    ):
        with case(offset):
            bad = bytearray(scsi.protected(bytes(fresh(20 * BLOCK)), LBA))
            bad[offset] ^= 1
            assert protected_write(session, bytes(bad)).sense == sense
            assert protected_read(session, 20) == good
    wire.assert_at_rest()


def test_fabric_protects_a_backend_that_has_no_protection(wire, target, disk):
    target.set_attribs(t10_pi=1, fabric_prot_type=1)
    session = wire.login()
    data = bytes(fresh(20 * BLOCK))
    assert protected_write(session, scsi.protected(data, LBA)).good
    assert protected_write(session, scsi.protected(data[::-1], 0)).sense == (
        scsi.REFERENCE_TAG_CHECK_FAILED
    )
    assert protected_read(session, 20) == scsi.protected(data, LBA)
    assert session.reads_back(LBA, data)
    wire.assert_serves(session)


def unchecked_write(session, length):
    """Of 64 blocks. With WRPROTECT 3 nothing is checked, so only the length can stop it."""
    return session.run(session.writing(scsi.write(LBA, 64, 3), fresh(length)))


def test_expected_length_must_cover_the_protection(session):
    data = bytes(fresh(64 * BLOCK))
    session.write(LBA, data)
    wire_data = scsi.protected(data, LBA)
    for length in BLOCK, len(data):
        with case(length):
            assert unchecked_write(session, length).status == scsi.CHECK_CONDITION
            read = session.reading(scsi.read(LBA, 64, CHECK_ALL), length)
            assert session.run(read).residual == length - len(wire_data)
            assert read.region.load() == wire_data[:length]


def test_session_without_protection_cannot_use_protect_bits(wire, protected_disk):
    session = wire.login()
    assert not says_protect(session)
    data = fresh(64 * BLOCK)
    session.write(LBA, data)
    for length in BLOCK, 16 * KIB, 64 * BLOCK, 64 * (BLOCK + PI_SIZE):
        with case(length):
            read = session.reading(scsi.read(LBA, 64, CHECK_ALL), length)
            assert session.run(read).status == scsi.CHECK_CONDITION
            assert read.region.load() == bytes(length)
            assert unchecked_write(session, length).status == scsi.CHECK_CONDITION
    assert session.reads_back(LBA, data)
