# SPDX-License-Identifier: GPL-2.0
"""Login keys, and refusals."""

from dataclasses import replace

import pytest

from initiator import pdu, scsi
from initiator.pdu import ISER_HEADER, Op, Response, Stage
from initiator.profile import LINUX
from workloads import KIB

from .harness import CHAP, OTHER_NAME, case, fresh, refusal

INITIATOR_ERROR = 0x02
AUTHENTICATION_FAILED = 0x0201
NOT_AUTHORIZED = 0x0202
UNSUPPORTED_VERSION = 0x0205
MISSING_PARAMETER = 0x0207
CANNOT_INCLUDE_IN_SESSION = 0x0208
NO_SUCH_SESSION = 0x020A
UNAVAILABLE = 0x0301

DECLARATIONS = {
    "iSERHelloRequired": "No",
    "MaxOutstandingUnexpectedPDUs": 16,
    "MaxAHSLength": 256,
    "TaggedBufferForSolicitedDataOnly": "Yes",
}


def test_iser_keys_are_understood(wire, disk):
    session = wire.login(**DECLARATIONS)
    assert "NotUnderstood" not in session.agreed.values()
    assert session.agreed["RDMAExtensions"] == "Yes"
    assert int(session.agreed["MaxOutstandingUnexpectedPDUs"]) >= 2
    assert int(session.agreed["MaxAHSLength"]) >= 2
    wire.assert_serves(session)

    # open-iscsi fails the login on a key that it does not know.
    assert not DECLARATIONS.keys() & wire.login().agreed.keys()
    assert wire.login(**{"X-test.lab.Key": 1}).agreed["X-test.lab.Key"] == "NotUnderstood"


def test_write_address_follows_the_declaration(wire, target, disk):
    for initial_r2t in "Yes", "No":
        target.set_params(InitialR2T=initial_r2t)
        for declared in None, "Yes", "No":
            with case((initial_r2t, declared)):
                wire.assert_serves(wire.login(TaggedBufferForSolicitedDataOnly=declared))


def test_target_takes_as_much_as_it_declares(wire, gate):
    wire.add_acl(depth=4)
    session = wire.login(**DECLARATIONS)
    with gate.shut():
        reads = [session.start(session.block_read(0, 512)) for _ in range(4)]
        pings = [pdu.nop_out() for _ in range(int(session.agreed["MaxOutstandingUnexpectedPDUs"]))]
        for ping in [session.send(ping) for ping in pings]:
            assert session.reply(ping).opcode == Op.NOP_IN
    for read in reads:
        session.finish(read)

    # The longest AHS, together with the longest data segment.
    data = fresh(session.segment_length)
    cdb = scsi.write(0, len(data) // scsi.BLOCK) + bytes(int(session.agreed["MaxAHSLength"]) - 4)
    session.finish(session.start(session.writing(cdb, data)))
    assert session.reads_back(0, data)


def test_digests_recovery_and_connections_settle_on_what_is_served(wire, target, disk):
    target.set_params(MaxConnections=4, ErrorRecoveryLevel=2)
    target.set_attribs(default_erl=2)
    digests = {"HeaderDigest": "CRC32C,None", "DataDigest": "CRC32C,None"}
    session = wire.login(ErrorRecoveryLevel=2, MaxConnections=4, **digests)
    served = {
        "HeaderDigest": "None",
        "DataDigest": "None",
        "ErrorRecoveryLevel": "0",
        "MaxConnections": "1",
    }
    assert {key: session.agreed[key] for key in served} == served
    wire.assert_serves(session)
    assert wire.login(discovery=True, **digests).agreed["HeaderDigest"] == "None"


def test_digests_and_markers_stay_off_for_an_initiator_that_insists(wire):
    for key, value in ("HeaderDigest", "CRC32C"), ("DataDigest", "CRC32C"), ("OFMarker", "Yes"):
        session = wire.connect(**{key: value})
        response = session.reply(session.send_login(next(session.login_requests())))
        assert response.login_status >> 8 in (0, INITIATOR_ERROR)
        assert response.keys.get(key) != value


def test_segment_length_is_the_smaller_of_offer_and_limit(wire, target, disk):
    target.set_params(MaxXmitDataSegmentLength=32 * KIB)
    for offer, agreed in (None, 8192), (512, 512), (20000, 20000), (2**24 - 1, 32 * KIB):
        with case(offer):
            session = wire.login(TargetRecvDataSegmentLength=offer)
            assert session.segment_length == agreed
            wire.assert_serves(session)


def test_max_recv_data_segment_length_is_ignored(wire, disk):
    session = wire.login(replace(LINUX, receive_size=4096), MaxRecvDataSegmentLength=512)
    data = bytes(fresh(4096))
    assert session.ping(data).data == data
    wire.assert_serves(session)


def test_every_refusal_is_a_login_response(wire, target, disk):
    def changed(**identity):
        session = wire.connect()
        session.identity |= identity
        return session

    assert refusal(changed(TargetName="iqn.2027-01.test.lab:absent")) == UNAVAILABLE
    assert refusal(changed(TargetName=None)) == MISSING_PARAMETER
    assert refusal(changed(InitiatorName=None)) == MISSING_PARAMETER

    session = wire.connect()
    session.tsih = 999
    assert refusal(session) in (CANNOT_INCLUDE_IN_SESSION, NO_SUCH_SESSION)

    session = wire.connect()
    request = replace(next(session.login_requests()), bytes_2_3=b"\x07\x07")
    assert session.reply(session.send_login(request)).login_status == UNSUPPORTED_VERSION

    wire.require_chap()
    target.set_attribs(generate_node_acls=0)
    assert refusal(wire.connect(name=OTHER_NAME)) == NOT_AUTHORIZED
    assert refusal(wire.connect()) == AUTHENTICATION_FAILED
    assert refusal(wire.connect(), (CHAP[0], "not-the-right-secret")) == AUTHENTICATION_FAILED

    target.set_enabled(False)
    assert refusal(wire.connect(), CHAP) == UNAVAILABLE
    target.set_enabled(True)
    wire.assert_serves(wire.connect().login(CHAP))


def test_normal_login_without_rdma_extensions_is_refused(wire):
    for offer in "No", None:
        with case(offer):
            session = wire.connect(RDMAExtensions=offer)
            assert refusal(session) >> 8 == INITIATOR_ERROR
            (line,) = wire.complaints(session)
            assert "RDMAExtensions" in line


@pytest.mark.fabrics("rxe")
def test_answer_above_the_offer_is_refused_and_leaves_no_session(guest, wire, target):
    session = wire.connect(ErrorRecoveryLevel=None)
    session.login_reply(session.send_login(next(session.login_requests())))
    answer = session.login_request({"ErrorRecoveryLevel": 2}, Stage.OPERATIONAL, Stage.FULL_FEATURE)
    assert session.reply(session.send_login(answer)).login_status >> 8 == INITIATOR_ERROR
    sessions = f"{target.tpg}/../fabric_statistics/iscsi_instance/sessions"
    guest.wait_until(f"grep -qx 0 {sessions}", 10)


def login_over_tcp(wire, session):
    """Send a session's Login Request by TCP instead, and leave the socket open."""
    request = session.number(next(session.login_requests()))
    socket = wire.guest.spawn("busybox nc {} {}".format(*wire.address))
    socket.write(pdu.padded(bytes(request)[ISER_HEADER.size :]))
    header = socket.read(pdu.BHS_SIZE)
    text = socket.read(int.from_bytes(header[5:8]))
    return Response(ISER_HEADER.pack(pdu.ISER_CONTROL, 0, 0, 0, 0) + header + text, 0)


def second_connection(wire, first, tsih):
    second = wire.successor(first)
    second.tsih, second.cid = tsih, 1
    second.offered = {"HeaderDigest": "None", "DataDigest": "None"}
    return second


@pytest.mark.fabrics("rxe")
def test_tcp_and_iser_cannot_share_a_session(wire, target, disk):
    """On siw, TCP and iSER cannot share a port either."""
    target.set_params(MaxConnections=2)
    tcp = wire.connect(
        MaxConnections=2,
        RDMAExtensions=None,
        InitiatorRecvDataSegmentLength=None,
        TargetRecvDataSegmentLength=None,
        MaxRecvDataSegmentLength=8192,
    )
    leading = login_over_tcp(wire, tcp)
    assert leading.tsih
    assert leading.keys["MaxConnections"] == "2"
    joiner = second_connection(wire, tcp, leading.tsih)
    assert refusal(joiner) >> 8 == INITIATOR_ERROR
    assert len(wire.complaints(joiner)) == 1

    iser = wire.login(MaxConnections=2)
    assert login_over_tcp(wire, second_connection(wire, iser, iser.tsih)).login_status
    wire.assert_serves(iser)


def test_session_has_one_connection(wire, target, disk):
    target.set_params(MaxConnections=2)
    first = wire.login(MaxConnections=2)
    assert refusal(second_connection(wire, first, first.tsih)) >> 8 == INITIATOR_ERROR
    wire.assert_serves(first)

    reinstated = wire.successor(first).login()
    first.connection.wait_closed()
    wire.assert_serves(reinstated)
