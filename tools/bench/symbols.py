# SPDX-License-Identifier: GPL-2.0
"""Names for a guest's kernel addresses."""

import bisect
from collections.abc import Iterable
from pathlib import Path

from tools.lab import Guest, cache, host


class Symbols:
    """Each name covers the addresses from its own up to the next one."""

    def __init__(self, symbols: Iterable[tuple[int, str]]) -> None:
        self._symbols = sorted(symbols)
        self._addresses = [address for address, _ in self._symbols]

    def name(self, address: int) -> str:
        index = bisect.bisect_right(self._addresses, address) - 1
        return self._symbols[index][1] if index >= 0 else ""

    def address(self, name: str) -> int:
        return next(address for address, candidate in self._symbols if candidate == name)


def _parse_kallsyms(text: str) -> Symbols:
    lines = (line.split() for line in text.splitlines())
    return Symbols((int(fields[0], 16), fields[2]) for fields in lines if fields[1] in "tTwW")


def functions(guest: Guest) -> Symbols:
    """Return all functions, the modules' included. This takes the guest some seconds."""
    return _parse_kallsyms(guest.run("cat /proc/kallsyms", timeout=300))


def built_in_functions(guest: Guest) -> Symbols:
    """Return the functions of the kernel proper, which lies at the same address in every boot."""

    def save(entry: Path) -> None:
        (entry / "kallsyms").write_text(guest.run(r"grep -v '\[' /proc/kallsyms", timeout=300))

    entry = cache.entry("kallsyms", guest.kernel.image, save)
    return _parse_kallsyms((entry / "kallsyms").read_text())


def modules(guest: Guest) -> Symbols:
    """Return the names of the loaded modules, by the start of their code."""
    lines = (line.split() for line in guest.run("cat /proc/modules").splitlines())
    return Symbols((int(fields[5], 16), fields[0]) for fields in lines)


def in_our_module(guest: Guest, function: str) -> int:
    offset = _parse_kallsyms(host.run("nm", "--defined-only", guest.isert)).address(function)
    return modules(guest).address("ib_isert") + offset
