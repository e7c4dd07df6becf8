# SPDX-License-Identifier: GPL-2.0
"""dm-multipath over open-iscsi leaves a path that is silently cut, with a write still on it."""

import pytest

from tools.lab import Backstores, Initiator, Target
from wire.harness import Freezer, Overtaker
from workloads import QUICK_PINGS

FAIL_FAST = QUICK_PINGS | {"node.session.timeo.replacement_timeout": 1}


@pytest.fixture
def target(pair, fabric_kind):
    return Target(pair.fabrics(fabric_kind)[0].up()).up()


def log_in_twice(pair, target, lun):
    """Join the LUN's disks as /dev/mapper/both, and return the session that this prefers."""
    kind, initiator = target.fabric.kind, Initiator(pair.initiator)
    pair.fabrics(kind)[1].up()
    second, _ = (fabric.up() for fabric in pair.fabrics(kind, 1))
    portals = [target.portal, f"{second.address}:{target.port}"]
    sessions = initiator.login_all([initiator.node(target, FAIL_FAST, portal=p) for p in portals])
    disks = [session.disks[lun] for session in sessions]
    groups = " ".join(f"service-time 0 1 0 {disk}" for disk in disks)
    pair.initiator.run(f"""
        modprobe -a dm_multipath dm_service_time
        dmsetup create both --table "0 $(blockdev --getsz {disks[0]}) multipath 0 0 2 1 {groups}"
        for data in old new; do busybox head -c 1048576 /dev/urandom >/tmp/$data; done
    """)
    return sessions[0]


def write(data, size, disk="/dev/mapper/both"):
    return f"dd if=/tmp/{data} of={disk} bs={size} count=1 oflag=direct status=none"


def assert_new_data_lasts(pair, size):
    """The backend has just let go of the old write."""
    pair.initiator.run(f"""
        sleep 2
        dd if=/dev/mapper/both of=/tmp/read bs={size} count=1 iflag=direct status=none
        cmp --bytes=$(stat -c %s /tmp/read) /tmp/read /tmp/new
    """)
    pair.impair("")


def test_write_behind_a_stalled_lun(pair, target):
    backstores, guest = Backstores(pair.target), pair.initiator
    freezer = Freezer(target, backstores)
    first = log_in_twice(pair, target, target.add_lun(backstores.ramdisk()))
    with freezer.frozen() as asleep:
        guest.spawn(write("old", "4k", first.disks[freezer.lun]))
        asleep(1)
        old = guest.spawn(write("old", "4k"))
        guest.run("sleep 1")
        pair.impair("loss 100%")
        old.wait()
        guest.run(write("new", "4k"))
    assert_new_data_lasts(pair, "4k")


def test_write_inside_the_backend(pair, target):
    overtaker, guest = Overtaker(target, Backstores(pair.target)), pair.initiator
    first = log_in_twice(pair, target, overtaker.lun)
    with overtaker.holding() as let_others_pass:
        writes = guest.spawn(f"{write('old', '256k')}; {write('new', '256k')}")
        let_others_pass()
        pair.impair("loss 100%")
        guest.wait_until(f"grep -q FREE {first.sysfs}/state")
        guest.run("sleep 3")
    writes.wait()
    assert_new_data_lasts(pair, "256k")
