# SPDX-License-Identifier: GPL-2.0
"""Login, discovery, portals and logout, with open-iscsi."""

import pytest

from tools.lab import CommandError, Target
from tools.lab.configfs import LIO, writes
from workloads import KIB, connection_values, round_trip

HOST = "iqn.2027-01.test.lab:host"
CHAP = {"userid": "host", "password": "the-secret-of-the-host"}
MUTUAL = {"userid_mutual": "target", "password_mutual": "the-secret-of-the-target"}

# Exit statuses of iscsiadm.
FATAL_LOGIN_ERROR = 19
AUTHORIZATION_FAILURE = 24


def chap_settings(prefix, auth):
    names = {
        "userid": "username",
        "password": "password",
        "userid_mutual": "username_in",
        "password_mutual": "password_in",
    }
    settings = {f"{prefix}.auth.{names[key]}": value for key, value in auth.items()}
    return {f"{prefix}.auth.authmethod": "CHAP", **settings}


def test_login_and_logout(guest, target, backstores, initiator):
    target.add_lun(backstores.ramdisk())
    info = f"{target.add_acl(HOST)}/info"
    for _ in range(2):
        session = initiator.login(target, name=HOST)
        round_trip(session)
        assert "TARG_CONN_STATE_LOGGED_IN" in guest.run(f"cat {info}")
        session.logout()
        guest.wait_until(f"grep -q 'No active' {info}")
    logouts = f"{target.tpg}/../fabric_statistics/iscsi_logout_stats/normal_logouts"
    assert guest.run(f"cat {logouts}") == "2"


@pytest.mark.fabrics("rxe")
def test_a_clean_logout_is_no_error_to_the_initiator(guest, target, backstores, initiator):
    target.add_lun(backstores.ramdisk())
    for session in initiator.login_all([initiator.node(target) for _ in range(12)]):
        session.logout()
    assert "conn error" not in guest.dmesg()


@pytest.mark.parametrize("auth", [CHAP, CHAP | MUTUAL], ids=["one_way", "mutual"])
def test_chap(guest, target, backstores, initiator, auth):
    target.add_lun(backstores.ramdisk())
    target.set_attribs(authentication=1, generate_node_acls=0)
    target.add_acl(HOST, **auth)

    wrong = auth | {list(auth)[-1]: "not-the-right-secret"}
    node = initiator.node(target, chap_settings("node.session", wrong), HOST)
    # With a wrong mutual secret, it is the initiator that refuses.
    refusal = AUTHORIZATION_FAILURE if auth == CHAP else FATAL_LOGIN_ERROR
    assert guest.attempt(node.login).status == refusal
    round_trip(initiator.login(target, chap_settings("node.session", auth), name=HOST))


def test_an_initiator_without_an_acl_is_told_as_over_tcp(guest, fabric, target, initiator):
    target.set_attribs(generate_node_acls=0)
    target.add_portal(port=3261, iser=False)
    over_tcp = initiator.node(target, portal=f"{fabric.address}:3261", transport="tcp")
    for node in (over_tcp, initiator.node(target)):
        assert guest.attempt(node.login).status == AUTHORIZATION_FAILURE


def test_discovery_of_one_target(target, initiator):
    assert initiator.discover(target.portal) == [(target.portal, target.iqn)]


def test_discovery_with_mutual_chap(guest, target, initiator):
    auth = CHAP | MUTUAL
    guest.run(writes(f"{LIO}/iscsi/discovery_auth", auth | {"enforce_discovery_auth": 1}))
    with pytest.raises(CommandError, match=f"exit status {AUTHORIZATION_FAILURE}"):
        initiator.discover(target.portal)
    found = initiator.discover(target.portal, chap_settings("discovery.sendtargets", auth))
    assert found == [(target.portal, target.iqn)]


def test_discovery_of_1000_targets(guest, target, initiator):
    names = [f"iqn.2027-01.test.lab:number{number}" for number in range(999)]
    guest.run(
        f"""
        cd {LIO}/iscsi
        names=$(cat)
        printf '%s/tpgt_1/np/0.0.0.0:3260\\n' $names | xargs busybox mkdir -p
        # LIO would run modprobe a thousand times, for a module that is loaded.
        echo >/proc/sys/kernel/modprobe
        trap 'echo /sbin/modprobe >/proc/sys/kernel/modprobe' EXIT
        for name in $names; do
            echo 1 >$name/tpgt_1/np/0.0.0.0:3260/iser
            echo 1 >$name/tpgt_1/enable
        done
        """,
        timeout=240,
        stdin=" ".join(names).encode(),
    )
    expected = [(target.portal, name) for name in [target.iqn, *names]]
    assert sorted(initiator.discover(target.portal)) == sorted(expected)


@pytest.mark.parametrize(
    ("listen", "connect"),
    [("{v4}", ["{v4}"]), ("[{v6}]", ["[{v6}]"]), ("[::]", ["[{v6}]", "{v4}"])],
    ids=["specific_ipv4", "specific_ipv6", "wildcard_ipv6_takes_ipv4_too"],
)
def test_portal_addresses(fabric, backstores, initiator, listen, connect):
    addresses = {"v4": fabric.address, "v6": fabric.address6}
    target = Target(fabric).up(listen.format(**addresses))
    target.add_lun(backstores.ramdisk())
    portals = [f"{address.format(**addresses)}:{target.port}" for address in connect]

    assert initiator.discover(portals[0]) == [(portals[0], target.iqn)]
    for session in initiator.login_all([initiator.node(target, portal=p) for p in portals]):
        round_trip(session)


# On iWARP the two would need the same TCP port.
@pytest.mark.fabrics("rxe")
def test_tcp_and_iser_on_one_portal(guest, target, backstores, initiator):
    target.add_lun(backstores.ramdisk())
    nodes = [initiator.node(target, transport=transport) for transport in ("tcp", "iser")]
    tcp, iser = initiator.login_all(nodes)
    for writer, reader in ((tcp, iser), (iser, tcp)):
        round_trip(writer)
        guest.run(f"cmp --bytes=1M {writer.disk} {reader.disk}")


@pytest.mark.fabrics("rxe")
def test_a_default_session_is_small_with_pages_of_any_size(guest, target, initiator, report):
    initiator.login(target)
    (size,) = connection_values(guest, "memory_bytes")
    # Less than a quarter more than its 72 buffers of 8 KiB, but for a page for LUN 0's replies.
    assert size < 72 * 8 * KIB * 1.25 + 4 * int(guest.run("getconf PAGESIZE"))
    report(f"{size // KIB} KiB")
