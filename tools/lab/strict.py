# SPDX-License-Identifier: GPL-2.0
"""The strict adapter of selftests/strict, in a guest with Options(strict=True)."""

from . import host, modules
from .configfs import Value, writes
from .guest import Guest

PARAMETERS = "/sys/module/rxe_strict/parameters"

VERBS = """
    alloc_pd create_cq create_qp modify_qp alloc_mr map_mr_sg dma_map post_recv post_send
""".split()

# As harsh as leaves ib_iser its full depth and command size, and the target every segment length.
DEFAULTS: dict[str, Value] = {
    "max_qp_wr": 8192,
    "max_cqe": 8192,
    "max_send_sge": 2,
    "max_recv_sge": 6,
    "max_sge_rd": 1,
    "max_sgl_rd": 0,
    "max_mr_pages": 512,
    "max_read_depth": 2,
    "max_pd": 1 << 20,
    "max_segment": 65536,
    "wrap_siw": 0,
    "refuse_flush": 0,
    "bounce_room": -1,
    "refuse_qp_above": 2048,
    "send_delay_us": 2000,
    "fail_nth": 0,
    "mutation": "none",
}


def configure(guest: Guest, **changes: Value) -> None:
    """Set all parameters. The limits, max_*, apply to devices that are added afterwards."""
    guest.run(f"modprobe rxe_strict\n{writes(PARAMETERS, DEFAULTS | changes)}")


def load_mutant(guest: Guest) -> None:
    """Replace ib_isert with a build that has the faults of strict/mutations.h to choose from."""
    module = modules.build_isert(
        guest.kernel,
        f"KCFLAGS=-include {host.CHECKOUT}/selftests/strict/mutations.h",
        f"KBUILD_EXTRA_SYMBOLS={modules.build_strict(guest.kernel).with_name('Module.symvers')}",
        name="mutant",
    )
    guest.run(f"rmmod ib_isert; insmod /checkout/{module.relative_to(host.CHECKOUT)}")


def leaked_slots(guest: Guest) -> int:
    """Return the bounce buffer's slots that have stayed mapped since the last call.

    For a guest with no RDMA device, where nothing else maps memory.
    """
    before, now = guest.run("""
        cat /run/mapped-slots 2>/dev/null || echo 0
        tee /run/mapped-slots </sys/kernel/debug/swiotlb/io_tlb_used
    """).split()
    return int(now) - int(before)


def fail(guest: Guest, verb: str, nth: int) -> None:
    """Make the target's nth next call of a verb fail."""
    guest.run(writes(PARAMETERS, {"fail_verb": verb, "fail_nth": nth}))


def stop_failing(guest: Guest) -> bool:
    """Return whether the call that was to fail has come."""
    return (
        guest.run(f"cd {PARAMETERS}; read -r left <fail_nth; echo 0 >fail_nth; echo $left") == "0"
    )
