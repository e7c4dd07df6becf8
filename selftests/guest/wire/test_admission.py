# SPDX-License-Identifier: GPL-2.0
"""Whatever a login says, it gets in only as who it proves to be, and holds up no other."""

import contextlib
import itertools
import random
from dataclasses import replace

import pytest

from initiator import pdu, scsi
from initiator.agent import ClosedError
from initiator.pdu import Stage
from initiator.session import RefusedError
from initiator.storm import SMALL, storm
from tools.lab import Target
from tools.lab.configfs import LIO, writes
from workloads import KIB

from .harness import CHAP, NAME, OTHER_NAME, case, fresh, logged, refusal


def records(*pairs):
    return "".join(f"{key}={value}\0" for key, value in pairs).encode()


def gets_in(session, *steps):
    """Send a request for each (stage, next stage, records), and then ask for the rest."""
    operational = pdu.encode_keys(session.offered)
    stage = steps[0][0]
    try:
        for claimed, then, text in steps:
            data = text + operational * (claimed == Stage.OPERATIONAL)
            request = replace(session.login_request({}, claimed, then), data=data)
            response = session.login_reply(session.send_login(request))
            stage = response.flags & 3 if response.flags & pdu.FINAL else claimed
            if session.tsih:
                return True
        if stage == Stage.OPERATIONAL:
            request = session.login_request(session.offered, stage, Stage.FULL_FEATURE)
            session.login_reply(session.send_login(request))
        return bool(session.tsih)
    except (RefusedError, ClosedError):
        return False
    finally:
        session.connection.destroy()


def demand_chap_by_acl_alone(wire):
    acl = wire.target.add_acl(NAME, userid=CHAP[0], password=CHAP[1])
    wire.guest.run(f"echo 1 >{acl}/attrib/authentication")


def test_identity_has_one_reading(wire, disk):
    who = [("InitiatorName", NAME), ("TargetName", wire.target.iqn)]
    normal, discovery = ("SessionType", "Normal"), ("SessionType", "Discovery")
    whole = Stage.OPERATIONAL, Stage.FULL_FEATURE
    assert gets_in(wire.connect(), (*whole, records(*who, normal, normal)))
    for extra in (
        [normal, discovery],
        [discovery, normal],
        [normal, ("SessionTypeX", "Discovery")],
        [normal, ("InitiatorName", OTHER_NAME)],
        [normal, ("InitiatorNameX", OTHER_NAME)],
        [normal, ("TargetName", "iqn.2027-01.test.lab:another")],
    ):
        with case(extra):
            session = wire.connect()
            assert not gets_in(session, (*whole, records(*who, *extra)))
            assert "InitiatorName, TargetName or SessionType" in wire.complaints(session)[0]

    # LIO reads no further than a CHAP key, and would take the second request's word.
    first = records(("AuthMethod", "None"), ("CHAP_A", 5), *who, discovery)
    steps = (Stage.SECURITY, Stage.OPERATIONAL, first), (*whole, records(*who, normal))
    assert not gets_in(wire.connect(), *steps)
    gets_in(wire.connect(), (*whole, records(*who, ("SessionType", "DiscoveryX"))))
    wire.assert_serves(wire.login())


def test_chap_that_only_the_acl_demands_cannot_be_skipped(wire, disk):
    demand_chap_by_acl_alone(wire)
    owner = wire.connect().login(CHAP)
    intruder = wire.successor(owner)
    text = pdu.encode_keys({**intruder.identity, "AuthMethod": "None", "CHAP_A": 5})
    assert not gets_in(intruder, (Stage.SECURITY, Stage.OPERATIONAL, text))
    wire.assert_serves(owner)


@pytest.mark.fabrics("rxe")
def test_random_logins_without_the_secret_stay_out(request, wire, disk):
    """The portal group admits only one ACL, and that and discovery both demand CHAP."""
    demand_chap_by_acl_alone(wire)
    wire.target.set_attribs(generate_node_acls=0)
    discovery = {"userid": CHAP[0], "password": CHAP[1], "enforce_discovery_auth": 1}
    wire.guest.run(writes(f"{LIO}/iscsi/discovery_auth", discovery))
    dice = random.Random(request.config.getoption("seed"))
    choices = {
        "InitiatorName": [NAME, NAME.upper(), OTHER_NAME, "", "Irrelevant"],
        "TargetName": [wire.target.iqn, ""],
        "SessionType": ["Normal", "Discovery", "DiscoveryX", "normal", "Irrelevant"],
        "AuthMethod": ["None", "None", "CHAP", "CHAP,None", "None,CHAP", "", "Irrelevant", "N"],
        "CHAP_A": [5, 7, ""],
        "CHAP_N": [CHAP[0], ""],
        "CHAP_R": ["0x" + "0" * 32, "0b" + "A" * 400, ""],
        "SessionTypeX": ["Discovery"],
    }

    def some(keys):
        return [(key, dice.choice(choices[key][: dice.choice([1, 8])])) for key in keys]

    for number in range(request.config.getoption("pdus") // 6):
        steps = []
        for step in range(dice.randint(1, 3)):
            pairs = some(list(choices)[:4] * (step == 0))
            pairs += some(dice.sample(list(choices), dice.randint(0, 2)))
            if dice.random() < 0.3:
                dice.shuffle(pairs)
            stage = dice.choice([Stage.SECURITY] * 3 + [Stage.OPERATIONAL])
            steps.append((stage, dice.choice([0, 1, 1, 3]), records(*pairs)))
        with case((number, steps)):
            assert not gets_in(wire.connect(SMALL), *steps)
    wire.assert_serves(wire.connect().login(CHAP))


@pytest.mark.fabrics("rxe")
def test_random_logins_get_in_just_if_they_may(request, wire, disk):
    """Whoever demands CHAP, and in whatever order each request has its keys."""
    acl = wire.target.add_acl(NAME, userid=CHAP[0], password=CHAP[1])
    discovery_auth = f"{LIO}/iscsi/discovery_auth"
    wire.guest.run(writes(discovery_auth, {"userid": CHAP[0], "password": CHAP[1]}))
    dice = random.Random(request.config.getoption("seed"))

    def logs_in(session, chap):
        with contextlib.suppress(RefusedError):
            for step in session.login_requests(chap):
                keys = step.data.split(b"\0")[:-1]
                step.data = b"".join(key + b"\0" for key in dice.sample(keys, len(keys)))
                session.login_reply(session.send_login(step))
        session.connection.destroy()
        return bool(session.tsih)

    for _ in range(request.config.getoption("pdus") // 15):
        group, own, discovery = dice.randint(0, 1), dice.randint(-1, 1), dice.randint(0, 1)
        wire.guest.run(f"""
            echo {group} >{wire.target.tpg}/attrib/authentication
            echo {own} >{acl}/attrib/authentication
            echo {discovery} >{discovery_auth}/enforce_discovery_auth
        """)
        discovers = dice.random() < 0.3
        chap = dice.choice([None, CHAP, (CHAP[0], "another-secret"), ("another", CHAP[1])])
        demanded = discovery if discovers else group if own < 0 else own
        # To an ACL that is exempt from its group's demand, LIO offers no CHAP.
        offered = discovers or not group or own != 0
        may = chap == CHAP and offered if chap else not demanded
        with case((group, own, discovery, discovers, chap)):
            session = wire.connect(SMALL, discovery=discovers)
            assert logs_in(session, chap) == may


def test_replacing_a_stalled_session_holds_up_nobody(wire, target, backstores, freezer):
    healthy = target.add_lun(backstores.ramdisk())
    old, idle = wire.ready(), Target(target.fabric, f"{target.iqn}-2").up()
    data = fresh(4 * KIB)
    with freezer.frozen() as asleep:
        old.start(old.block_write(0, fresh(4 * KIB)))
        asleep(1)
        new = wire.successor(old).login()
        old.connection.wait_closed()
        wire.assert_serves(new, healthy)
        wire.assert_serves(wire.ready(name=OTHER_NAME), healthy)
        idle.set_enabled(False)
        write = new.start(new.block_write(0, data))
    new.finish(write)
    wire.wait_for_connections(2)
    assert new.reads_back(0, data)


def test_logins_that_stall_half_way_hold_up_nobody(wire, disk):
    wire.require_chap()
    stalled = [wire.connect(SMALL) for _ in range(4)]
    for session in stalled:
        session.login_reply(session.send_login(next(session.login_requests(CHAP))))
    wire.assert_serves(wire.connect().login(CHAP))
    # All that has happened before the first could time out.
    assert not any(session.connection.closed for session in stalled)


def test_an_irrelevant_segment_length_means_the_default(wire, disk):
    session = wire.login(TargetRecvDataSegmentLength="Irrelevant")
    session.agreed.pop("TargetRecvDataSegmentLength", None)
    wire.assert_serves(session)


def test_what_a_send_has_beyond_its_pdu_is_ignored(wire, disk):
    session = wire.login()
    write = session.number(session.block_write(0, fresh(scsi.BLOCK)))
    session.connection.send(bytes(write) + b"padding" * 9)
    session.finish(write)
    assert session.reads_back(0, write.payload)


def test_the_final_bit_is_ignored_where_no_data_out_can_follow(wire, disk):
    session = wire.login(InitialR2T="Yes")
    write = session.block_write(0, fresh(24 * KIB))
    write.flags &= ~pdu.FINAL
    session.finish(session.send(write))
    assert session.reads_back(0, write.payload)


def write_with_the_address_of_the_whole_buffer(session):
    """As RFC 7145 has it. The buffer is not the end of its region, so nothing stops a misread."""
    data = fresh(192 * KIB)
    write = session.block_write(0, data[: 96 * KIB])
    region = session.buffer(len(data))
    region.store(data)
    write.write_stag = pdu.Stag(region.key, region.address)
    return session.start(write)


def test_no_unsolicited_data_where_the_stags_address_is_in_doubt(wire, disk):
    wire.target.set_params(InitialR2T="No")
    session = wire.login(MaxOutstandingUnexpectedPDUs=16)
    write = write_with_the_address_of_the_whole_buffer(session)
    session.finish(write)
    assert session.reads_back(0, write.payload)


def test_a_doubt_that_comes_after_the_login_misplaces_no_data(wire, disk):
    session = wire.login()
    session.hello(pdu.hello(4))
    with pytest.raises(ClosedError):
        session.reply(write_with_the_address_of_the_whole_buffer(session))
    assert "TaggedBufferForSolicitedDataOnly" in wire.complaints(session)[0]
    assert wire.login().reads_back(0, bytes(32 * KIB))


def test_the_initiator_may_be_the_first_to_close_after_a_logout(wire, disk):
    session = wire.login()
    assert session.ask(pdu.logout()).code == 0
    wire.idle(0.5)
    assert not session.connection.closed
    session.connection.wait_closed()
    assert not logged(wire.guest)


def test_text_that_would_overrun_an_older_kernel_is_refused(wire, disk):
    chatty = wire.connect(**{f"X-{number}": 1 for number in range(100)})
    assert refusal(chatty)
    assert "more than 80 keys" in wire.complaints(chatty)[0]

    wire.require_chap()
    session = wire.connect()
    for request in list(itertools.islice(session.login_requests(CHAP), 2)):
        session.login_reply(session.send_login(request))
    proof = {"CHAP_N": CHAP[0], "CHAP_R": "0b" + "A" * 120}
    with pytest.raises(RefusedError):
        session.login_reply(session.send_login(session.login_request(proof, Stage.SECURITY)))
    assert "CHAP_R is longer" in wire.complaints(session)[0]


def stall_a_login_over_tcp(wire):
    """LIO keeps the portal group for it, which over TCP we cannot help."""
    keys = {"InitiatorName": NAME, "SessionType": "Normal", "TargetName": wire.target.iqn}
    request = wire.connect().login_request({**keys, "AuthMethod": "CHAP"}, Stage.SECURITY)
    request.cmdsn = request.exp_statsn = 0
    escaped = "".join(f"\\x{byte:02x}" for byte in bytes(request)[pdu.ISER_HEADER.size :])
    script = f"exec 3<>/dev/tcp/{wire.address[0]}/{wire.address[1]}; printf '{escaped}' >&3"
    wire.guest.spawn(f'bash -c "{script}; head -c 48 <&3 | wc -c; sleep 60"').readline()


@pytest.mark.fabrics("rxe")
def test_a_login_that_meets_another_targets_removal_is_told_so(wire, disk):
    wire.require_chap()
    other = Target(wire.target.fabric, f"{wire.target.iqn}-2").up()
    stall_a_login_over_tcp(wire)
    session = wire.connect()
    request = session.send_login(next(session.login_requests(CHAP)))
    wire.guest.wait_until("grep -qx login /sys/kernel/isert/connections/*/state")
    other.set_enabled(False)
    with pytest.raises(RefusedError):
        session.login_reply(request)
    assert "was disabled while it awaited its turn" in wire.complaints(session)[0]


@pytest.mark.fabrics("rxe")
@pytest.mark.guest(memory_mib=4096)
def test_a_storm_of_logins_all_get_in(request, wire, disk):
    wire.require_chap()
    count = request.config.getoption("logins")
    sessions = storm(wire.agent, wire.address, NAME, wire.target.iqn, count, CHAP)
    assert all("gets segments of" in line for line in logged(wire.guest))
    assert all(session.tsih for session in sessions)
    wire.assert_serves(sessions[-1])
