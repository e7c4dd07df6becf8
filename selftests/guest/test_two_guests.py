# SPDX-License-Identifier: GPL-2.0
"""A target and an initiator in two guests: loss, delay, partitions and power cuts."""

import shlex

import pytest

from tools.lab import Backstores, Initiator, Target, health
from tools.lab.configfs import writes
from tools.lab.openiscsi import NAME
from tools.lab.target import IQN
from workloads import PATIENT, QUICK_PINGS, Fio, Ledger, Traffic, round_trip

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


def on_the_host(backstores):
    return backstores.fileio(buffered=False, file="/share/disk")


def cut_power(pair, kind):
    """Bring back a target that serves on_the_host()."""
    pair.target.power_off()
    surviving = (pair.target.share / "disk").read_bytes()
    pair.restart_target()
    health.load_module(pair.target)
    (pair.target.share / "disk").write_bytes(surviving)
    serve(pair, kind, on_the_host)


def start_multipathd(guest, *overrides):
    lines = ["defaults {", "find_multipaths no", "user_friendly_names yes", "polling_interval 1"]
    lines += [
        "max_polling_interval 1",
        "}",
        "overrides {",
        "fast_io_fail_tmo 1",
        "failback immediate",
    ]
    guest.run(f"""
        unset DM_DISABLE_UDEV
        modprobe -a dm_multipath dm_round_robin dm_service_time scsi_dh_alua
        /lib/systemd/systemd-udevd --daemon 2>/dev/null
        printf '%s\\n' {shlex.join([*lines, *overrides, "}"])} >/etc/multipath.conf
        udevadm trigger --settle --action=add --subsystem-match=block --sysname-match='sd*'
        multipathd
    """)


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
    start_multipathd(guest, "path_grouping_policy multibus", "no_path_retry fail")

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
    session = connect(pair, fabric_kind).login(
        serve(pair, fabric_kind, on_the_host), PATIENT | QUICK_PINGS
    )
    # fio never repeats a write that was acknowledged, and reads all of them at the end.
    fio = Fio(pair.initiator, {"filename": session.disk}, size="8M", bs="32k", iodepth=8, rate="4m")
    pair.initiator.wait_until(f"set -- $(cat {session.block_sysfs}/stat); [ $5 -ge 32 ]")
    assert fio.job.running
    cut_power(pair, fabric_kind)
    fio.verified(reconnects=True)


def test_the_targets_link_goes_down_and_up_under_io(pair, fabric_kind):
    session = connect(pair, fabric_kind).login(serve(pair, fabric_kind), PATIENT | QUICK_PINGS)
    ledger = Ledger(pair.initiator, session.disk)
    pair.target.run("ip link set eth0 down")
    pair.initiator.wait_until(f"! grep -q LOGGED_IN {session.sysfs}/state")
    assert pair.target.run("cat /sys/kernel/isert/portals/*/state") == "waiting"
    pair.target.run("ip link set eth0 up")
    if fabric_kind == "rxe":
        # It has put its CM's queue pair into the error state, for good.
        pair.target.run("rdma link delete rxe0; rdma link add rxe0 type rxe netdev eth0")
    ledger.flows()
    ledger.stop()


@pytest.mark.long
@pytest.mark.fabrics("rxe")
def test_repeated_power_cuts_with_many_sessions(pair, fabric_kind):
    initiator, target = connect(pair, fabric_kind), serve(pair, fabric_kind, on_the_host)
    nodes = [initiator.node(target, PATIENT, name=f"{NAME}.{n}") for n in range(30)]
    sessions = initiator.login_all(nodes, timeout=180)
    ledgers = [Ledger(pair.initiator, sessions[n].disk, place=n) for n in range(4)]
    for _ in range(3):
        cut_power(pair, fabric_kind)
        pair.target.wait_until("[ $(cat /sys/kernel/isert/portals/*/logins) -ge 30 ]", 120)
        for ledger in ledgers:
            ledger.flows()
    for ledger in ledgers:
        ledger.stop()
    assert pair.initiator.run("cat /sys/class/iscsi_session/*/state").split() == ["LOGGED_IN"] * 30


@pytest.mark.long
def test_alua_states_change_under_io(pair, fabric_kind):
    guest, initiator = pair.initiator, connect(pair, fabric_kind)
    backstore = Backstores(pair.target).ramdisk()
    fabrics = pair.fabrics(fabric_kind)[0].up(), *(f.up() for f in pair.fabrics(fabric_kind, 1))
    targets = [Target(fabric, f"{IQN}-{n}") for n, fabric in enumerate(fabrics[:2])]
    groups = [f"{backstore.path}/alua/path{n}" for n in range(2)]
    for n, target in enumerate(targets):
        target.up(target.fabric.address).add_lun(backstore)
        pair.target.run(f"""
            mkdir {groups[n]}
            {writes(groups[n], {"tg_pt_gp_id": n + 1, "alua_access_type": 1})}
            echo path{n} >{target.tpg}/lun/lun_0/alua_tg_pt_gp
        """)
    guest.run("modprobe scsi_dh_alua")
    sessions = initiator.login_all([initiator.node(target) for target in targets])
    start_multipathd(
        guest, "path_grouping_policy group_by_prio", "no_path_retry queue", "prio alua"
    )
    guest.wait_until("[ $(multipathd show paths raw format %t | grep -c active) = 2 ]", 90)
    ledger = Ledger(guest, "/dev/dm-0")

    optimized, slower, standby, transitioning = 0, 1, 2, 15
    for active, other in (1, standby), (0, slower), (1, slower), (0, standby):
        for state, group in (transitioning, 1 - active), (optimized, active), (other, 1 - active):
            pair.target.run(f"echo {state} >{groups[group]}/alua_access_state")
        written = f"$(awk '{{ print $5 }}' {sessions[active].block_sysfs}/stat)"
        guest.run(f"old={written}; until [ {written} -gt $((old + 3)) ]; do sleep 1; done")
        ledger.flows()
    ledger.stop()
