# SPDX-License-Identifier: GPL-2.0
"""Bad input gets a Reject or a close, and one line in the log. Other sessions work on.

No test has more than 9 cases, so that all their lines fit within the log's rate limit.
"""

from dataclasses import replace

import pytest

from initiator import pdu, scsi
from initiator.agent import REMOTE_WRITE, ClosedError
from initiator.pdu import HEADERS_SIZE, Op, RejectReason, Request, Stag, Tmf
from initiator.profile import LINUX
from workloads import KIB, MIB

from . import states
from .harness import case, fresh

DEPTH = 4


@pytest.fixture
def judge(wire, target, gate, bystander):
    """Runs each offence in a new session, and checks how the target takes it."""
    target.set_params(InitialR2T="No", MaxXmitDataSegmentLength=8192)
    wire.add_acl(depth=DEPTH, dataout_timeout=60)

    def run(verdict, *offences, start=wire.login):
        for offence in offences:
            with case(offence):
                session = start()
                with bystander.working():
                    verdict(session, offence(session))
                assert len(wire.complaints(session)) == 1
                session.connection.destroy()
        wire.wait_for_connections(1)
        assert wire.login().reads_back(0, bytes(128 * KIB)), "an offence reached the disk"

    return run


def closed(session, request):
    session.connection.wait_closed()
    assert not any(response.good for response in session.unclaimed)


def rejected_or_closed(session, request):
    try:
        assert session.reply(request).opcode == Op.REJECT
    except ClosedError:
        closed(session, request)


def rejected(session, request):
    reject = session.reply(request)
    assert reject.opcode == Op.REJECT
    assert reject.code in (RejectReason.PROTOCOL_ERROR, RejectReason.NOT_SUPPORTED)
    assert reject.data == bytes(request)[pdu.ISER_HEADER.size : HEADERS_SIZE]
    session.ping()


def named(name, offence):
    offence.__name__ = name
    return offence


def raw(name, message):
    return named(name, lambda session: session.connection.send(message))


def altered(make, **changes):
    """The offence of sending a proper request with some fields changed."""
    name = f"{make.__name__} with {str(changes)[:80]}"
    return named(name, lambda session: session.send(replace(make(session), **changes)))


def ping(session):
    return pdu.nop_out()


def read(session):
    return session.block_read(0, 4 * KIB)


def small_write(session):
    return session.block_write(0, fresh(4 * KIB))


def solicited_write(session):
    command = session.block_write(0, fresh(128 * KIB))
    command.flags |= pdu.FINAL
    command.write_stag = Stag(command.region.key, command.region.address + len(command.data))
    return command


def test_bad_iser_header(judge):
    judge(
        closed,
        raw("empty", b""),
        raw("part of the iSER header", b"\x10" + bytes(11)),
        raw("the iSER header alone", b"\x10" + bytes(27)),
        raw("part of the iSCSI header", bytes(pdu.nop_out())[:-1]),
        altered(small_write, iser_opcode=0x00),
        altered(small_write, iser_opcode=pdu.ISER_HELLO_REPLY),
        altered(small_write, iser_opcode=0xF0),
    )


def test_lengths_that_disagree(judge):
    judge(
        closed,
        altered(small_write, data=b"", claimed_data_length=4 * KIB),
        altered(small_write, data=bytes(KIB), claimed_data_length=4 * KIB),
        altered(small_write, claimed_data_length=KIB),
        altered(small_write, claimed_data_length=2**24 - 1),
        altered(read, claimed_ahs_length=1020),
        altered(ping, claimed_data_length=64),
    )


def test_oversized_pdus(judge):
    judge(
        rejected_or_closed,
        altered(solicited_write, data=b"x" * (8192 + 4)),
        altered(solicited_write, data=b"x" * 64 * KIB),
        altered(ping, data=bytes(8192 + 4)),
        altered(small_write, word_20=KIB),
    )


def test_commands_that_contradict_themselves(judge):
    judge(
        rejected_or_closed,
        altered(read, data=bytes(512)),
        altered(read, flags=pdu.READS),
        altered(read, flags=pdu.FINAL),
        altered(small_write, flags=pdu.WRITES),
        altered(small_write, immediate=True),
        altered(solicited_write, flags=pdu.FINAL | pdu.READS | pdu.WRITES),
        altered(small_write, ahs=b"\xff\xff\x01\x00"),
        altered(small_write, ahs=b"\x00\x01\x3f\x00"),
    )


def test_missing_and_wrong_stags(judge):
    def read_past_its_buffer(session):
        return session.send(replace(session.reading(scsi.read(0, 64), 512), word_20=32 * KIB))

    def write_from_a_buffer_that_may_not_be_read(session):
        region = session.buffer(128 * KIB, REMOTE_WRITE)
        stag = Stag(region.key, region.address)
        return session.send(replace(solicited_write(session), write_stag=stag))

    # The adapter may have sent GOOD status before it learns that the data was refused.
    judge(
        lambda session, request: session.connection.wait_closed(),
        altered(read, read_stag=None),
        altered(solicited_write, write_stag=None),
        altered(read, read_stag=Stag(0x7FFFFF01, 0x1000)),
        altered(solicited_write, write_stag=Stag(0x7FFFFF01, 0x1000)),
        read_past_its_buffer,
        write_from_a_buffer_that_may_not_be_read,
    )


def stray_data_out(name, offset, length, *, final=False, total=32 * KIB):
    """The first Data-Out of a write that came with 8 KiB of immediate data."""

    def offence(session):
        task = session.send(session.block_write(0, fresh(total)))
        return session.send(pdu.data_out(task, offset, b"x" * length, datasn=0, final=final))

    return named(name, offence)


def test_data_out_in_the_wrong_place(judge):
    def past_the_first_burst(session):
        task = session.send(session.block_write(0, fresh(128 * KIB)))
        for request in session.data_outs(task):
            session.send(replace(request, flags=0))
        return session.send(pdu.data_out(task, 64 * KIB, b"x" * KIB, datasn=7, final=True))

    judge(
        closed,
        stray_data_out("a gap", 16 * KIB, 8 * KIB),
        stray_data_out("an overlap", 4 * KIB, 8 * KIB),
        stray_data_out("an offset that wraps", 2**32 - 4 * KIB, 8 * KIB),
        stray_data_out("past the end", 8 * KIB, 8 * KIB, final=True, total=12 * KIB),
        past_the_first_burst,
    )


def test_data_out_for_a_command_that_expects_none(wire, gate, bystander):
    """It may be dropped, like that of a finished task, but it must not change any data."""
    for state in states.read_at_backend, states.write_at_backend:
        with case(state):
            session = wire.login()
            with bystander.working(), gate.shut():
                task = state(session).task
                session.send(pdu.data_out(task, 0, b"x" * 512, datasn=0, final=True))
                session.survives()
            session.connection.destroy()
            wire.wait_for_connections(1)
    assert not wire.login().reads_back(0, b"x" * 512)


def test_opcodes_that_have_no_place(judge):
    def login_again(session):
        return session.send(replace(next(session.login_requests()), itt=None))

    def opcode(number):
        return altered(ping, opcode=number)

    def snack(session):
        return session.send(Request(Op.SNACK, word_20=pdu.NO_TAG, cmdsn=0))

    judge(rejected, snack, login_again, opcode(0x07), opcode(0x1C), opcode(Op.NOP_IN), opcode(0x3F))


def test_bad_control_pdus(judge):
    def text(session):
        return pdu.text({"SendTargets": ""})

    def reset(session):
        return pdu.tmf(Tmf.LUN_RESET)

    judge(
        rejected_or_closed,
        altered(ping, opcode=Op.DATA_OUT, data=bytes(512)),
        altered(text, data=b"NoSuchKey"),
        altered(text, data=b"", word_20=0x1234),
        altered(text, flags=pdu.CONTINUE),
        altered(reset, flags=pdu.FINAL | 0x7F),
        altered(ping, itt=pdu.NO_TAG, immediate=False),
        altered(ping, itt=pdu.NO_TAG, word_20=0x1234),
    )


def test_discovery_session_admits_no_scsi(wire, judge):
    def command(session):
        return session.reading(scsi.inquiry(36), 36)

    judge(
        rejected_or_closed,
        altered(command),
        altered(command, opcode=Op.DATA_OUT),
        altered(command, opcode=Op.TMF, flags=pdu.FINAL | Tmf.LUN_RESET),
        start=lambda: wire.login(discovery=True),
    )


def test_bad_login_pdus(wire, judge):
    def login(**changes):
        def offence(session):
            return session.send_login(replace(next(session.login_requests()), **changes))

        return named(str(changes)[:80], offence)

    def refused(session, request):
        session.connection.wait_closed()
        assert all(response.login_status for response in session.received)

    judge(
        refused,
        login(opcode=Op.COMMAND),
        login(iser_opcode=pdu.ISER_HELLO),
        login(claimed_data_length=8000),
        login(claimed_ahs_length=1020),
        login(data=b"InitiatorName=" + b"x" * 16 * KIB + b"\0"),
        login(data=b"InitiatorName"),
        login(flags=pdu.FINAL | pdu.CONTINUE | 0x07),
        login(flags=pdu.FINAL | 0x0F),
        start=wire.connect,
    )


def test_login_requests_that_do_not_wait_for_their_answers(wire, disk, bystander):
    """They may be served in turn, or end the connection."""
    session = wire.connect()
    keys = {**session.identity, "AuthMethod": "CHAP"}
    with bystander.working():
        for _ in range(8):
            session.send_login(session.login_request(keys, pdu.Stage.SECURITY))
        wire.agent.wait(lambda: len(session.received) == 8 or session.connection.closed, "answers")
    assert all(response.opcode == Op.LOGIN_RESPONSE for response in session.received)
    session.connection.destroy()
    wire.wait_for_connections(1)
    wire.assert_serves(wire.login())


def test_text_from_the_peer_stays_text_in_the_log(wire):
    session = wire.login(name="iqn.2027-01.test.lab:\x1b[2J\nforged")
    session.connection.send(b"\xf0")
    session.connection.wait_closed()
    (line,) = wire.complaints(session)
    assert line.isprintable()
    assert line.count("iqn.2027-01.test.lab") == line.count("forged")


def test_log_is_rate_limited(wire):
    session = wire.login()
    for _ in range(200):
        assert session.ask(replace(pdu.nop_out(), opcode=0x1C)).opcode == Op.REJECT
    assert len(wire.guest.dmesg().splitlines()) < 50
    assert wire.complaints(session)
    wire.assert_at_rest()


def test_rejects_stay_within_the_initiators_limit_on_unexpected_pdus(wire):
    """A Reject is outstanding until ExpStatSN has passed it."""
    session = wire.login(MaxOutstandingUnexpectedPDUs=2)
    unknown = [session.number(replace(pdu.nop_out(), opcode=0x1C)) for _ in range(6)]
    last = session.number(pdu.nop_out())
    for request in *unknown, last:
        session.send(request)
    assert session.reply(last).opcode == Op.NOP_IN
    assert [response.opcode for response in session.unclaimed] in ([Op.REJECT], [Op.REJECT] * 2)
    assert session.ask(replace(pdu.nop_out(), opcode=0x1C)).opcode == Op.REJECT


def test_commands_outside_the_window_are_not_run(wire, gate, bystander):
    wire.add_acl(depth=DEPTH)
    for distance in -1, -1000, DEPTH, 2**31 - 1:
        for immediate in 0, 512:
            with case((distance, immediate)), bystander.working():
                session = wire.login()
                command = session.block_write(0, b"x" * 512, immediate=immediate)
                command.cmdsn = (session.cmdsn + distance) % 2**32
                session.send(command)
                if session.survives():
                    assert not session.unclaimed
                    assert session.window == DEPTH
                    wire.assert_at_rest()
                session.connection.destroy()
    assert wire.login().reads_back(0, bytes(512))


def test_peer_that_ignores_the_window(wire, gate, bystander):
    wire.add_acl(depth=DEPTH)
    session = wire.login()
    commands = [session.block_write(lba, b"x" * 512) for lba in range(200)]
    with gate.shut(), bystander.working():
        for command in commands:
            session.send(command)
        session.survives()
    assert wire.complaints(session)
    session.connection.destroy()
    wire.wait_for_connections(1)
    assert wire.login().reads_back(DEPTH, bytes((200 - DEPTH) * 512))


def test_more_task_management_than_there_are_tags(wire, gate, bystander):
    wire.add_acl(depth=DEPTH)
    session = wire.login()
    resets = [pdu.tmf(Tmf.LUN_RESET) for _ in range(100)]
    with gate.shut(), bystander.working():
        states.read_at_backend(session)
        # Until it has started, a reset would end it at once.
        wire.idle(0.5)
        for reset in resets:
            session.send(reset)
            session.ping()
    assert {(reply.opcode, reply.code) for reply in map(session.reply, resets)} == {
        (Op.TMF_RESPONSE, pdu.TmfResult.COMPLETE),
        (Op.REJECT, RejectReason.TOO_MANY_IMMEDIATE),
    }
    assert wire.complaints(session)
    wire.assert_whole(session, gate, DEPTH)


def test_peer_that_stops_receiving(wire, disk, bystander):
    session = wire.login(replace(LINUX, receives=2, reposts=False, rnr_retry=1))
    reads = [read(session) for _ in range(16)]
    with bystander.working():
        for command in reads:
            session.send(command)
        session.connection.wait_closed()
    wire.wait_for_connections(1)


def test_the_limit_on_a_commands_length(wire, disk, bystander):
    """LIO would allocate the whole expected length, even where the CDB asks for 24 bytes."""
    for length in 32 * MIB + 512, 1024 * MIB, 2**32 - 512:
        with case(length), bystander.working():
            session = wire.login()
            command = session.writing(scsi.persistent_reserve_out(0), bytes(16 * KIB))
            assert session.run(replace(command, word_20=length)).sense == scsi.INVALID_FIELD_IN_CDB
            (line,) = wire.complaints(session)
            assert line.endswith(f"a command of {length} bytes: the limit is {32 * MIB}")
            wire.assert_serves(session)

    data = fresh(32 * MIB)
    session.write(0, data)
    assert session.reads_back(0, data)
