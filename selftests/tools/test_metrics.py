# SPDX-License-Identifier: GPL-2.0
"""isertctl metrics and the alert rules, as Prometheus's own tool judges them."""

import functools
import re
import subprocess

import pytest
from test_list import HOSTILE

from tools.lab import apt, host
from tools.lab.architectures import AMD64

RULES = host.CHECKOUT / "tools/isertctl/prometheus/alerts.yml"


@functools.cache
def promtool():
    """Only unpacked: its package would start a server."""
    return apt.unpacked(AMD64, "prometheus") / "usr/bin/promtool"


def scrape(system):
    text = system.run("metrics")
    check = subprocess.run(
        [promtool(), "check", "metrics"], input=text, text=True, capture_output=True, check=False
    )
    assert (check.returncode, check.stdout + check.stderr) == (0, "")
    samples = [line.rpartition(" ") for line in text.splitlines() if not line.startswith("#")]
    values = {series: float(value) for series, _, value in samples}
    assert len(values) == len(samples)
    return values


def pick(values, name, *labels):
    found = [series for series in values if series.partition("{")[0] == f"isert_{name}"]
    return [values[series] for series in found if all(label in series for label in labels)]


def test_a_histogram_is_cumulative_and_in_seconds(system):
    system.connection(1)
    system.lun(1, 1, write_total={0: 1, 5: 2, 6: 4, 26: 8}, write_failures=3, oldest_us=0)
    values, labels = scrape(system), ('kind="write"', 'stage="total"')
    assert pick(values, "lun_latency_seconds_bucket", *labels) == [1] + [7] * 10 + [15]
    assert pick(values, "lun_latency_seconds_bucket", *labels, 'le="6.5536e-05"') == [7]
    assert pick(values, "lun_latency_seconds_sum", *labels) == pytest.approx([274.878071296])
    assert pick(values, "lun_failures_total") == [0, 3, 0]


def test_no_name_breaks_the_format_or_doubles_a_series(system):
    for number, name in enumerate([*HOSTILE, b"\x01", b"\x02"], 1):
        system.connection(number, initiator_name=name)
        system.lun(number, number, backstore=name, read_total={3: 1})
    assert len(pick(scrape(system), "lun_resets_total")) == len(HOSTILE) + 1


def test_a_session_keeps_its_series_and_its_stall_across_a_reconnect(system):
    session = {"initiator_name": "iqn.2027-01.test.lab:host", "isid": "00023d000001"}
    stuck = {"commands_active": 2, "commands_stalled": 2, "oldest_us": 30_000_000}
    system.connection(1, commands=50, **session)
    system.lun(1, 1, backstore="iblock/a", **stuck)
    before = scrape(system)
    system.connection(2, commands=7, **session)
    system.lun(2, 2, backstore="iblock/a", commands_active=1)
    after = scrape(system)
    assert after.keys() == before.keys()
    assert pick(after, "session_commands_total") == [7]
    assert pick(after, "lun_stalled_commands") + pick(after, "lun_active_commands") == [2, 3]
    assert pick(after, "lun_oldest_command_seconds") == [30]


def test_without_the_module_it_says_so(system):
    system.remove("sys/kernel/isert")
    assert scrape(system) == {"isert_up": 0}


def test_the_alert_rules(system):
    tests = host.CHECKOUT / "selftests/tools/alerts.yml"
    host.run(promtool(), "test", "rules", tests)
    assert set(re.findall(r"alert: (\w+)", RULES.read_text())) == set(
        re.findall(r"alertname: (\w+)", tests.read_text())
    )
    families = set(re.findall(r"# TYPE (\w+)", system.run("metrics")))
    assert set(re.findall(r"(isert_\w+?)(?:_bucket)?\b", RULES.read_text())) <= families
