# SPDX-License-Identifier: GPL-2.0
"""Returning a guest to its state after boot, and finding what went wrong in it meanwhile."""

import re

from . import coverage, kernels, strict
from .channel import GuestTimeoutError
from .guest import Guest
from .host import LabError

KERNEL_REPORT = re.compile(
    r"WARNING:|BUG[: ]|Oops|Call Trace:|general protection|Kernel panic|blocked for more than"
    r"|detected stall|UBSAN:|DMA-API: .*(?:device driver|exceeded|cacheline)|kmemleak: \d+ new"
)

# EXTENDED COPY keeps a command of LIO's own on the stack, and does not tell the object debugger.
# pscsi calls kmap() in an interrupt, which on 64 bits does nothing but check that it may sleep.
_LIOS_OWN_REPORT = re.compile(
    r"ODEBUG: object \w+ is on stack(?:(?!end trace).)*target_xcopy_do_work.*?end trace"
    r"|BUG: sleeping [^\n]*highmem-internal(?:(?!</TASK>).)*pscsi_req_done.*?</TASK>",
    re.DOTALL,
)

# The pool of shared completion queues, and the management queue pair, are the core's.
_LEAKS = """
    printf 'resource show %s\\n' qp cm_id mr pd cq | rdma -batch - | grep -v -F '[ib_core]'
""".strip()

_REMOVE_DEVICES = """
    for device in /sys/class/infiniband/*; do
        [ ! -e $device ] || rdma link delete ${device##*/}
    done
"""

_REMOVE_LINKS = """
    for link in /sys/class/net/lab*; do
        [ ! -e $link ] || ip link delete ${link##*/}
    done
    for link in /sys/class/net/eth*; do
        [ ! -e $link ] || ip address flush dev ${link##*/} scope global
        [ ! -e $link ] || tc qdisc change dev ${link##*/} root netem loss 0%
    done
"""


def loaded_module(guest: Guest) -> str:
    """Say which ib_isert is loaded. The stock one has no version."""
    return guest.run("cd /sys/module/ib_isert; [ -e version ] && echo ours || echo stock")


def load_module(guest: Guest) -> None:
    """Load ib_isert as LIO would, and make sure that it is the one that was asked for."""
    if guest.options.strict:
        strict.configure(guest)
    guest.run("modprobe ib_isert")
    loaded = loaded_module(guest)
    if loaded != guest.options.module:
        raise LabError(f"wanted ib_isert to be {guest.options.module}, but it is {loaded}")


def release_initiator(guest: Guest) -> None:
    """Delete the RDMA devices under ib_iser.

    Until then it keeps a connection whose peer never answered its disconnect, for over a minute.
    """
    guest.run(_REMOVE_DEVICES)


def _tear_down(guest: Guest) -> None:
    jobs = guest.kill_jobs()
    guest.run("lab-clear")
    for job in jobs:
        job.wait(check=False)
    if guest.attempt(f'await 5 "! {_LEAKS}" >/dev/null').status:
        raise LabError(f"leaked RDMA objects:\n{guest.attempt(_LEAKS).stdout}")
    guest.run(_REMOVE_DEVICES + _REMOVE_LINKS)
    if guest.options.strict and (slots := strict.leaked_slots(guest)):
        raise LabError(f"leaked DMA mappings: {slots} slots of the bounce buffer")


def reset(guest: Guest) -> tuple[list[str], str]:
    """Undo all set-up. Return the problems, any of which spoils the guest, and the kernel log."""
    problems = []
    try:
        try:
            _tear_down(guest)
        except GuestTimeoutError as error:
            problems.append(f"teardown is stuck: {error}")
            guest.run("echo w >/proc/sysrq-trigger", timeout=15)
        except LabError as error:
            problems.append(f"teardown failed: {error}")
        log = guest.run("busybox dmesg -c", timeout=15)
    except LabError:
        problems.append("the guest does not answer")
        log = guest.console()
    log = _LIOS_OWN_REPORT.sub("", log)
    if report := KERNEL_REPORT.search(log):
        start = log.rfind("\n", 0, report.start()) + 1
        problems.append(f"kernel report:\n{log[start:]}")
    return problems, log


def leaked_memory(guest: Guest) -> str:
    """Return kmemleak's report on all that the debug kernel has allocated since boot."""
    # It reports what is 5 s old and unchanged between two scans. The module names its frames.
    script = """
        modprobe ib_isert
        cd /sys/kernel/debug
        sleep 5 & echo scan >kmemleak; wait
        echo scan >kmemleak
        head -c 8000 kmemleak
    """
    return guest.run(script, timeout=300)


def finish(guest: Guest) -> list[str]:
    """Do what is too slow for every test, once a guest has been reset for the last time."""
    if guest.options.kernel != kernels.DEBUG:
        return []
    if guest.options.module == "ours":
        coverage.collect(guest)
    report = leaked_memory(guest)
    return [f"memory leaked in this guest:\n{report}"] if report else []
