# SPDX-License-Identifier: GPL-2.0
"""What is tried, and what is measured."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from .initiator import Initiator
from .machine import FailedError
from .target import BLOCK_DEVICE, RAMDISK, Target

KERNEL_REPORT = re.compile(
    r"WARNING:|BUG[: ]|Oops|Call Trace|blocked for more than|detected stall|DMAR:.*fault"
    r"|IO_PAGE_FAULT|dump[ _]error cqe|DMA-API:"
)
# Linux's initiator fails a command that it gets just as its connection ends.
INITIATORS_RACE = "Failed to init task"
DISTURBANCES = 3


def _disconnect(target: Target, initiator: Initiator) -> None:
    for _ in range(DISTURBANCES):
        initiator.await_io(BLOCK_DEVICE)
        target.drop_sessions()


def _abort(target: Target, initiator: Initiator) -> None:
    initiator.shorten_timeout(BLOCK_DEVICE)
    initiator.await_io(BLOCK_DEVICE)
    try:
        target.hold(True)
        initiator.await_abort(BLOCK_DEVICE)
    finally:
        target.hold(False)


def _reset(_: Target, initiator: Initiator) -> None:
    for _round in range(DISTURBANCES):
        initiator.await_io(BLOCK_DEVICE)
        initiator.reset(BLOCK_DEVICE)


@dataclass(frozen=True)
class Trial:
    name: str
    sizes: str = "512-128k"
    depth: int = 32
    segment: int = 8192
    unsolicited: bool = False
    sessions: int = 1
    lun: int = BLOCK_DEVICE
    disturb: Callable[[Target, Initiator], None] | None = None


TRIALS = [
    Trial("sizes from 512 bytes to 1 MiB", "512-1m", 16),
    Trial("depth 1", "512-64k", 1),
    Trial("depth 256", "64k-256k", 256, lun=RAMDISK),
    Trial("segments of 512 bytes", "512-16k", segment=512),
    Trial("segments of 64 KiB, unsolicited data", "512-512k", segment=65536, unsolicited=True),
    Trial("segments of 256 KiB", "512-512k", segment=262144),
    Trial("8 sessions", sessions=8, depth=16),
    Trial("disconnects", disturb=_disconnect),
    Trial("aborts", disturb=_abort),
    Trial("LUN resets", disturb=_reset),
]

# Each has a name, fio's rw and bs, and a depth.
LOADS = [
    ("4 KiB reads, depth 1", "randread", "4k", 1),
    ("4 KiB reads, depth 64", "randread", "4k", 64),
    ("4 KiB writes, depth 64", "randwrite", "4k", 64),
    ("512 KiB reads, depth 8", "read", "512k", 8),
    ("512 KiB writes, depth 8", "write", "512k", 8),
]


@dataclass
class Outcome:
    name: str
    # Empty if it passed.
    fault: str = ""
    verified_bytes: int = 0
    log: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Measurement:
    name: str
    iops: int
    median_us: int
    p99_us: int
    target_cpu_us_per_io: float


def _kernel_cpu_seconds() -> float:
    """Of all CPUs, in the system, in interrupts and in soft interrupts."""
    ticks = Path("/proc/stat").read_text().split()
    return sum(int(ticks[n]) for n in (3, 6, 7)) / os.sysconf("SC_CLK_TCK")


class Tester:
    def __init__(self, target: Target, initiator: Initiator, seconds: float) -> None:
        self.target = target
        self.initiator = initiator
        self.seconds = seconds
        self.new_log_lines()

    def new_log_lines(self) -> list[str]:
        machines = dict.fromkeys([self.target.machine, self.initiator.machine])
        return [line for machine in machines for line in machine.new_log_lines()]

    def _move_data(self, trial: Trial, seconds: float) -> int:
        """Return how many bytes were read back and verified."""
        # Disturbances need the I/O to outlast them.
        seconds = max(seconds, 20) if trial.disturb else seconds
        options = {"rw": "randwrite", "bsrange": trial.sizes, "iodepth": trial.depth}
        options |= {"verify": "crc32c", "verify_fatal": 1, "verify_state_save": 0}
        with self.initiator.fio(trial.lun, seconds, verify_backlog=trial.depth, **options) as fio:
            if trial.disturb:
                trial.disturb(self.target, self.initiator)
            verified = [int(job["read"]["io_bytes"]) for job in fio.finish()]
        # A slow host may not have finished its first writes.
        if not all(verified):
            if seconds > 60:
                raise FailedError(f"no data was read back in {seconds:.0f} s")
            return self._move_data(trial, 4 * seconds)
        # A mistake made both ways would cancel out.
        if trial is TRIALS[0] and self.initiator.checksum(trial.lun) != self.target.checksum():
            raise FailedError("the initiator reads other data than the disk holds")
        return sum(verified)

    def _attempt(self, trial: Trial) -> Outcome:
        outcome = Outcome(trial.name)
        try:
            self.target.offer(trial.depth, trial.unsolicited)
            pings = trial.disturb is not _abort
            with self.initiator.logged_in(trial.sessions, trial.depth, trial.segment, pings):
                try:
                    outcome.verified_bytes = self._move_data(trial, self.seconds)
                finally:
                    outcome.log = self.new_log_lines()
        except FailedError as error:
            outcome.fault = str(error)

        lost = [line for line in outcome.log if self.initiator.lost_connection(line)]
        if lost and trial.disturb is not _disconnect:
            outcome.fault = outcome.fault or f"the connection was lost: {lost[0]}"
        outcome.log += self.new_log_lines()
        if reports := [line for line in outcome.log if KERNEL_REPORT.search(line)]:
            outcome.fault = f"the kernel reported: {reports[0]}"
        return outcome

    def verify(self, trial: Trial) -> Outcome:
        for _ in range(3):
            outcome = self._attempt(trial)
            excused = trial.disturb is _disconnect and "Input/output error" in outcome.fault
            if not (excused and any(INITIATORS_RACE in line for line in outcome.log)):
                break
        outcome.log = outcome.log[-100:] if outcome.fault else []
        return outcome

    def measure(self, name: str, pattern: str, size: str, depth: int) -> Measurement:
        """In a session of the caller's."""
        before = _kernel_cpu_seconds()
        with self.initiator.fio(RAMDISK, self.seconds, rw=pattern, bs=size, iodepth=depth) as fio:
            (job,) = fio.finish()
        used = _kernel_cpu_seconds() - before
        result = job["read" if "read" in pattern else "write"]
        median, p99 = (result["clat_ns"]["percentile"][f"{n}.000000"] // 1000 for n in (50, 99))
        cpu = round(used * 1e6 / result["total_ios"], 1)
        return Measurement(name, round(result["iops"]), median, p99, cpu)
