# SPDX-License-Identifier: GPL-2.0
"""Portals, devices and addresses that come and go, and teardown under I/O."""

import pytest

from tools.lab import Fabric, Target, health
from workloads import PATIENT, QUICK_PINGS, Traffic, round_trip, suspended, targetcli


def specific_target(fabric, backstores, address=""):
    target = Target(fabric).up(address or fabric.address)
    target.add_lun(backstores.ramdisk())
    return target


def test_disabling_the_portal_group_under_io(guest, target, backstores, initiator):
    target.add_lun(backstores.ramdisk())
    traffic = Traffic(guest, initiator.login(target).disk)
    target.set_enabled(False)
    traffic.assert_failed_cleanly()
    target.set_enabled(True)
    Traffic(guest, initiator.login(target).disk).stop()


def test_clearconfig_and_rmmod_under_io(guest, fabric, target, backstores, initiator):
    target.add_lun(backstores.ramdisk())
    traffic = Traffic(guest, initiator.login(target).disk)
    assert "in use" in guest.attempt("rmmod ib_isert").stderr
    traffic.flows()
    targetcli(fabric, "/ clearconfig confirm=true")
    guest.wait_until("rmmod ib_isert")
    traffic.assert_failed_cleanly()


def test_teardown_waits_for_commands_at_the_backend(guest, target, backstores, initiator):
    backstore = backstores.iblock(backstores.delayed(backstores.brd()))
    target.add_lun(backstore)
    session = initiator.login(target)
    traffic = Traffic(guest, session.disk)
    with suspended(guest, backstore):
        guest.wait_until(f"read r w <{session.block_sysfs}/inflight; [ $((r + w)) -gt 0 ]")
        clearing = guest.spawn("lab-clear-target")
        guest.wait_until(f"! grep -q LOGGED_IN {session.sysfs}/state")
    clearing.wait()
    traffic.assert_failed_cleanly()


def test_sessions_outlive_their_portal(guest, target, backstores, initiator):
    target.add_lun(backstores.ramdisk())
    leaving, dropped = initiator.login_all([initiator.node(target) for _ in range(2)])
    traffic = Traffic(guest, dropped.disk)
    guest.run(f"rmdir {target.tpg}/np/*")
    traffic.flows()
    leaving.logout()
    target.set_enabled(False)
    traffic.assert_failed_cleanly()


@pytest.mark.parametrize("portal", ["wildcard", "specific"])
def test_deleting_the_device_under_io(guest, fabric, backstores, initiator, portal):
    target = specific_target(fabric, backstores, "0.0.0.0" if portal == "wildcard" else "")
    traffic = Traffic(guest, initiator.login(target, PATIENT).disk)
    fabric.delete_device()
    fabric.add_device()
    traffic.resumes()
    traffic.stop()


def test_a_portal_waits_for_its_address_and_device(guest, fabric_kind, backstores, initiator):
    fabric = Fabric(guest, fabric_kind)
    target = specific_target(fabric, backstores)
    fabric.up()
    round_trip(initiator.login(target))


def test_a_portal_follows_its_address_to_another_device(guest, fabric, backstores, initiator):
    target = specific_target(fabric, backstores)
    other = Fabric(guest, fabric.kind, 1).up()
    guest.run(f"""
        ip address delete {fabric.address}/24 dev {fabric.netdev}
        ip address add {fabric.address}/24 dev {other.netdev}
    """)
    round_trip(initiator.login(target))


def test_bond_failover(guest, fabric_kind, backstores, initiator):
    guest.run("""
        modprobe bonding max_bonds=0
        ip link add lab0 type bond mode active-backup miimon 100
        for member in lab1 lab2; do
            ip link add $member type dummy
            ip link set $member master lab0
        done
    """)
    fabric = Fabric(guest, fabric_kind, netdev="lab0").up()
    target = specific_target(fabric, backstores)
    session = initiator.login(target, PATIENT | QUICK_PINGS)
    traffic = Traffic(guest, session.disk)
    guest.run("ip link set lab0 type bond active_slave lab2")
    traffic.resumes()
    traffic.stop()
    session.logout()
    round_trip(initiator.login(target))
    health.release_initiator(guest)
