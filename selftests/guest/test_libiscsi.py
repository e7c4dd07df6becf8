# SPDX-License-Identifier: GPL-2.0
"""libiscsi: its SCSI conformance suite through ib_iser, and its own iSER client."""

import re

import pytest

from workloads import round_trip


def conformance(session, tests):
    """Return the names of the tests that passed, were skipped and failed."""
    # LIO logs each of thousands of refusals, and the serial console is slow.
    command = f"""
        dmesg -n 3
        trap 'dmesg -n 5' EXIT
        iscsi-test-cu --dataloss --test={tests} {session.sg} 2>&1
    """
    output = session.guest.attempt(command, timeout=900).stdout
    assert "Run Summary" in output
    outcomes = {"passed": [], "skipped": [], "failed": []}
    for suite, *cases in (text.split("  Test: ") for text in output.split("\nSuite: ")[1:]):
        for case in cases:
            # The suite's own count takes a skip for a pass.
            outcome = "skipped" if "[SKIPPED]" in case else "passed"
            if re.search(r"(?<!\[)FAILED(?!\])", case):
                outcome = "failed"
            outcomes[outcome].append(f"SCSI.{suite.split()[0]}.{case.split()[0]}")
    return outcomes


def test_nothing_fails_that_passes_over_tcp(fabric, target, backstores, initiator, report):
    # One test reads half of the LUN in one command, and ib_iser's limit is 512 KiB.
    target.add_lun(backstores.fileio(1, emulate_tpu=1, emulate_tpws=1))
    target.add_portal(port=3261, iser=False)
    session = initiator.login(target)
    over_iser = conformance(session, "SCSI")
    report({outcome: len(tests) for outcome, tests in over_iser.items()})
    assert len(over_iser["passed"]) >= 100

    if over_iser["failed"]:
        session.logout()
        session = initiator.login(target, portal=f"{fabric.address}:3261", transport="tcp")
        over_tcp = conformance(session, ",".join(over_iser["failed"]))
        assert sorted(over_tcp["failed"]) == sorted(over_iser["failed"])


@pytest.fixture
def url(target, backstores):
    target.add_lun(backstores.ramdisk())
    return f"iser://{target.portal}/{target.iqn}/0"


def test_its_iser_client_reads(guest, url):
    assert "Vendor:LIO-ORG" in guest.run(f"iscsi-inq {url}")
    assert guest.run(f"iscsi-readcapacity16 --size {url}") == str(32 << 20)
    assert "finished" in guest.run(f"iscsi-perf -t 1 -m 8 -b 64 {url}")


def test_its_broken_write_costs_only_that_connection(guest, target, initiator, url):
    """Debian's version declares immediate data that it does not send."""
    # A MODE SELECT. iscsi-test-cu would connect twice, and often crashes in between.
    writer = guest.spawn(f"iscsi-swp --swp=on {url}")
    guest.wait_until("busybox dmesg | grep -q 'closed: PDU declares more data than it carries'")
    writer.kill()
    round_trip(initiator.login(target))
    target.set_enabled(False)
