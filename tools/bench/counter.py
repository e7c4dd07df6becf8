# SPDX-License-Identifier: GPL-2.0
"""The host's side of counter.c: orders a measurement and reads the counts."""

import struct
from dataclasses import dataclass
from pathlib import Path

from tools.lab import Guest, LabError, cache, host

from . import symbols

KERNEL_TEXT = 0xFFFFFFFF80000000
PAGE_SHIFT = 12
WINDOW = struct.Struct("=13Q")
SOURCE = Path(__file__).with_name("counter.c")


@dataclass(frozen=True)
class Mark:
    """The moment at which a kernel function is entered for the nth time."""

    function: str
    nth: int


@dataclass(frozen=True)
class Count:
    address: int
    # Modules on the stack, or "" where there is none.
    innermost: str
    outermost: str
    # The address at which the stack entered the outermost one.
    entry: int
    in_block_layer: bool
    cpu: int
    instructions: int


def _plugin() -> Path:
    def build(entry: Path) -> None:
        host.run(
            "gcc", "-O2", "-Wall", "-Werror", "-shared", "-fPIC", "-o", entry / "counter", SOURCE
        )

    return cache.entry("counter", SOURCE.read_text(), build) / "counter"


class Counter:
    def __init__(self, directory: Path) -> None:
        self._window = directory / "window"
        self._counts = directory / "counts"
        self._window.write_bytes(bytes(WINDOW.size))
        self.qemu_arguments = ("-plugin", f"{_plugin()},dir={directory}")

    def measure(
        self, guest: Guest, script: str, start: Mark, stop: Mark, timeout: float
    ) -> tuple[list[Count], str]:
        """Run a script. Return what the guest executed between two marks, and the output."""
        built_in, modules = symbols.built_in_functions(guest), symbols.modules(guest)
        address, in_rdma_core = built_in.address, symbols.in_module(guest, "ib_core").address
        self._counts.unlink(missing_ok=True)
        order = WINDOW.pack(
            *(address(start.function), start.nth, address(stop.function), stop.nth),
            # The first functions of block/ and of io_uring/, which is linked after it.
            *(address("I_BDEV"), address("__traceiter_io_uring_create")),
            *built_in.range("worker_thread"),
            *modules.range("ib_core"),
            *map(in_rdma_core, ("ib_cq_poll_work", "ib_cq_completion_workqueue")),
            address("sysvec_apic_timer_interrupt"),
        )
        with self._window.open("r+b") as window:
            window.write(order)
        output = guest.run(script, timeout)
        if not self._counts.exists():
            raise LabError(f"{stop.function} ran fewer than {stop.nth} times")
        return self._read(modules), output

    def _read(self, modules: symbols.Symbols) -> list[Count]:
        counts = []
        for line in self._counts.read_text().splitlines():
            address, page, offset, in_block_layer, cpu, total = map(int, line.split())
            entry = KERNEL_TEXT + offset
            inner, outer = modules.name(KERNEL_TEXT + (page << PAGE_SHIFT)), modules.name(entry)
            counts.append(Count(address, inner, outer, entry, bool(in_block_layer), cpu, total))
        return counts
