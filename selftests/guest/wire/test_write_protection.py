# SPDX-License-Identifier: GPL-2.0
"""A command whose flags, length and CDB disagree changes nothing, and gets sense."""

import itertools
import random
from dataclasses import replace

import pytest

from initiator import pdu, scsi
from initiator.pdu import Op, Tmf, TmfResult
from workloads import KIB, MIB

from .harness import OTHER_NAME, case, fresh

SIZE = 64 * KIB
THIN = {"emulate_tpu": 1, "emulate_tpws": 1}
REGISTER, RESERVE, WRITE_EXCLUSIVE = 0, 1, 1


def flagged(session, cdb, direction, length):
    if not length:
        return replace(session.command(cdb), flags=pdu.FINAL | pdu.SIMPLE | direction)
    if direction == pdu.READS:
        return session.reading(cdb, length)
    return session.writing(cdb, bytes(length))


def protect(wire, owner):
    acl = wire.add_acl()
    wire.guest.run(f"echo 1 >{acl}/lun_0/write_protect")


def reserve(wire, owner):
    for action, keys in (REGISTER, (0, 1)), (RESERVE, (1, 0)):
        cdb = scsi.persistent_reserve_out(action, WRITE_EXCLUSIVE * action)
        owner.finish(owner.start(owner.writing(cdb, scsi.reservation_keys(*keys))))


def thin_disk(backstores):
    return backstores.iblock(backstores.null_blk(memory_backed=1, discard=1), **THIN)


def protected_ramdisk(backstores):
    return backstores.ramdisk(pi_prot_type=1)


def fileio(backstores):
    return backstores.fileio(**THIN)


def protected_fileio(backstores):
    return backstores.fileio(mib=1, pi_prot_type=1, pi_prot_format=1)


def ramdisk(backstores):
    return backstores.ramdisk()


def tcmu(backstores):
    return backstores.tcmu()


def pscsi(backstores):
    return backstores.pscsi()


EMULATED = thin_disk, ramdisk, protected_ramdisk, fileio, protected_fileio, tcmu
# With pscsi, reservations are the device's own business.
GUARDED = [*itertools.product(EMULATED, (protect, reserve)), (pscsi, protect)]


@pytest.mark.fabrics("rxe")
@pytest.mark.parametrize(("make", "guard"), GUARDED)
def test_no_opcode_changes_a_guarded_lun(request, wire, target, backstores, make, guard):
    target.add_lun(make(backstores))
    owner, data = wire.ready(name=OTHER_NAME), fresh(SIZE)
    owner.write(0, data)
    guard(wire, owner)
    session, dice = wire.ready(), random.Random(request.config.getoption("seed"))

    def cdb_for(opcode):
        """One or eight blocks at block 0, wherever a CDB of that size keeps its count."""
        cdb = bytearray([opcode, dice.choice([0, 0, 0x08, 0x20])] + [0] * 14)
        cdb[{0: 4, 4: 13, 5: 9}.get(opcode >> 5, 8)] = dice.choice([1, 8])
        return scsi.write_same_32(0, 8) if opcode == 0x7F else bytes(cdb)

    writers = [0x0A, 0x2A, 0x2E, 0x41, 0x42, 0x7F, 0x83, 0x89, 0x8A, 0x8E, 0x93, 0xAA, 0x28, 0x88]
    shapes = [(way, size) for way in (pdu.READS, pdu.WRITES) for size in (0, 512, 4 * KIB)]
    cases = [(opcode, *shape) for opcode in writers for shape in shapes]
    rounds = max(request.config.getoption("pdus") // 600, 1)
    cases += [(opcode, *dice.choice(shapes)) for opcode in [*range(256)] * rounds]
    for start in range(0, len(cases), 32):
        commands = [flagged(session, cdb_for(op), *shape) for op, *shape in cases[start:][:32]]
        for command in commands:
            session.start(command)
        for command in commands:
            assert session.reply(command).opcode == Op.SCSI_RESPONSE
    # With it goes any reservation that it has made.
    session.logout()
    wire.wait_for_connections(1)
    owner.clear_unit_attentions()
    assert owner.reads_back(0, data)


@pytest.mark.parametrize("make", [thin_disk, pscsi])
def test_flags_that_contradict_the_opcode_get_sense(wire, target, backstores, make):
    target.add_lun(make(backstores))
    session, data = wire.ready(), fresh(SIZE)
    session.write(0, data)
    for cdb, direction in (scsi.write_same(0, 8), pdu.READS), (scsi.read(0, 1), pdu.WRITES):
        with case(cdb):
            assert session.run(flagged(session, cdb, direction, scsi.BLOCK)).sense
    assert session.reads_back(0, data)


def test_protected_command_with_too_short_a_length_is_refused(wire, target, backstores):
    target.add_lun(protected_ramdisk(backstores))
    session = wire.ready()
    for cdb, direction in (scsi.write(0, 1), pdu.WRITES), (scsi.read(0, 1), pdu.READS):
        with case(cdb):
            assert session.run(flagged(session, cdb, direction, 0)).sense
    wire.assert_serves(session)


def compare_zeroes_and_write(session):
    return session.writing(scsi.compare_and_write(0), bytes(scsi.BLOCK) + b"x" * scsi.BLOCK)


def test_compare_and_write_that_is_aborted_during_its_read_writes_nothing(wire, gate):
    session = wire.login()
    with gate.shut() as reached:
        task = session.start(compare_zeroes_and_write(session))
        reached(1)
        wire.idle(0.3)
        abort = session.send(pdu.tmf(Tmf.ABORT_TASK, task=task))
        session.ping()
    assert session.reply(abort).code == TmfResult.COMPLETE
    assert session.reads_back(0, bytes(scsi.BLOCK))
    session.finish(session.start(compare_zeroes_and_write(session)))


def test_compare_and_write_whose_read_fails_gets_sense(wire, target, backstores):
    wire.guest.run("modprobe dm_mod; dmsetup create broken --table '0 65536 error'")
    target.add_lun(backstores.iblock("/dev/mapper/broken"))
    session = wire.login()
    for _ in range(2):
        assert session.run(compare_zeroes_and_write(session)).sense


def test_block_limits_promise_what_is_served(wire, disk):
    session = wire.login()
    inquiry = session.reading(scsi.inquiry(16, page=0xB0), 16)
    assert session.run(inquiry).good
    page = inquiry.region.load()
    assert int.from_bytes(page[8:12]) * scsi.BLOCK == 32 * MIB
    assert int.from_bytes(page[12:16]) * scsi.BLOCK <= 32 * MIB


@pytest.mark.fabrics("rxe")
def test_a_long_mode_sense_of_a_write_protected_pscsi_lun(wire, target, backstores):
    target.add_lun(pscsi(backstores))
    protect(wire, None)
    session, length, write_protected = wire.ready(), 16 * KIB, 0x80
    command = session.reading(bytes([0x5A, 0, 0x3F, 0, 0, 0, 0, *length.to_bytes(2), 0]), length)
    response = session.run(command)
    assert response.good
    assert response.residual >= length - 4 * KIB
    assert command.region.load()[3] & write_protected
