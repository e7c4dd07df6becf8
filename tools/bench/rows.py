# SPDX-License-Identifier: GPL-2.0
"""What the benchmark measures."""

import dataclasses
from dataclasses import dataclass
from typing import Literal

KIB = 1024

# The block layer can merge the target's sequential requests, but not the others.
Pattern = Literal["read", "write", "randread", "randwrite", "mixed"]


@dataclass(frozen=True)
class Setup:
    """Rows that agree on this share their sessions. The defaults are the target's own."""

    fabric: str = "rxe"
    backstore: str = "iblock"
    sessions: int = 1
    # A data segment length, a command window and a largest command, or 0 for the default.
    segment_kib: int = 0
    window: int = 0
    max_command_kib: int = 0
    fragmented: bool = False
    cpus: int = 1


@dataclass(frozen=True)
class Workload:
    """Instructions for each I/O."""

    size: int
    pattern: Pattern
    # For each session.
    depth: int
    setup: Setup = Setup()

    @property
    def name(self) -> str:
        size = str(self.size) if self.size % KIB else f"{self.size // KIB}k"
        words = [size, self.pattern, str(self.depth)]
        words += [self.setup.fabric] * (self.setup.fabric != Setup.fabric)
        words += [self.setup.backstore] * (self.setup.backstore != Setup.backstore)
        words += [f"segment{self.setup.segment_kib}k"] * bool(self.setup.segment_kib)
        words += [f"sessions{self.setup.sessions}"] * (self.setup.sessions > 1)
        words += ["fragmented"] * self.setup.fragmented
        words += [f"cpus{self.setup.cpus}"] * (self.setup.cpus > 1)
        return "-".join(words)


@dataclass(frozen=True)
class Timing:
    """IOPS and latency by the host's clock."""

    workload: Workload

    @property
    def name(self) -> str:
        return f"fio-{self.workload.name}"


@dataclass(frozen=True)
class Sessions:
    """Logging in so many sessions, and then tearing them down."""

    count: int

    @property
    def name(self) -> str:
        return f"sessions-{self.count}"


@dataclass(frozen=True)
class Storm:
    """So many initiators that log in with CHAP at the same moment, by the host's clock."""

    count: int

    @property
    def name(self) -> str:
        return f"storm-{self.count}"


@dataclass(frozen=True)
class Discovery:
    targets: int

    @property
    def name(self) -> str:
        return f"discovery-{self.targets}"


@dataclass(frozen=True)
class IdleMemory:
    name: str = "idle-session"


@dataclass(frozen=True)
class Disk:
    """One that takes this long for each request. It holds a file system, or is used whole."""

    microseconds: int
    holds: Literal["device", "ext4", "xfs"]


# Cold reads and write-through writes of fileio; reads of iblock; a RAM LUN beside others.
Load = Literal["read", "write", "iblock", "ram", "ram+read", "ram+unmap"]


@dataclass(frozen=True)
class SlowDisk:
    """IOPS by the guest's clock, for 4 KiB at random offsets."""

    disk: Disk
    load: Load
    depth: int

    @property
    def name(self) -> str:
        return f"{self.disk.microseconds / 1000:g}ms-{self.disk.holds}-{self.load}-{self.depth}"


Row = Workload | Timing | Sessions | Storm | Discovery | IdleMemory | SlowDisk


def _both(size: int, depth: int, setup: Setup = Workload.setup) -> list[Workload]:
    return [Workload(size, "read", depth, setup), Workload(size, "write", depth, setup)]


def _small_and_large(setup: Setup) -> list[Workload]:
    return [*_both(4 * KIB, 32, setup), *_both(64 * KIB, 16, setup)]


_PURE_PATTERNS: list[Pattern] = ["read", "write", "randread", "randwrite"]

_MAIN = [
    Workload(4 * KIB, "read", 1),
    *_both(4 * KIB, 32),
    Workload(16 * KIB, "write", 32),
    *_both(64 * KIB, 16),
    *_both(512 * KIB, 4),
]

_FILE_LOADS: list[Load] = ["read", "write"]
_RAM_LOADS: list[Load] = ["ram", "ram+read", "ram+unmap"]
_SLOW_DISKS = [
    disk
    for time in (10_000, 2000, 200)
    for disk in (Disk(time, "device"), Disk(time, "ext4"), Disk(time, "xfs"))
]

SUITES: dict[str, list[Row]] = {
    "main": [
        Workload(4 * KIB, "randread", 32),
        Workload(4 * KIB, "randwrite", 32),
        Workload(16 * KIB, "randwrite", 32),
        Workload(64 * KIB, "randread", 16),
        Workload(64 * KIB, "randwrite", 16),
        *_MAIN,
    ],
    "slow-disks": [
        *(SlowDisk(disk, load, 32) for disk in _SLOW_DISKS for load in _FILE_LOADS),
        *(SlowDisk(disk, load, 64) for disk in _SLOW_DISKS[:3] for load in _FILE_LOADS),
        SlowDisk(_SLOW_DISKS[0], "iblock", 32),
        *(SlowDisk(_SLOW_DISKS[0], load, 1) for load in _RAM_LOADS),
    ],
    "sizes": [
        *_both(512, 32),
        *_both(3584, 32),
        *_both(8 * KIB, 32),
        *_both(68 * KIB + 512, 16),
        # The largest command that ib_iser sends over rxe.
        *_both(2044 * KIB, 2, Setup(max_command_kib=2044)),
    ],
    "mixes": [Workload(4 * KIB, "mixed", 32), Workload(64 * KIB, "mixed", 16)],
    "depths": [
        Workload(4 * KIB, "write", 1),
        *_both(4 * KIB, 8),
        *_both(4 * KIB, 128, Setup(window=128)),
        *_both(4 * KIB, 512, Setup(window=512)),
    ],
    "segments": [
        Workload(size * KIB, "write", 16, Setup(segment_kib=segment))
        for segment in (8, 64)
        for size in (4, 64)
    ],
    "backstores": [
        *_small_and_large(Setup(backstore="fileio")),
        *_small_and_large(Setup(backstore="ramdisk")),
    ],
    "cpus": [
        row
        for backstore in ("fileio", "ramdisk")
        for row in _small_and_large(Setup(backstore=backstore, cpus=4))
    ],
    "siw": [*_small_and_large(Setup(fabric="siw"))],
    "fragmented": [dataclasses.replace(row, setup=Setup(fragmented=True)) for row in _MAIN[-4:]],
    "scale": [
        Workload(4 * KIB, pattern, 4, Setup(sessions=count))
        for count in (1, 16, 250)
        for pattern in _PURE_PATTERNS
    ],
    "control": [Sessions(25), Sessions(250), Discovery(100), Discovery(1000)],
    "storm": [Storm(1000)],
    "memory": [IdleMemory()],
    "timing": [Timing(_MAIN[index]) for index in (0, 1, 2, 4, 5)],
}
SUITES["all"] = [row for rows in SUITES.values() for row in rows]
