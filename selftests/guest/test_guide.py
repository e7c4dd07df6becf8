# SPDX-License-Identifier: GPL-2.0
"""The examples of the administrator's guide. Those that install are in selftests/install."""

import re

import pytest

import guide
from tools.lab import Fabric, health, isertctl
from workloads import Traffic, connection_values, round_trip


@pytest.fixture
def netdev(guest):
    """The guide's interface, and its disk."""
    isertctl.install(guest)
    fabric = Fabric(guest, "rxe")
    fabric.add_netdev()
    guest.run("modprobe brd rd_nr=1 rd_size=32768")
    return fabric.netdev


def assert_serves(guest):
    assert guest.run(guide.example("check")) == "No problems found."
    session = guide.log_in(guest)
    round_trip(session, sizes=[4096, 65536])
    guest.run(f"cmp --bytes=68K {session.disk} {guide.values()['DISK']}")


def test_rtslib(guest, netdev):
    guest.run(guide.example("rxe", "rtslib", NETDEV=netdev), timeout=120)
    assert_serves(guest)


def test_targetcli_on_soft_iwarp(guest, netdev):
    script = guide.example("siw", "targetcli", NETDEV=netdev)
    guest.run("lab-start-dbus\n" + script.replace("targetcli", "unshare --net targetcli"), 120)
    assert "[other-namespace]" in guest.attempt("isertctl check").stdout
    guest.run(guide.example("siw-portals"))
    assert_serves(guest)


def test_configfs_tuning_and_watching(guest, netdev):
    guest.run(guide.example("rxe", "configfs", NETDEV=netdev))
    assert_serves(guest)
    assert connection_values(guest, "window", "recv_segment_length") == [64, 8192]

    guest.run(guide.example("tune-target", "tune-initiator"))
    session = guide.session(guest)
    assert connection_values(guest, "window", "recv_segment_length") == [128, 65536]
    assert guest.run(f"cat {session.block_sysfs}/device/queue_depth") == "128"

    output = guest.run(guide.example("watch"))
    assert re.search(r"^0.0.0.0:3260 +listening", output, re.MULTILINE)
    assert re.search(rf"^{guide.values()['INITIATOR']} +128 +64.0K", output, re.MULTILINE)
    assert "1 connection: " in output
    assert re.search(r"^ *\d+ +0 .* iblock/disk0", guest.run(guide.example("slow")), re.MULTILINE)
    assert re.search(r" administrator +iqn", guest.run(guide.example("history")))


def test_multipath(guest, netdev):
    guest.run(guide.example("rxe", "configfs", NETDEV=netdev))
    second = Fabric(guest, "rxe", index=1).up()
    guest.run("""
        rm -rf /etc/multipath.conf /etc/multipath
        modprobe -a dm_multipath dm_service_time scsi_dh_alua
        /lib/systemd/systemd-udevd --daemon 2>/dev/null
    """)
    guide.log_in(guest)
    guest.run(
        "unset DM_DISABLE_UDEV\n" + guide.example("second-path", ADDRESS2=second.address), 120
    )
    assert guest.run("multipath -ll").count("active ready running") == 2
    Traffic(guest, "/dev/dm-0").stop()


def test_swapping_the_stock_module_for_ours_under_io(guest, netdev):
    guest.run("rmmod ib_isert; insmod /lib/modules/*/kernel/ib_isert.ko")
    guest.run(guide.example("rxe", "configfs", NETDEV=netdev))
    assert "[stock-module]" in guest.attempt("isertctl check").stdout
    traffic = Traffic(guest, guide.log_in(guest).disk)

    assert "Reloaded: isert-ng" in guest.run(guide.example("swap"))
    assert health.loaded_module(guest) == "ours"
    traffic.resumes()
    traffic.stop()
    assert guest.run("isertctl check") == "No problems found."
