# SPDX-License-Identifier: GPL-2.0
"""SCSI data in every shape that the protocol allows."""

from dataclasses import replace

from initiator import pdu, scsi
from workloads import KIB, MIB, program

from .harness import case, fresh


def prefilled(session, cdb, length):
    """Run a read into a buffer that holds known bytes, and return the buffer before and after."""
    before = bytes(fresh(length))
    command = session.reading(cdb, length)
    command.region.store(before)
    return session.run(command), before, command.region.load()


def test_extended_cdb_with_immediate_data(wire, gate):
    session = wire.login()
    block = bytes(fresh(scsi.BLOCK))
    command = session.writing(scsi.write_same_32(8, 3), block)
    assert command.ahs
    assert command.data
    session.finish(session.start(command))
    assert session.reads_back(7, bytes(scsi.BLOCK) + 3 * block + bytes(scsi.BLOCK))


def test_data_out_of_any_size_at_any_offset(wire, target, disk):
    target.set_params(InitialR2T="No")
    session = wire.login()
    for length, immediate, size in (
        (64 * KIB, 0, 8192),
        (64 * KIB, 6144, 6144),
        (96 * KIB, 512, 5000),
        (16 * KIB, 3, 4093),
        (8 * KIB, 8191, 1),
        (512, 0, 37),
    ):
        with case((length, immediate, size)):
            command = session.block_write(0, fresh(length), immediate=immediate)
            session.finish(session.start(command, size))
            assert session.reads_back(0, command.payload)


def test_data_segments_may_be_padded(wire, target, disk):
    target.set_params(InitialR2T="No")
    session = wire.login()
    command = session.number(session.block_write(0, fresh(4 * KIB), immediate=1001))
    for part in command, *session.data_outs(command, 1002):
        session.send(replace(part, data=pdu.padded(part.data), claimed_data_length=len(part.data)))
    session.finish(command)
    assert session.reads_back(0, command.payload)


def test_data_outs_of_several_commands_may_interleave(wire, target, disk):
    target.set_params(InitialR2T="No")
    session = wire.login()
    commands = [session.send(session.block_write(n * 256, fresh(80 * KIB))) for n in range(3)]
    for turn in zip(*map(session.data_outs, commands), strict=True):
        for request in turn:
            session.send(request)
    for n, command in enumerate(commands):
        session.finish(command)
        assert session.reads_back(n * 256, command.payload)


def test_solicited_data_starts_at_any_offset(wire, disk):
    session = wire.login()
    for immediate in 1, 511, 4097, 8191:
        with case(immediate):
            command = session.block_write(0, fresh(40 * KIB), immediate=immediate)
            session.finish(session.start(command))
            assert session.reads_back(0, command.payload)


def test_commands_of_16_mib(wire, disk):
    session = wire.login()
    data = fresh(16 * MIB)
    session.write(1, data)
    assert session.reads_back(1, data)


def test_read_underflow_leaves_the_rest_of_the_buffer(wire, disk):
    session = wire.login()
    data = bytes(fresh(KIB))
    session.write(0, data)
    for cdb, expected in (scsi.read(0, 2), data), (scsi.read(0, 0), b""), (scsi.inquiry(0), b""):
        with case(cdb.hex()):
            response, before, after = prefilled(session, cdb, 4096)
            assert response.good
            assert response.residual == 4096 - len(expected)
            assert after == expected + before[len(expected) :]


def test_short_inquiry_data_leaves_the_rest_of_the_buffer(wire, disk):
    response, before, after = prefilled(wire.login(), scsi.inquiry(4096), 4096)
    length = after[4] + 5
    assert after[8:15] == b"LIO-ORG"
    assert response.good
    assert response.residual == 4096 - length
    assert after[length:] == before[length:]


def test_read_overflow_stops_at_the_expected_length(wire, disk):
    """Each buffer is registered to its exact length, so one byte more would end the session."""
    session = wire.login()
    data = bytes(fresh(64 * KIB))
    session.write(0, data)
    for expected in 200, 512, 20 * KIB:
        with case(expected):
            response, _, after = prefilled(session, scsi.read(0, 128), expected)
            assert response.good
            assert response.residual == expected - len(data)
            assert after == data[:expected]
    response = session.run(session.command(scsi.read(0, 1)))
    assert response.good
    assert response.residual == -scsi.BLOCK


def test_write_of_the_wrong_length_has_a_residual_and_writes_nothing(wire, target, disk):
    data = fresh(128 * KIB)
    for initial_r2t in "Yes", "No":
        target.set_params(InitialR2T=initial_r2t)
        session = wire.login()
        session.write(0, data)
        for blocks, length in (1, 1024), (2, 512), (16, 96 * KIB), (256, 96 * KIB):
            with case((initial_r2t, blocks, length)):
                response = session.run(session.writing(scsi.write(0, blocks), fresh(length)))
                assert response.status == scsi.CHECK_CONDITION
                assert response.residual == length - blocks * scsi.BLOCK
        assert session.reads_back(0, data)


def test_failures_carry_their_sense(wire, disk):
    session = wire.login()
    assert session.run(session.block_read(1 << 40, 512)).sense == scsi.LBA_OUT_OF_RANGE
    assert session.run(session.block_write(0, fresh(16 * KIB), lun=9)).sense == scsi.NO_SUCH_LUN
    assert session.run(session.command(b"\xc7")).sense == scsi.INVALID_OPCODE
    wire.assert_serves(session)


def test_read_carries_both_data_and_sense(guest, wire, target, backstores):
    record = 5000
    guest.run("modprobe target_core_user")
    tape = backstores.create("user", "dev_config=tape/,dev_size=1048576,nl_reply_supported=-1")
    size = "$(cat /sys/class/uio/uio0/maps/map0/size)"
    handler = guest.spawn(f"exec {program(guest, 'tape-handler')} /dev/uio0 {size} {record}")
    assert handler.readline() == "ready"
    target.add_lun(tape)

    response, before, after = prefilled(wire.login(), scsi.read(0, 16), 8192)
    assert after == bytes(n % 256 for n in range(record)) + before[record:]
    assert (response.status, response.residual) == (scsi.CHECK_CONDITION, 8192 - record)
    assert response.data[2:5] == b"\xf0\x00\x20"
