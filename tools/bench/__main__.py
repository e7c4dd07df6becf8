# SPDX-License-Identifier: GPL-2.0
"""The command line: python3 -m tools.bench."""

import argparse
import fnmatch
import itertools
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from tools.lab import LabError, host, kernels, modules, slots

from . import control, memory, results, slow_disks, stand, workloads
from .results import Figures, Results
from .rows import (
    SUITES,
    Discovery,
    IdleMemory,
    Row,
    Sessions,
    Setup,
    SlowDisk,
    Storm,
    Timing,
    Workload,
)
from .stand import Contender, Stand


def _rows(word: str) -> list[Row]:
    word = word.strip().lower()
    if rows := SUITES.get(word) or [r for r in SUITES["all"] if fnmatch.fnmatch(r.name, word)]:
        return rows
    raise argparse.ArgumentTypeError(f"no suite or row matches {word!r}: see --list")


def _contender(word: str) -> Contender:
    if word in ("ours", "stock"):
        return Contender(word)
    directory = Path(word).resolve()
    contender = Contender(directory.name, directory)
    if not contender.modules or not os.access(directory / "setup", os.X_OK):
        raise argparse.ArgumentTypeError(
            f"{word} is not ours, stock, or a directory with *.ko and an executable named setup"
        )
    return contender


def _guest_for(row: Row) -> tuple[Setup, bool, str]:
    """Return the set-up, whether instructions are counted, and what keeps the guest to one row."""
    match row:
        case Workload():
            return row.setup, True, ""
        case Timing():
            return row.workload.setup, False, ""
        case Sessions():
            return Setup(sessions=row.count), True, row.name
        case Storm():
            return Setup(sessions=row.count), False, row.name
        case _:
            return Setup(), True, row.name


def _applies(row: Row, contender: Contender) -> bool:
    """Another target's script knows one way to set it up."""
    setup, _, alone = _guest_for(row)
    return not contender.directory or (not alone and setup == Setup(sessions=setup.sessions))


def _measure(on: Stand, row: Row) -> Iterator[tuple[str, Figures]]:
    match row:
        case Workload():
            yield row.name, workloads.count(on, row)
        case Timing():
            yield row.name, workloads.time(on, row.workload)
        case Sessions():
            yield f"{row.name}-login", control.login(on, row.count)
            yield f"{row.name}-teardown", control.teardown(on, row.count)
        case Storm():
            yield row.name, control.log_in_at_once(on, row.count)
        case Discovery():
            yield row.name, control.discovery(on, row.targets)
        case IdleMemory():
            yield row.name, memory.idle_session(on)


def _measure_all(
    rows: list[Row], contender: Contender, turns: slots.Turns, arguments: argparse.Namespace
) -> Iterator[tuple[str, Figures]]:
    """Measure rows that share a guest. The rows after one that fails get a new guest."""
    while rows:
        setup, counted, _ = _guest_for(rows[0])
        turns.renew()
        try:
            with stand.boot(arguments.kernel, contender, setup, counted) as on:
                on.profiling = arguments.profile
                while rows:
                    yield from _measure(on, rows[0])
                    rows = rows[1:]
        except LabError as error:
            print(f"bench: {rows[0].name}, {contender.name}: {error}", file=sys.stderr)
            yield rows[0].name, {"error": str(error)}
            rows = rows[1:]


def _measure_by_guest(
    rows: list[Row], turns: slots.Turns, arguments: argparse.Namespace
) -> Iterator[tuple[str, str, Figures]]:
    guests = list(dict.fromkeys(map(_guest_for, rows)))
    for guest in guests:
        sharing = [row for row in rows if _guest_for(row) == guest]
        for contender in arguments.targets:
            own = [row for row in sharing if _applies(row, contender)]
            for name, figures in _measure_all(own, contender, turns, arguments):
                yield name, contender.name, figures


def _run(rows: list[Row], arguments: argparse.Namespace) -> Results:
    if Contender("ours") in arguments.targets:
        modules.build_isert(kernels.get(arguments.kernel))
    turns = slots.Turns()
    slow = [row for row in rows if isinstance(row, SlowDisk)]
    built_in = [contender.name for contender in arguments.targets if not contender.directory]
    found: Results = {}
    for name, contender, figures in itertools.chain(
        _measure_by_guest([row for row in rows if row not in slow], turns, arguments),
        slow_disks.measure(slow, built_in, arguments.kernel, turns),
    ):
        found.setdefault(name, {})[contender] = figures
        (arguments.output / "results.json").write_text(json.dumps(found, indent=1))
        headline = "".join(f": {figures[key]:,.0f}" for key in ("target", "IOPS") if key in figures)
        print(f"{name}, {contender}{headline}", file=sys.stderr)
        if "profile" in figures:
            print(f"{name}, {contender}\n{results.profile(figures)}", flush=True)
    return found


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m tools.bench")
    add = parser.add_argument
    add("rows", nargs="*", type=_rows, help="suites, rows or patterns (default: main)")
    add(
        "--target",
        dest="targets",
        action="append",
        type=_contender,
        metavar="ours|stock|DIRECTORY",
        help="what to measure; may be repeated (default: stock and ours)",
    )
    add("--profile", action="store_true", help="also give instructions by function")
    add("--kernel", default=kernels.DEFAULT, choices=kernels.DEBIANS)
    add("--output", type=Path, default=host.BUILD / "bench", metavar="DIRECTORY")
    add("--list", action="store_true", help="print the suites and their rows")
    return parser


def main() -> int:
    arguments = _parser().parse_args()
    if arguments.list:
        for suite in list(SUITES)[:-1]:
            print(f"{suite}:", *(row.name for row in SUITES[suite]))
        return 0
    arguments.targets = arguments.targets or [Contender("stock"), Contender("ours")]
    rows = list(dict.fromkeys(itertools.chain(*arguments.rows or [SUITES["main"]])))
    arguments.output.mkdir(parents=True, exist_ok=True)

    found = _run(rows, arguments)
    print(results.table(found))
    results.chart(found, arguments.output / "chart.svg")
    print(f"\nThe results are in {arguments.output}")
    return any("error" in contenders.get("ours", {}) for contenders in found.values())


sys.exit(main())
