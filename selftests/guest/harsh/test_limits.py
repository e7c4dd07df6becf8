# SPDX-License-Identifier: GPL-2.0
"""Adapters with small limits, and that the strict adapter catches what it is there to catch."""

import pytest

from initiator.agent import ClosedError
from initiator.pdu import ProtocolError
from tools.lab import health, strict

from .small_adapters import ADAPTERS, fill_the_window, wire_on

pytestmark = pytest.mark.guest(strict=True)


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_small_adapter(guest, backstores, adapter):
    wire = wire_on(guest, backstores, **ADAPTERS[adapter])
    fill_the_window(wire.login())
    wire.assert_at_rest()


def test_adapter_that_is_too_small_refuses_the_connection(guest, backstores):
    wire = wire_on(guest, backstores, refuse_qp_above=8)
    with pytest.raises(ClosedError):
        wire.login()
    wire.wait_for_connections(0)
    assert "ib_isert: " in guest.dmesg()


@pytest.fixture
def mutant(guest):
    strict.load_mutant(guest)


def test_mutant_without_a_mutation_works(guest, mutant, backstores):
    fill_the_window(wire_on(guest, backstores).login())


@pytest.mark.parametrize("mutation", ["no_sync_for_cpu", "no_sync_for_device"])
def test_removed_sync_is_caught(guest, mutant, backstores, mutation):
    """One end reads a header of zeroes where the other wrote a login PDU."""
    wire = wire_on(guest, backstores, mutation=mutation)
    with pytest.raises((ClosedError, ProtocolError)):
        wire.login()


def test_lost_mapping_is_caught(guest, mutant, backstores):
    wire_on(guest, backstores, mutation="no_unmap").login()
    (problem,), _ = health.reset(guest)
    assert "leaked DMA mappings" in problem


@pytest.mark.parametrize(
    ("mutation", "violation"),
    [("double_repost", "a buffer is posted twice"), ("short_sq", "the send queue overflows")],
)
def test_queue_abuse_is_caught(guest, mutant, backstores, mutation, violation):
    wire = wire_on(guest, backstores, mutation=mutation, send_delay_us=50000)
    with pytest.raises(ClosedError):
        fill_the_window(wire.login())
    wire.wait_for_connections(0)
    # Taking the warning out of the log keeps it from failing this test, as it would any other.
    log = guest.run("busybox dmesg -c")
    assert f"strict adapter: {violation}" in log
    assert "WARNING:" in log
