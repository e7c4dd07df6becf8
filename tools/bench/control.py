# SPDX-License-Identifier: GPL-2.0
"""Rows for login, teardown and discovery."""

import time

from selftests.initiator.agent import Agent
from selftests.initiator.storm import storm
from tools.lab import LabError, apt, openiscsi
from tools.lab.configfs import LIO

from .counter import Mark
from .results import Figures
from .stand import TIMEOUT, Stand


def _measure(stand: Stand, script: str, units: int) -> Figures:
    """Count a script's instructions, and its time by the guest's clock, which includes sleeps."""
    stamp = "busybox sync -f /proc; date +%s%N"
    start, stop = Mark("__x64_sys_syncfs", 1), Mark("__x64_sys_syncfs", 2)
    counts, output = stand.counter.measure(
        stand.guest, f"{stamp}\n{script}\n{stamp}", start, stop, TIMEOUT
    )
    began, ended = map(int, output.split())
    return {**stand.figures(counts, units), "elapsed us": (ended - began) / 1000 / units}


def _expect_lines(stand: Stand, script: str, expected: int) -> None:
    if (found := len(stand.guest.run(script).splitlines())) != expected:
        raise LabError(f"{found} lines instead of {expected} from: {script}")


def login(stand: Stand, sessions: int) -> Figures:
    figures = _measure(stand, stand.login_command(sessions, scan=False), sessions)
    _expect_lines(stand, "ls /sys/class/iscsi_session", sessions)
    return figures


def log_in_at_once(stand: Stand, count: int) -> Figures:
    """With the scripted initiator, since iscsid takes its logins one by one."""
    apt.install(["librdmacm-dev"])
    target, chap = stand.target, ("bench", "a-secret-of-some-length")
    target.add_acl(openiscsi.NAME, userid=chap[0], password=chap[1])
    target.set_attribs(authentication=1)
    agent, address = Agent(stand.guest), (target.fabric.address, target.port)
    began = time.monotonic()
    sessions = storm(agent, address, openiscsi.NAME, target.iqn, count, chap)
    admitted = sum(bool(session.tsih) for session in sessions)
    return {"admitted": admitted, "elapsed ms": (time.monotonic() - began) * 1000}


def teardown(stand: Stand, sessions: int) -> Figures:
    # Left running, iscsid would try to log in again meanwhile.
    stand.guest.run("busybox killall -STOP iscsid")
    return _measure(stand, f"echo 0 >{stand.target.tpg}/enable", sessions)


def discovery(stand: Stand, targets: int) -> Figures:
    target = stand.target
    stand.guest.run(
        f"""
        cd {LIO}/iscsi
        groups=$(seq -f {target.iqn}%g/tpgt_1 2 {targets})
        mkdir -p $(printf '%s/np/0.0.0.0:{target.port} ' $groups)
        for group in $groups; do
            echo 1 >$group/np/0.0.0.0:{target.port}/iser
            echo 1 >$group/attrib/generate_node_acls
            echo 1 >$group/enable
        done
        """,
        TIMEOUT,
    )
    discover = f"iscsiadm -m discovery -t st -p {target.portal} -I iser -o nonpersistent"
    figures = _measure(stand, f"{discover} >/tmp/found", targets)
    _expect_lines(stand, "cat /tmp/found", targets)
    return figures
