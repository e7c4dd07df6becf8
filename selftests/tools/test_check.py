# SPDX-License-Identifier: GPL-2.0
"""isertctl check on made-up systems. guest/test_isertctl.py has real ones."""

import socket

import pytest

SIW = "Software iWARP stack"


def assert_finds(system, *expected):
    """Each expected finding is a severity and a code."""
    status = 2 if any("error" in text for text in expected) else 1 if expected else 0
    findings = system.json("check", status=status)["findings"]
    assert [f"{found['severity']} {found['code']}" for found in findings] == list(expected)
    text = "".join("{severity}: {problem} [{code}]\n  fix: {fix}\n".format(**f) for f in findings)
    assert system.run("check", status=status) == (text or "No problems found.\n")
    assert all(found["fix"] for found in findings)
    return text


@pytest.mark.parametrize("portal", ["127.0.0.1:3261", "0.0.0.0:3261", "[::0]:3261"])
def test_a_sound_system(system, portal):
    system.portal(portal)
    system.connection(1)
    system.connection(2, state="login", window=0)
    assert_finds(system)


def test_stock_module(system):
    system.remove("sys/kernel/isert")
    assert_finds(system, "error stock-module")


def test_nothing_at_all(system):
    system.remove("sys")
    assert_finds(system, "error no-portal")


def test_iser_off(system):
    system.portal(iser=0)
    assert "tpg1/portals/127.0.0.1:3260' enable_iser true" in assert_finds(system, "error iser-off")
    system.portal("127.0.0.1:3261")
    assert_finds(system, "warning iser-off")


def test_a_tcp_portal_on_another_network_is_no_fault(system):
    system.portal("203.0.113.77:3260", iser=0)
    assert_finds(system)


@pytest.mark.parametrize("portal", ["203.0.113.77:3260", "[2001:db8:77::1]:3260"])
def test_no_address(system, portal):
    system.portal(portal, reason="no RDMA device has this address")
    assert portal in assert_finds(system, "error no-address")


def test_device_on_another_interface(system):
    system.port(netdev="eth7")
    assert "netdev lo" in assert_finds(system, "error no-device")


def test_vlan_on_a_bond_on_the_port(system):
    system.port(netdev="eth7")
    system.write("sys/class/net/lo/lower_bond7")
    system.write("sys/class/net/bond7/lower_eth7")
    assert_finds(system)


def test_infiniband(system):
    port = "sys/class/infiniband/rxe0/ports/1"
    system.write(port, link_layer="InfiniBand", state="2: INIT")
    system.write(f"{port}/gids", **{"0": "fe80:0000:0000:0000:0002:c903:000a:0b0c"})
    prefix = "00:00:01:07:fe:80:00:00:00:00:00:00"
    system.write("sys/class/net/lo", mtu=2044, address=f"{prefix}:00:02:c9:03:00:0a:0b:0c")
    assert "subnet manager" in assert_finds(system, "error port-down")
    system.write("sys/class/net/lo", address=f"{prefix}:00:02:c9:03:00:0a:0b:0d")
    assert_finds(system, "error no-device")


def test_iwarp_port_that_names_no_interface(system):
    port = "sys/class/infiniband/rxe0/ports/1"
    system.remove(f"{port}/gid_attrs/ndevs/0")
    system.write(f"{port}/gids", **{"0": "0007:430a:0b0c:0000:0000:0000:0000:0000"})
    system.write("sys/class/net/lo", address="00:07:43:0a:0b:0c")
    assert_finds(system)
    system.write("sys/class/net/lo", address="00:07:43:0a:0b:0d")
    assert_finds(system, "error no-device")


def test_port_down(system):
    system.port("rxe1", netdev="eth7", state="1: DOWN")
    assert_finds(system)
    system.port("rxe1", state="1: DOWN")
    assert "port 1 of rxe1" in assert_finds(system, "warning port-down")
    system.port("rxe0", state="1: DOWN")
    assert_finds(system, "error port-down", "error port-down")


def test_small_mtu_is_reported_once_and_after_errors(system):
    system.portal("127.0.0.1:3261", reason="out of memory")
    system.write("sys/class/net/lo", mtu=4199)
    assert "out of memory" in assert_finds(system, "error not-listening", "warning small-mtu")
    system.write("sys/class/net/lo", mtu=4200)
    assert_finds(system, "error not-listening")


def test_siw(system):
    system.port(description=SIW)
    system.remove(f"{system.group}/np")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        portal = f"127.0.0.1:{listener.getsockname()[1]}"
        system.portal(portal)
        assert_finds(system)
        system.portal(portal, reason="the port is in use")
        assert_finds(system, "error siw-collision")
        system.portal(portal, iser=0)
        assert_finds(system, "error siw-collision", "error iser-off")
    assert_finds(system, "error iser-off")


def test_queue_depth(system):
    system.connection(1, queue_depth=512, window=55)
    assert "55 of the 512" in assert_finds(system, "warning queue-depth")


def test_a_group_that_serves_nobody(system):
    system.write(system.group, enable=0)
    system.write(f"{system.group}/attrib", generate_node_acls=0)
    system.remove(f"{system.group}/lun/lun_0")
    assert_finds(system, "warning group-disabled", "warning no-lun", "warning no-acl")
    system.write(f"{system.group}/acls/iqn.2027-01.test.lab:host")
    assert_finds(system, "warning group-disabled", "warning no-lun")


def test_chap_that_only_an_acl_demands(system):
    system.write(f"{system.group}/attrib", authentication=0)
    system.write(f"{system.group}/acls/iqn.2027-01.test.lab:a/attrib", authentication=-1)
    assert_finds(system)
    system.write(f"{system.group}/acls/iqn.2027-01.test.lab:b/attrib", authentication=1)
    assert_finds(system, "warning acl-only-chap")
    system.write(f"{system.group}/attrib", authentication=1)
    assert_finds(system)
