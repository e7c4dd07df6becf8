# SPDX-License-Identifier: GPL-2.0
"""Names for a guest's kernel addresses."""

import bisect
from collections.abc import Iterable
from pathlib import Path

from tools.lab import Guest, cache, host
from tools.lab.modules import for_guest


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

    def range(self, name: str) -> tuple[int, int]:
        start = self.address(name)
        return start, self._addresses[bisect.bisect_right(self._addresses, start)]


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


def in_module(guest: Guest, name: str) -> Symbols:
    """Return the functions in a loaded module's .text. ib_isert must be ours."""
    file = guest.isert if name == "ib_isert" else for_guest(guest.kernel) / f"{name}.ko"
    base = int(guest.run(f"cat /sys/module/{name}/sections/.text"), 16)
    lines = (line.split() for line in host.run("objdump", "--syms", "-j.text", file).splitlines())
    return Symbols((base + int(words[0], 16), words[-1]) for words in lines if "F" in words)
