# SPDX-License-Identifier: GPL-2.0
"""Failing the allocations under one call in ib_isert, on the debug kernel."""

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from . import health, host
from .configfs import Value, writes
from .guest import Guest

INJECTORS = ["/sys/kernel/debug/failslab", "/sys/kernel/debug/fail_page_alloc"]
# The kernel counts failures down from this.
_TIMES = 1_000_000

# Allocators, and other functions that allocate for their caller. Not rdma_accept(), whose own
# rejection of the peer would fail too; the strict adapter fails its verbs instead.
_ALLOCATES = re.compile(
    r"(?!__asan|__ubsan|isert_).*"
    r"(alloc|get_free_pages|dup|printf_const|kasprintf|create|kobject_(init_and_)?add"
    r"|rdma_(listen|bind_addr|rw_ctx_init)|target_(submit|cmd_init_cdb))"
)
_FUNCTION_OR_CALL = re.compile(
    r"^\w+ <(?P<function>\S+)>:|^\s+(?P<operand>\w+): R_X86_64_PLT32\s+(?P<callee>\w+)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class CallSite:
    name: str
    return_address: int


def call_sites(guest: Guest) -> list[CallSite]:
    """Find the calls that may allocate, in the module's machine code."""
    base = int(guest.run("cat /sys/module/ib_isert/sections/.text"), 16)
    code = host.run("objdump", "--disassemble", "--reloc", "--section=.text", guest.isert)
    sites, function = [], ""
    for match in _FUNCTION_OR_CALL.finditer(code):
        function = match["function"] or function
        if match["callee"] and _ALLOCATES.match(match["callee"]):
            end_of_call = int(match["operand"], 16) + 4
            sites.append(CallSite(f"{function}:{match['callee']}", base + end_of_call))
    return sites


def _spare_the_dma_debugger(guest: Guest) -> None:
    """It allocates under our mappings, and gives up for good if that fails."""
    guest.run(f"""
        [ $(cat {INJECTORS[0]}/reject-end) = 0x0000000000000000 ] || exit 0
        set -- $(grep -m1 -A1 -w add_dma_entry /proc/kallsyms)
        for injector in {" ".join(INJECTORS)}; do
            echo 0x$1 >$injector/reject-start
            echo 0x$4 >$injector/reject-end
        done
    """)


def check_log(log: str) -> None:
    """Refuse any kernel report but vmalloc's, which gives one for each allocation that fails."""
    log = re.sub(r"(?s)vmalloc error.*?</TASK>", "", log)
    if report := health.KERNEL_REPORT.search(log):
        raise host.LabError(f"kernel report:\n{log[max(report.start() - 500, 0) :]}")


@contextlib.contextmanager
def failing(guest: Guest, site: CallSite, times: int = _TIMES) -> Iterator[Callable[[], int]]:
    """Fail allocations with the site on its stack. Yields a function that counts them."""

    def set_both(settings: dict[str, Value]) -> None:
        guest.run("\n".join(writes(injector, settings) for injector in INJECTORS))

    def failures() -> int:
        left = guest.run(f"cat {' '.join(f'{injector}/times' for injector in INJECTORS)}")
        return sum(times - int(count) for count in left.split())

    _spare_the_dma_debugger(guest)
    guest.run(writes(INJECTORS[1], {"min-order": 0, "ignore-gfp-highmem": "N"}))
    set_both(
        {
            "require-start": site.return_address,
            "require-end": site.return_address + 1,
            "stacktrace-depth": 32,
            "ignore-gfp-wait": "N",
            "verbose": 0,
            "times": times,
            "probability": 100,
        }
    )
    try:
        yield failures
    finally:
        set_both({"probability": 0})
    check_log(guest.run("busybox dmesg -c"))
