# SPDX-License-Identifier: GPL-2.0
"""NOP, Text and Logout, and PDUs that get no reply."""

from dataclasses import replace

from initiator import pdu, scsi
from initiator.link import SERIAL
from initiator.pdu import NO_TAG, Op
from initiator.profile import LINUX
from tools.lab import Target
from workloads import KIB

from .harness import case, fresh
from .states import PAST_THE_END

# More than a session of depth 4 has tags or receive buffers.
MANY = 160


def test_ping_data_is_echoed(wire):
    session = wire.login(replace(LINUX, receive_size=8192))
    for length in 0, 1, 127, 128, 4097, 8192:
        data = bytes(fresh(length))
        assert session.ping(data).data == data
    assert session.ask(replace(pdu.nop_out(b"in turn"), immediate=False)).data == b"in turn"

    session = wire.login(replace(LINUX, receive_size=512), InitiatorRecvDataSegmentLength=512)
    assert session.ping(data).data == data[:512]


def test_pings_and_data_outs_are_served_while_the_backend_blocks_its_caller(
    wire, target, freezer, bystander
):
    target.set_params(InitialR2T="No")
    session = wire.login()
    with freezer.frozen():
        writes = []
        for n in range(MANY // 4):
            writes.append(session.start(session.block_write(n * 128, fresh(64 * KIB))))
            session.ping()
        with bystander.working():
            assert not session.unclaimed
    for n, write in enumerate(writes):
        session.finish(write)
        assert session.reads_back(n * 128, write.payload)


def test_reserved_and_invalid_header_fields_are_ignored(wire):
    session = wire.login()
    ping = session.number(pdu.nop_out())
    junk = bytes([pdu.ISER_CONTROL | 0x03]) + b"\xff" * (pdu.ISER_HEADER.size - 1)
    session.connection.send(junk + bytes(ping)[len(junk) :])
    assert session.reply(ping).opcode == Op.NOP_IN


def test_text_in_a_normal_session(wire, target):
    response = wire.login().ask(pdu.text({"SendTargets": target.iqn}))
    assert response.keys == {"TargetName": target.iqn, "TargetAddress": f"{target.portal},1"}


def test_long_text_response_comes_in_parts(wire, target, fabric):
    names = [f"iqn.2027-01.test.lab:{letter * 180}" for letter in "abcd"]
    for name in names:
        Target(fabric, name).up()
    session = wire.login(discovery=True, MaxRecvDataSegmentLength=512)
    session.data_limit = 512
    for _ in range(MANY // 2):
        parts = [session.ask(pdu.text({"SendTargets": "All"}))]
        while not parts[-1].flags & pdu.FINAL:
            parts.append(session.ask(pdu.text({}, continues=parts[-1])))
        pairs = b"".join(part.data for part in parts).decode().split("\0")
        found = [pair.split("=")[1] for pair in pairs if pair.startswith("TargetName=")]
        assert len(parts) > 1
        assert found == [target.iqn, *names]
    wire.assert_at_rest()

    # One that the initiator does not follow up is freed at logout.
    assert not session.ask(pdu.text({"SendTargets": "All"})).flags & pdu.FINAL
    session.logout()


def test_logout_is_answered_and_all_is_freed(wire, disk):
    for reason in 0, 1:
        for immediate in True, False:
            with case((reason, immediate)):
                session = wire.login()
                response = session.ask(replace(pdu.logout(reason), immediate=immediate))
                assert (response.opcode, response.code) == (Op.LOGOUT_RESPONSE, 0)
    wire.wait_for_connections(0)


def test_logout_that_cannot_be_served_leaves_the_session(wire, gate):
    cid_not_found, recovery_not_supported = 1, 2
    wire.add_acl(depth=4)
    session = wire.login()
    assert session.ask(pdu.logout(1, cid=7)).code == cid_not_found
    assert session.ask(pdu.logout(2, cid=7)).code == recovery_not_supported
    wire.assert_whole(session, gate, 4)


def nop_out_that_wants_no_reply(session):
    session.send(pdu.nop_out(itt=NO_TAG))


def command_that_is_out_of_date(session):
    session.send(replace(session.command(scsi.TEST_UNIT_READY), cmdsn=(session.cmdsn - 1) % SERIAL))


def data_outs_of_a_failed_write(session):
    command = session.block_write(PAST_THE_END, fresh(KIB), immediate=512)
    assert session.run(command).sense == scsi.LBA_OUT_OF_RANGE


def test_nothing_is_missing_after_pdus_that_get_no_reply(wire, target, gate):
    target.set_params(InitialR2T="No")
    wire.add_acl(depth=4)
    session = wire.login()
    for send in (
        nop_out_that_wants_no_reply,
        command_that_is_out_of_date,
        data_outs_of_a_failed_write,
    ):
        with case(send):
            for count in range(MANY):
                send(session)
                if count % 4 == 0:
                    session.ping()
            wire.assert_whole(session, gate, 4)
