# SPDX-License-Identifier: GPL-2.0
"""isertctl on a real kernel. Each fault is made, found, and mended as the finding says."""

import json
import re

import pytest

from tools.lab import Fabric, Target, isertctl, strict
from workloads import Traffic

from .harness import CONNECTIONS, NAME, Wire, logged


@pytest.fixture(autouse=True)
def _installed(guest):
    isertctl.install(guest)


def check(guest):
    """Return the fix for each finding's code."""
    result = guest.attempt("isertctl check --json")
    findings = json.loads(result.stdout)["findings"]
    assert bool(result.status) == bool(findings)
    return {finding["code"]: finding["fix"] for finding in findings}


def mend(guest, code):
    found = check(guest)
    assert list(found) == [code]
    guest.run(re.search("run '([^']*)'", found[code])[1])
    guest.wait_until("isertctl check")


def test_port_down_and_small_mtu(guest, fabric, disk):
    assert check(guest) == {}
    guest.run(f"ip link set {fabric.netdev} mtu 1500")
    mend(guest, "small-mtu")
    guest.run(f"ip link set {fabric.netdev} down")
    mend(guest, "port-down")


def test_no_address_and_then_no_device(guest, backstores):
    fabric = Fabric(guest, "rxe")
    fabric.add_netdev()
    # Not as the kernel would print it.
    target = Target(fabric).up("[2001:DB8:1:0::1]")
    target.add_lun(backstores.ramdisk(mib=1))
    assert "no RDMA device has this address" in guest.run("isertctl list")

    guest.run(f"modprobe rdma_rxe; ip address delete {fabric.address6}/64 dev {fabric.netdev}")
    assert list(check(guest)) == ["no-address"]
    guest.run(f"ip address add {fabric.address6}/64 dev {fabric.netdev} nodad")
    mend(guest, "no-device")
    assert guest.run("isertctl list portals -H -o state") == "listening"


def test_iser_off_and_a_group_that_serves_nobody(guest, backstores):
    assert list(check(guest)) == ["no-portal"]
    target = Target(Fabric(guest, "rxe").up())
    target.create()
    portal = target.add_portal(iser=False)
    assert list(check(guest)) == ["iser-off"]

    guest.run(f"echo 1 >{portal}/iser")
    target.set_attribs(generate_node_acls=0)
    target.set_enabled(False)
    assert list(check(guest)) == ["group-disabled", "no-lun", "no-acl"]


@pytest.mark.fabrics("rxe")
def test_the_fix_for_iser_off_says_why_the_module_does_not_load_and_lasts(guest, fabric):
    guest.run("rmmod ib_isert; lab-start-dbus")
    target = Target(fabric)
    target.create()
    target.add_portal(iser=False)
    fix = check(guest)["iser-off"]

    refusal = "/etc/modprobe.d/refuse.conf"
    guest.run(f"mkdir -p /etc/modprobe.d; echo options ib_isert max_send_wr=x >{refusal}")
    result = guest.attempt(fix, timeout=120)
    guest.run(f"rm {refusal}")
    assert "could not insert 'ib_isert': Invalid argument" in result.stderr

    guest.run(fix, timeout=120)
    assert "iser-off" not in check(guest)
    saved = "/etc/rtslib-fb-target/saveconfig.json"
    assert '"iser": true' in guest.run(f"cat {saved}; rm {saved}")


def test_siw_collides_with_the_tcp_listener(guest, backstores):
    fabric = Fabric(guest, "siw").up()
    target = Target(fabric)
    target.create()
    target.add_lun(backstores.ramdisk(mib=1))
    portal = target.add_portal(iser=False)
    assert "Address already in use" in guest.attempt(f"echo 1 | tee {portal}/iser").stderr
    (line,) = logged(guest)
    assert line.startswith("0.0.0.0:3260: cannot listen: the port is in use; with siw")
    assert list(check(guest)) == ["siw-collision", "iser-off"]

    # In this order nothing fails, and nothing listens.
    fabric.delete_device()
    guest.run(f"echo 1 >{portal}/iser")
    fabric.add_device()
    assert list(check(guest)) == ["siw-collision"]

    guest.run(f"rmdir {portal}")
    target.add_portal()
    assert check(guest) == {}


@pytest.mark.guest(strict=True)
def test_a_depth_that_the_device_cannot_serve(guest, backstores):
    strict.configure(guest, max_qp_wr=300)
    wire = Wire(Target(Fabric(guest, "rxe").up()).up())
    wire.target.add_lun(backstores.ramdisk(mib=1))
    acl = wire.add_acl(depth=512)
    session = wire.login()
    assert f"cmdsn_depth to {session.window}" in check(guest)["queue-depth"]

    guest.run(f"echo {session.window} >{acl}/cmdsn_depth")
    wire.login()
    assert check(guest) == {}


@pytest.mark.fabrics("rxe")
def test_list_shows_every_file_and_tames_a_name(guest, wire, disk):
    wire.login(name=NAME + '\x1b[2j"\\\n\u202e')
    (found,) = json.loads(guest.run("isertctl list --json"))["connections"]
    assert found.keys() == {"id", *guest.run(f"ls {CONNECTIONS}/*").split()}
    assert found["initiator_name"] == NAME + '?[2j"\\????'
    assert re.fullmatch("[ -~\n]*", guest.run("isertctl list; isertctl top -n1 -d0.1"))


@pytest.mark.fabrics("rxe")
def test_top_sees_traffic(guest, target, disk, initiator):
    traffic = Traffic(guest, initiator.login(target).disk)
    top = guest.spawn("isertctl top -H -b -d 1 -n 600")
    while not all(map(int, top.readline().split()[1:4])):
        traffic.flows()
    traffic.stop()
