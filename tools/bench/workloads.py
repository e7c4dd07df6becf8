# SPDX-License-Identifier: GPL-2.0
"""Rows that run fio."""

import json
import statistics
from typing import Any

from tools.lab import LabError

from .counter import Mark
from .results import Figures
from .rows import SUITES, Workload
from .stand import LUN_MIB, TIMEOUT, Stand

# A row is given about so many instructions, and an I/O costs the whole guest about so many.
BUDGET = 200_000_000
# The size of the batches drifts, so the rows that are compared closely run for longer.
MAIN_ROW_BUDGETS = 4
COST_OF_AN_IO, COST_OF_A_BYTE = 60_000, 12

TIMED_RUNS, TIMED_SECONDS = 5, 1


def _fio(stand: Stand, workload: Workload, jobs: list[str]) -> str:
    """Return a command that runs jobs one after the other."""
    disks = stand.disks()
    pattern = "randrw --rwmixread=70" if workload.pattern == "mixed" else workload.pattern
    return (
        "fio --output-format=json --thread --ioengine=libaio --direct=1 --allow_file_create=0 "
        f"--filename={':'.join(disks)} --filesize={LUN_MIB}M --scramble_buffers=0 --norandommap "
        # Now and then fio would read the statistics of every disk, inside one count or another.
        "--disk_util=0 --cpus_allowed=0 "
        f"--rw={pattern} --bs={workload.size} --iodepth={workload.depth * len(disks)} "
    ) + " ".join(f"--name=job{index} --stonewall {job}" for index, job in enumerate(jobs))


def parse_jobs(output: str) -> list[dict[str, Any]]:
    jobs: list[dict[str, Any]] = json.loads(output[output.index("{") :])["jobs"]
    return jobs


def count(stand: Stand, workload: Workload) -> Figures:
    """Count from the first submission after a warm-up to the last completion."""
    in_flight = workload.depth * workload.setup.sessions
    budget = BUDGET * (MAIN_ROW_BUDGETS if workload in SUITES["main"] else 1)
    ios = max(budget // (COST_OF_AN_IO + COST_OF_A_BYTE * workload.size), 4 * in_flight, 16)
    warm_up = max(ios // 4, 4 * in_flight)
    # The warm-up is deeper, or a cache that grows late would be charged to a few dozen I/Os.
    deeper = f"--io_size={warm_up * workload.size} --iodepth={2 * in_flight}"
    command = _fio(stand, workload, [deeper, f"--io_size={ios * workload.size}"])
    start, stop = Mark("__x64_sys_io_submit", warm_up + 1), Mark("aio_complete_rw", warm_up + ios)
    counts, output = stand.counter.measure(stand.guest, command, start, stop, TIMEOUT)

    done = [job["read"]["total_ios"] + job["write"]["total_ios"] for job in parse_jobs(output)]
    if done != [warm_up, ios]:
        raise LabError(f"fio did {done} I/Os instead of {[warm_up, ios]}")
    return stand.figures(counts, ios)


def time(stand: Stand, workload: Workload) -> Figures:
    jobs = [f"--time_based --runtime={TIMED_SECONDS}"] * (1 + TIMED_RUNS)
    _warm_up, *timed = parse_jobs(stand.guest.run(_fio(stand, workload, jobs), TIMEOUT))
    runs = [job[workload.pattern] for job in timed]
    iops = [run["iops"] for run in runs]
    latencies = [run["lat_ns"]["mean"] / 1000 for run in runs]
    tails = [run["clat_ns"]["percentile"]["99.000000"] / 1000 for run in runs]
    return {
        "IOPS": statistics.median(iops),
        "least IOPS": min(iops),
        "most IOPS": max(iops),
        "latency us": statistics.median(latencies),
        "least us": min(latencies),
        "most us": max(latencies),
        "p99 us": statistics.median(tails),
    }
