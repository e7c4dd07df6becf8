# SPDX-License-Identifier: GPL-2.0
"""A verb or an allocation of ours that fails costs at most its command or connection."""

import contextlib

import pytest

from initiator import pdu, scsi
from initiator.agent import ClosedError
from initiator.pdu import Op, Tmf
from initiator.session import RefusedError
from tools.lab import strict
from tools.lab.failing_allocations import call_sites, failing
from wire.harness import Bystander, case, fresh, refusal
from workloads import KIB

from .small_adapters import wire_on


def use_a_connection(wire):
    """Go through a session's life. It may end early, but not hang or give a wrong byte."""
    session = wire.connect()
    with contextlib.suppress(ClosedError, RefusedError):
        session.login()
        for size in 4 * KIB, 264 * KIB:
            data = fresh(size)
            read = session.block_read(0, size)
            if session.run(session.block_write(0, data)).good and session.run(read).good:
                assert read.region.holds(data)
        session.run(session.reading(scsi.inquiry(36), 36))
        session.ask(pdu.nop_out(b"echo"))
        session.ask(pdu.tmf(Tmf.LUN_RESET))
        session.clear_unit_attentions()
        # A rejected request leaves a gap in the CmdSNs, behind which others would wait.
        if session.ask(pdu.text({"SendTargets": ""})).opcode != Op.REJECT:
            session.logout()
    session.connection.destroy()


def set_up(guest, backstores):
    """Small queues, and so few calls to fail; long reads in MRs."""
    wire = wire_on(guest, backstores, max_qp_wr=32, max_sgl_rd=2, send_delay_us=0)
    wire.target.set_attribs(default_cmdsn_depth=2)
    return wire, Bystander(wire, backstores)


def assert_unharmed(wire, bystander):
    wire.wait_for_connections(1)
    wire.assert_serves(bystander.session)
    session = wire.login()
    session.clear_unit_attentions()
    wire.assert_serves(session)


@pytest.mark.guest(strict=True)
@pytest.mark.parametrize("verb", strict.VERBS)
def test_each_call_of_a_verb_fails_in_turn(guest, backstores, verb, report):
    wire, bystander = set_up(guest, backstores)
    nth = 1
    while True:
        with case(nth):
            strict.fail(guest, verb, nth)
            use_a_connection(wire)
            if not strict.stop_failing(guest):
                break
        nth += 1
    assert nth > 1
    assert_unharmed(wire, bystander)
    report(f"failed each of {nth - 1} calls")


@pytest.mark.guest(strict=True)
def test_login_with_no_memory_for_its_buffers_is_told_so(guest, backstores):
    wire, bystander = set_up(guest, backstores)
    # A connection has fewer than 10 mappings, then 3 for each receive buffer, then 10 more.
    strict.fail(guest, "dma_map", 10)
    shortened = wire.login()
    assert "gets segments of 4096 bytes" in wire.complaints(shortened)[0]
    buffers = wire.attribute(shortened, "recv_buffers")
    shortened.logout()

    strict.fail(guest, "dma_map", 10 + 3 * buffers)
    session = wire.connect()
    assert refusal(session) == 0x0302
    assert "no memory for its buffers" in wire.complaints(session)[0]
    assert_unharmed(wire, bystander)


@pytest.mark.guest(kernel="debug", strict=True)
def test_each_allocation_fails_in_turn(guest, backstores, report):
    wire, bystander = set_up(guest, backstores)
    sites, failed = call_sites(guest), []
    for site in sites:
        # Commands wait for the memory of their data, for as long as there is none.
        limit = [20] * site.name.startswith(("isert_bin_alloc:", "isert_buffer_grow:"))
        with case(site.name), failing(guest, site, *limit) as failures:
            use_a_connection(wire)
            failed += [site.name] * bool(failures())
    assert_unharmed(wire, bystander)
    assert len(failed) >= 15, failed
    unused = sorted({site.name for site in sites} - set(failed))
    report(f"failed {len(failed)} of {len(sites)} call sites; no allocation at {' '.join(unused)}")


@pytest.mark.guest(kernel="debug", strict=True)
def test_each_allocation_of_a_new_portal_fails_in_turn(guest, backstores, report):
    wire, bystander = set_up(guest, backstores)
    switch = f"{wire.target.add_portal(port=3261, iser=False)}/iser"
    functions = "isert_setup_np", "isert_backlog_create", "isert_listen"
    refused = 0
    for site in [site for site in call_sites(guest) if site.name.startswith(functions)]:
        with case(site.name):
            with failing(guest, site) as failures:
                status = guest.attempt(f"echo 1 >{switch}").status
                assert bool(status) == bool(failures())
            refused += bool(status)
            guest.run(f"echo 1 >{switch}; echo 0 >{switch}")
    assert refused >= 4
    assert_unharmed(wire, bystander)
    report(f"failed {refused} call sites")
