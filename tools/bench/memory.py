# SPDX-License-Identifier: GPL-2.0
"""The memory that one more idle session takes, from a trace of the kernel's allocators.

An allocation belongs to the innermost module on its stack, as an instruction does.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from .attribution import LIO, TRANSPORT, owner
from .results import Figures
from .stand import TIMEOUT, Stand

PAGE = 4096
TRACING = "/sys/kernel/debug/tracing"
ALLOCATIONS = "kmalloc kmem_cache_alloc mm_page_alloc"
FREES = "kfree kmem_cache_free mm_page_free"
# Tracing the initiator's programs too would take many times longer.
KERNEL_THREADS = 'comm ~ "kworker*" || comm ~ "iscsi_*" || comm ~ "isert*"'

EVENT = re.compile(
    rf": ({'|'.join(f'{ALLOCATIONS} {FREES}'.split())}): (.*)\n"
    r"(?:.*<stack trace>\n((?: => .*\n)*))?"
)
# Pages that these take are counted as objects, or from /proc/vmallocinfo.
ALLOCATOR = re.compile(r"slab|kmalloc_large|vmalloc|kvmalloc")


@dataclass(frozen=True)
class Allocation:
    part: str
    size: int
    # The caller has no smaller size to fall back on.
    required: bool


def _owner(text: str, transport: Collection[str]) -> str:
    module = re.search(r"\[(\w+)\]", text)
    return owner(module[1], transport) if module else ""


def _traced(trace: str, transport: Collection[str]) -> list[Allocation]:
    """Return the allocations that were not freed again."""
    live: dict[str, Allocation] = {}
    for event, details, stack in EVENT.findall(trace):
        fields = dict(re.findall(r"(\w+)=(\S+)", details))
        key = fields.get("pfn") or fields["ptr"]
        if event in FREES.split():
            live.pop(key, None)
        elif "bytes_alloc" in fields or not ALLOCATOR.search(stack):
            size = int(fields.get("bytes_alloc") or PAGE << int(fields["order"]))
            required = "NORETRY" not in fields["gfp_flags"]
            live[key] = Allocation(_owner(stack, transport), size, required)
    return list(live.values())


def _virtual(areas: set[str], transport: Collection[str]) -> Iterator[Allocation]:
    for area in areas:
        if pages := re.search(r"pages=(\d+)", area):
            yield from [Allocation(_owner(area, transport), PAGE, True)] * int(pages[1])


def idle_session(stand: Stand) -> Figures:
    guest, transport = stand.guest, stand.contender.transport
    # The first session also pays for what all of a device's sessions share.
    guest.run(stand.login_command(1, scan=False))
    before = set(guest.run("cat /proc/vmallocinfo").splitlines())
    trace = guest.run(
        f"""
        cd {TRACING}
        echo 32768 >buffer_size_kb
        echo 1 >options/sym-offset
        for event in {ALLOCATIONS}; do
            echo 'stacktrace if {KERNEL_THREADS}' >events/kmem/$event/trigger
        done
        for event in {ALLOCATIONS} {FREES}; do
            echo '{KERNEL_THREADS}' >events/kmem/$event/filter
            echo 1 >events/kmem/$event/enable
        done
        iscsiadm -m session -r 1 -o new >/dev/null
        echo 0 >tracing_on
        cat trace
        """,
        TIMEOUT,
    )
    areas = set(guest.run("cat /proc/vmallocinfo").splitlines()) - before
    found = [*_traced(f"{trace}\n", transport), *_virtual(areas, transport)]
    kib = {part: sum(a.size for a in found if a.part == part) / 1024 for part in (TRANSPORT, LIO)}
    required = [a.size for a in found if a.part == TRANSPORT and a.required]
    return {
        "KiB": sum(kib.values()),
        **{f"{part} KiB": size for part, size in kib.items()},
        "largest required KiB": max(required) / 1024,
    }
