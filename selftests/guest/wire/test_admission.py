# SPDX-License-Identifier: GPL-2.0
"""Whatever a login says, it gets in only as who it proves to be, and holds up no other."""

import random
from dataclasses import replace

import pytest

from initiator import pdu
from initiator.agent import ClosedError
from initiator.pdu import Stage
from initiator.profile import LINUX
from initiator.session import RefusedError
from tools.lab.configfs import LIO, writes
from workloads import KIB

from .harness import CHAP, NAME, OTHER_NAME, case, fresh

SMALL = replace(LINUX, queue_size=4, receives=2)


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


def test_replacing_a_stalled_session_holds_up_nobody(wire, target, backstores, freezer):
    healthy = target.add_lun(backstores.ramdisk())
    old = wire.ready()
    data = fresh(4 * KIB)
    with freezer.frozen() as asleep:
        old.start(old.block_write(0, fresh(4 * KIB)))
        asleep(1)
        new = wire.successor(old).login()
        old.connection.wait_closed()
        wire.assert_serves(new, healthy)
        wire.assert_serves(wire.ready(name=OTHER_NAME), healthy)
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
