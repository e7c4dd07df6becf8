# SPDX-License-Identifier: GPL-2.0
"""The command line, the order of the steps, and cleaning up however they end."""

from __future__ import annotations

import argparse
import contextlib
import ipaddress
import os
import signal
import sys
import time
from pathlib import Path

from . import initiator as open_iscsi
from .machine import FailedError, Machine
from .report import Report, describe, printable
from .target import Target
from .trials import KERNEL_REPORT, LOADS, TRIALS, Outcome, Tester

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
STATUSES = {"PASSED": 0, "FAILED": 1, "INCOMPLETE": 2}
STEPS = len(TRIALS) + len(LOADS)


def _say(text: str, end: str = "\n") -> None:
    """A terminal that has hung up must not keep us from cleaning up."""
    with contextlib.suppress(OSError):
        print(text, end=end, flush=True)


def _interrupt(*_: object) -> None:
    _ignore_signals()
    raise KeyboardInterrupt


def _ignore_signals() -> None:
    for number in SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def _address(text: str) -> str:
    try:
        address = ipaddress.ip_address(text.strip().strip("[]"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is no IP address; give it no port") from None
    if address.is_unspecified or address.is_loopback:
        raise argparse.ArgumentTypeError("give the address of the adapter's own interface")
    return str(address)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="isert-qualify",
        description="Test the iSER target on this host's adapter, with a RAM disk of its own.",
        epilog="Exit status: 0 passed, 1 failed, 2 not tested to the end.",
    )
    add = parser.add_argument
    add("address", metavar="ADDRESS", type=_address, help="of the adapter's interface on this host")
    add("-i", "--initiator", metavar="HOST", default="", help="log in from there, by ssh as root")
    add("-s", "--seconds", type=float, default=12, help="for each step (default 12)")
    add("-o", "--output", metavar="STEM", help="write STEM.txt and STEM.json")
    arguments = parser.parse_args()
    arguments.output = arguments.output or time.strftime("isert-qualify-%Y%m%d-%H%M%S")
    if not 1 <= arguments.seconds <= 86400:
        parser.error("--seconds takes 1 to 86400")
    if not os.access(Path(arguments.output).parent, os.W_OK):
        parser.error(f"cannot write the report to {arguments.output}")
    return arguments


def _run(tester: Tester, report: Report) -> None:
    target, initiator = tester.target, tester.initiator
    with initiator.logged_in(1, 32, 8192):
        report.system = describe(target, initiator.machine)
    _say(printable(f"Testing {report.system['device']} at {target.portal}."))

    for step, trial in enumerate(TRIALS, 1):
        _say(f"[{step:2}/{STEPS}] {trial.name}: ", end="")
        report.trials.append(tester.verify(trial))
        _say(printable(report.trials[-1].fault or "ok"))
        # The kernel may be damaged by now.
        if report.trials[-1].fault:
            return

    measuring = Outcome("measurements")
    try:
        target.offer(64, unsolicited=False)
        with initiator.logged_in(1, 64, 8192):
            for step, load in enumerate(LOADS, len(TRIALS) + 1):
                _say(f"[{step:2}/{STEPS}] {load[0]}: ", end="")
                report.measurements.append(tester.measure(*load))
                _say(f"{report.measurements[-1].iops} IOPS")
    except FailedError as error:
        measuring.fault = str(error)
    measuring.log = tester.new_log_lines()
    measuring.fault = next(filter(KERNEL_REPORT.search, measuring.log), measuring.fault)
    if measuring.fault:
        report.trials.append(measuring)


def _qualify(arguments: argparse.Namespace, report: Report) -> None:
    undoings: list[tuple[Machine, str, str]] = []
    here = Machine()
    there = Machine(arguments.initiator) if arguments.initiator else here
    try:
        for number in SIGNALS:
            signal.signal(number, _interrupt)
        here.require("modprobe", "dmsetup", "losetup", "rdma", "unshare", "dmesg")
        there.require(*open_iscsi.PROGRAMS)
        if not here.run("ip", f"ip -oneline address show to {arguments.address}"):
            raise FailedError(f"no interface of this host has the address {arguments.address}")

        target = Target(here, arguments.address)
        target.create(lambda *undoing: undoings.append(undoing))
        initiator = open_iscsi.Initiator(there, target)
        initiator.create(lambda *undoing: undoings.append(undoing))
        _run(Tester(target, initiator, arguments.seconds), report)
    except FailedError as error:
        report.incomplete = str(error)
    except KeyboardInterrupt:
        report.incomplete = "interrupted"
    finally:
        _ignore_signals()
        for machine, what, script in reversed(undoings):
            try:
                machine.run(f"{what} on {machine.name}", script)
            except FailedError as error:
                report.left_behind.append(str(error))


def main() -> int:
    arguments, report = _arguments(), Report()
    _qualify(arguments, report)
    _say(f"\n{report.text(with_logs=False)}", end="")
    if report.system:
        report.save(arguments.output)
        _say(f"The report is in {arguments.output}.txt and {arguments.output}.json.")
    return STATUSES[report.verdict]


sys.exit(main())
