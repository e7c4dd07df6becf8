# SPDX-License-Identifier: GPL-2.0
"""Which of the module's lines have run in guests with the debug kernel.

Each guest leaves a file. They add up for as long as the module is not changed.
"""

import collections
import hashlib
import itertools
import json
import shutil
import uuid
from pathlib import Path

from . import host, kernels, modules
from .guest import Guest


def _records(module: Path) -> Path:
    return host.BUILD / "coverage" / hashlib.sha256(module.read_bytes()).hexdigest()[:12]


def collect(guest: Guest) -> None:
    """Save the guest's counters, which last through unloading the module."""
    module = guest.isert
    counters = guest.share / "gcov"
    counters.mkdir()
    # The files give no size, so cp would leave them empty.
    guest.run(f"""
        cd /sys/kernel/debug/gcov{guest.isert_build} || exit 0
        for file in *.gcda */*.gcda; do
            [ ! -e $file ] || cat $file >/share/gcov/${{file##*/}}
        done
    """)
    lines = []
    for data in counters.glob("*.gcda"):
        shutil.copy(module.with_name(f"{data.stem}.gcno"), counters)
        found = json.loads(host.run("gcov", "--json-format", "--stdout", data))
        for file in found["files"]:
            if (path := Path(file["file"])).is_relative_to(guest.isert_build):
                lines += [(path.name, line["line_number"], line["count"]) for line in file["lines"]]
    _records(module).mkdir(parents=True, exist_ok=True)
    (_records(module) / f"{uuid.uuid4()}.json").write_text(json.dumps(lines))


def _missed_ranges(runs: dict[int, int]) -> str:
    groups = itertools.groupby(sorted(runs), key=lambda line: runs[line] > 0)
    ranges = [list(lines) for ran, lines in groups if not ran]
    return " ".join(f"{r[0]}-{r[-1]}" if len(r) > 1 else str(r[0]) for r in ranges)


def _summary(name: str, runs: list[int]) -> str:
    ran = sum(count > 0 for count in runs)
    return f"{name:16} {ran:5} of {len(runs):5} {ran / len(runs):7.1%}"


def report() -> str:
    files: dict[str, collections.Counter[int]] = collections.defaultdict(collections.Counter)
    for record in _records(modules.build_isert(kernels.get(kernels.DEBUG))).glob("*.json"):
        for name, line, count in json.loads(record.read_text()):
            files[name][line] += count
    if not files:
        raise host.LabError("this build of the module has not run yet: make test KERNEL=debug")
    lines = [
        f"{_summary(name, list(runs.values()))}  {_missed_ranges(runs)}".rstrip()
        for name, runs in sorted(files.items())
    ]
    total = _summary("all", [count for runs in files.values() for count in runs.values()])
    return "\n".join([f"{'file':16} {'lines run':>14} {'':7}  lines missed", *lines, total])
