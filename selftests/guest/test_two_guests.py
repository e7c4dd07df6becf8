# SPDX-License-Identifier: GPL-2.0
"""A target and an initiator in two guests: loss, delay, partitions and power cuts."""

from tools.lab import Backstores, Initiator, Target, health
from tools.lab.configfs import writes
from tools.lab.openiscsi import NAME
from workloads import PATIENT, QUICK_PINGS, Fio, Traffic, round_trip

DROPPED = "tc -s qdisc show dev eth0 | grep -oP 'dropped \\K[0-9]+'"


def serve(pair, kind, make_backstore=Backstores.ramdisk):
    target = Target(pair.fabrics(kind)[0].up())
    target.create()
    target.add_lun(make_backstore(Backstores(pair.target)))
    target.add_portal()
    return target


def connect(pair, kind):
    pair.fabrics(kind)[1].up()
    return Initiator(pair.initiator)


def test_loss_and_delay(pair, fabric_kind):
    session = connect(pair, fabric_kind).login(serve(pair, fabric_kind), PATIENT)
    pair.impair("delay 2ms loss 0.5%")
    traffic = Traffic(pair.initiator, session.disk)
    for guest in (pair.initiator, pair.target):
        before = guest.run(DROPPED)
        guest.wait_until(f"[ $({DROPPED}) -gt {before} ]", 60)
    traffic.stop()
    pair.impair("")


def test_a_partition_under_io(pair, fabric_kind):
    session = connect(pair, fabric_kind).login(serve(pair, fabric_kind), PATIENT | QUICK_PINGS)
    traffic = Traffic(pair.initiator, session.disk)
    pair.impair("loss 100%")
    pair.initiator.wait_until(f"! grep -q LOGGED_IN {session.sysfs}/state")
    pair.impair("")
    traffic.resumes()
    traffic.stop()


def test_multipath_hides_each_failing_path(pair, fabric_kind):
    guest = pair.initiator
    target, initiator = serve(pair, fabric_kind), connect(pair, fabric_kind)
    second, _ = (fabric.up() for fabric in pair.fabrics(fabric_kind, 1))
    portals = [target.portal, f"{second.address}:{target.port}"]
    sessions = initiator.login_all([initiator.node(target, QUICK_PINGS, portal=p) for p in portals])
    guest.run("""
        unset DM_DISABLE_UDEV
        modprobe -a dm_multipath dm_round_robin dm_service_time scsi_dh_alua
        /lib/systemd/systemd-udevd --daemon 2>/dev/null
        printf '%s\\n' 'defaults {' 'find_multipaths no' 'user_friendly_names yes' \\
            'polling_interval 1' 'max_polling_interval 1' '}' \\
            'overrides {' 'path_grouping_policy multibus' 'no_path_retry fail' \\
            'fast_io_fail_tmo 1' '}' >/etc/multipath.conf
        udevadm trigger --settle --action=add --subsystem-match=block --sysname-match='sd*'
        multipathd
    """)

    def wait_for_path(session, state):
        path = f"{session.disk.removeprefix('/dev/')} {state}"
        guest.wait_until(f"multipathd show paths raw format '%d %t' | grep -qx '{path}'", 90)

    for session in sessions:
        wait_for_path(session, "active")
    traffic = Traffic(guest, "/dev/dm-0")
    for link, session in enumerate(sessions):
        pair.impair("loss 100%", link)
        wait_for_path(session, "failed")
        traffic.flows()
        pair.impair("", link)
        wait_for_path(session, "active")
    traffic.stop()


def test_the_sessions_of_an_initiator_that_loses_power_go(pair, fabric_kind):
    target, initiator = serve(pair, fabric_kind), connect(pair, fabric_kind)
    names = [f"{NAME}.idle", f"{NAME}.busy"]
    acls = [target.add_acl(name) for name in names]
    for acl in acls:
        pair.target.run(writes(f"{acl}/attrib", {"nopin_timeout": 3, "nopin_response_timeout": 3}))
    _, busy = initiator.login_all([initiator.node(target, name=name) for name in names])
    Traffic(pair.initiator, busy.disk)

    pair.restart_initiator()
    for acl in acls:
        pair.target.wait_until(f"grep -q 'No active' {acl}/info", 15)
    round_trip(connect(pair, fabric_kind).login(target, name=names[1]))


def test_writes_acknowledged_before_the_target_loses_power_read_back(pair, fabric_kind):
    def on_the_host(backstores):
        return backstores.fileio(buffered=False, file="/share/disk")

    session = connect(pair, fabric_kind).login(
        serve(pair, fabric_kind, on_the_host), PATIENT | QUICK_PINGS
    )
    # fio never repeats a write that was acknowledged, and reads all of them at the end.
    fio = Fio(pair.initiator, {"filename": session.disk}, size="8M", bs="32k", iodepth=8, rate="4m")
    pair.initiator.wait_until(f"set -- $(cat {session.block_sysfs}/stat); [ $5 -ge 32 ]")
    pair.target.power_off()
    assert fio.job.running
    surviving = (pair.target.share / "disk").read_bytes()

    pair.restart_target()
    health.load_module(pair.target)
    (pair.target.share / "disk").write_bytes(surviving)
    serve(pair, fabric_kind, on_the_host)
    fio.verified(reconnects=True)
