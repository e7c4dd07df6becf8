# SPDX-License-Identifier: GPL-2.0
"""Which instructions are the target's: those whose innermost module is one of its own."""

import collections
from collections.abc import Collection

from .counter import Count
from .symbols import Symbols

TRANSPORT, LIO, BLOCK = PARTS = ("transport", "LIO", "block layer")
LIO_MODULES = {"iscsi_target_mod", "target_core_mod", "target_core_iblock", "target_core_file"}
# The counter gives it only the polling of CQs in a work item, which the initiator does not use.
CQ_POLLER = "ib_core"


def owner(module: str, transport: Collection[str]) -> str:
    """Return the part of the target that a module is, or "" if it is none."""
    if module in transport or module == CQ_POLLER:
        return TRANSPORT
    if module in LIO_MODULES:
        return LIO
    return BLOCK if module == "null_blk" else ""


def _part(count: Count, transport: Collection[str]) -> str:
    part = owner(count.innermost, transport)
    return BLOCK if part and count.in_block_layer else part


def totals(counts: list[Count], transport: Collection[str], units: int) -> dict[str, float]:
    """Return instructions for each unit of work: the guest's, the target's, and its parts."""
    sums = dict.fromkeys(("target", *PARTS, "guest"), 0)
    for count in counts:
        sums["guest"] += count.instructions
        if part := _part(count, transport):
            sums["target"] += count.instructions
            sums[part] += count.instructions
    return {name: total / units for name, total in sums.items()}


def by_cpu(
    counts: list[Count], transport: Collection[str], units: int, entry: int | None = None
) -> list[float]:
    """Return the target's instructions on each CPU; with an entry, only that work function's."""
    sums = [0] * (1 + max(count.cpu for count in counts))
    for count in counts:
        if _part(count, transport) and entry in (None, count.entry):
            sums[count.cpu] += count.instructions
    return [total / units for total in sums]


def profile(
    counts: list[Count], transport: Collection[str], units: int, functions: Symbols
) -> dict[str, dict[str, float]]:
    """Return each part's instructions by function, and the rest of the guest's by module."""
    parts: dict[str, collections.Counter[str]] = {
        part: collections.Counter() for part in (*PARTS, "not the target's")
    }
    for count in counts:
        if part := _part(count, transport):
            parts[part][functions.name(count.address)] += count.instructions
        else:
            name = count.innermost or ("kernel" if count.address else "user space")
            parts["not the target's"][name] += count.instructions
    return {
        part: {name: total / units for name, total in names.most_common()}
        for part, names in parts.items()
    }
