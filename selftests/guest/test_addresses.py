# SPDX-License-Identifier: GPL-2.0
"""Where a portal listens, how soon, and whether its state is true."""

import json

import pytest

from initiator.agent import ClosedError
from tools.lab import Fabric, Target, isertctl
from wire.harness import Wire
from workloads import PATIENT, Ledger

PORTAL = "/sys/kernel/isert/portals/*"


def shown(guest, *names):
    return guest.run(f"cd {PORTAL}; cat {' '.join(names)}").splitlines()


def findings(guest):
    isertctl.install(guest)
    found = json.loads(guest.attempt("isertctl check --json").stdout)["findings"]
    return [f"{finding['severity']} {finding['code']}" for finding in found]


def serve(fabric, backstores, address="0.0.0.0"):
    target = Target(fabric).up(address)
    target.add_lun(backstores.ramdisk(mib=1))
    return target


def assert_unreachable(target):
    with pytest.raises((ClosedError, TimeoutError)):
        Wire(target).login()


@pytest.fixture
def namespace(guest):
    guest.run("ip netns add inside; ip -n inside link set lo up")
    yield "nsenter --net=/run/netns/inside"
    guest.run("[ ! -e /run/netns/inside ] || ip netns delete inside")


@pytest.mark.parametrize("late", ["address", "device"])
def test_a_portal_listens_without_waiting_for_its_poll(guest, fabric, backstores, late):
    serve(fabric, backstores, fabric.address)
    address = f"{fabric.address}/24 dev {fabric.netdev}"
    device = f"{fabric.device} type {fabric.kind} netdev {fabric.netdev}"
    remove, add = {
        "address": (f"ip address delete {address}", f"ip address add {address}"),
        "device": (f"rdma link delete {fabric.device}", f"rdma link add {device}"),
    }[late]
    # A poll would come in time for only a few of these.
    state = f"""
        {remove}; await 5 'grep -qx waiting {PORTAL}/state'
        {add}; for _ in 1 2 3; do ! grep -x listening {PORTAL}/state || break; done
    """
    assert [guest.run(state) for _ in range(8)].count("listening") >= 6


@pytest.mark.fabrics("rxe")
def test_a_portal_in_a_namespace_does_not_serve_the_host(guest, fabric, backstores, namespace):
    target = Target(fabric)
    target.create()
    target.add_lun(backstores.ramdisk(mib=1))
    portal = f"{target.tpg}/np/0.0.0.0:3260"
    guest.run(f"{namespace} sh -c 'mkdir {portal}; echo 1 >{portal}/iser'")
    number = guest.run("stat -c %i /run/netns/inside")
    assert shown(guest, "state", "namespace") == ["waiting", number]
    assert findings(guest) == ["error other-namespace"]
    assert_unreachable(target)

    guest.run("isertctl reload")
    assert shown(guest, "namespace") == [number]
    guest.run("ip netns delete inside")
    assert "cannot be entered" in guest.attempt("isertctl reload").stderr


@pytest.mark.fabrics("rxe")
def test_another_namespace_does_not_restart_a_listener(guest, fabric, backstores, namespace):
    serve(fabric, backstores, fabric.address)
    listener = "rdma resource show cm_id | grep LISTEN"
    before = guest.run(listener)
    address = f"{fabric.address}/24 dev lo"
    guest.run(f"{namespace} sh -c 'ip address add {address}; ip address delete {address}'; sleep 1")
    assert guest.run(listener) == before


@pytest.mark.guest(kernel="7.3")
def test_a_portal_in_a_namespace_serves_there(guest, backstores, namespace):
    fabric = Fabric(guest, "rxe")
    target = Target(fabric)
    target.create()
    target.add_lun(backstores.ramdisk(mib=1))
    portal = f"{target.tpg}/np/0.0.0.0:3260"
    guest.run(f"""
        modprobe -a rdma_rxe dummy
        {namespace} sh -ec '
            ip link add {fabric.netdev} up type dummy
            ip address add {fabric.address}/24 dev {fabric.netdev}
            rdma link add {fabric.device} type rxe netdev {fabric.netdev}
            mkdir {portal}
            echo 1 >{portal}/iser'
    """)
    guest.wait_until(f"grep -qx listening {PORTAL}/state")
    url = f"iser://{target.portal}/{target.iqn}/0"
    assert "LIO-ORG" in guest.run(f"{namespace} iscsi-inq {url}")
    guest.run("ip netns delete inside; lab-clear-target")
    guest.wait_until(f"[ ! -e /sys/class/infiniband/{fabric.device} ]")


@pytest.mark.fabrics("rxe")
@pytest.mark.parametrize("upper", ["bridge", "macvlan"])
def test_an_address_above_the_port_is_not_called_listening(guest, fabric, backstores, upper):
    make = {
        "bridge": f"ip link add lab1 up type bridge; ip link set {fabric.netdev} master lab1",
        "macvlan": f"ip link add lab1 up link {fabric.netdev} type macvlan",
    }
    guest.run(f"""
        {make[upper]}
        ip link set lab1 mtu 9000
        ip address flush dev {fabric.netdev}
        ip address add {fabric.address}/24 dev lab1
    """)
    serve(fabric, backstores, fabric.address)
    guest.wait_until(f"grep -q 'bridge, macvlan' {PORTAL}/reason")
    assert shown(guest, "state") == ["waiting"]
    assert findings(guest) == ["error bridged-address"]
    guest.run("ip link delete lab1")


def test_a_wildcard_says_how_each_device_stands(guest, backstores):
    rxe, siw = Fabric(guest, "rxe"), Fabric(guest, "siw", 1)
    target = serve(rxe, backstores)
    assert shown(guest, "state", "reason") == ["waiting", "no RDMA device has a usable address"]

    # LIO's TCP listener has the port, so the CM gives this device up.
    siw.up()
    lost = "siw1: no address, or added while a TCP listener held the port"
    assert shown(guest, "state", "devices") == ["waiting", lost]

    rxe.up()
    guest.wait_until(f"grep -qx listening {PORTAL}/state")
    assert shown(guest, "devices") == [f"{lost}; rxe0: listening"]
    assert findings(guest) == ["error siw-collision"]
    Wire(target).login()

    guest.run(f"ip link set {rxe.netdev} down")
    guest.wait_until(f"grep -qx waiting {PORTAL}/state")


@pytest.mark.fabrics("rxe")
def test_two_ports_on_one_subnet(guest, fabric, backstores):
    serve(fabric, backstores, fabric.address)
    other = Fabric(guest, "rxe", 1).up()
    assert findings(guest) == []
    guest.run(f"ip address add 198.18.0.77/24 dev {other.netdev}")
    assert findings(guest) == ["warning shared-subnet"]
    guest.run(f"sysctl net.ipv4.conf.{other.netdev}.arp_ignore=1")
    assert findings(guest) == []


@pytest.mark.fabrics("rxe")
def test_initiators_are_told_when_the_address_goes(guest, fabric, backstores, initiator):
    """They do not ping here, so nothing else could tell them."""
    service = "198.18.0.100"
    guest.run(f"ip address add {service}/24 dev {fabric.netdev}")
    target = Target(fabric).up(service)
    target.add_lun(backstores.ramdisk())
    timeouts = {"node.conn[0].timeo.noop_out_interval": 0, "node.conn[0].timeo.login_timeout": 3}
    session = initiator.login(target, PATIENT | timeouts, portal=f"{service}:3260")
    guest.run(f"for n in $(seq 10); do iscsiadm -m session -r {session.number} -o new; done")
    logged_in = "$(grep -lx LOGGED_IN /sys/class/iscsi_session/*/state | wc -l)"

    guest.run(f"ip address delete {service}/24 dev {fabric.netdev}")
    guest.wait_until(f"[ {logged_in} = 0 ]")
    guest.run(f"ip address add {service}/24 dev {fabric.netdev}")
    guest.wait_until(f"[ {logged_in} = 11 ]")
    Ledger(guest, session.disk).stop()
