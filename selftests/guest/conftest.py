# SPDX-License-Identifier: GPL-2.0
"""Fixtures for tests in a guest. Tests share a boot for as long as the guest stays healthy."""

import contextlib
import dataclasses
import time

import pytest

from tools.lab import (
    Backstores,
    Fabric,
    Guest,
    Initiator,
    Options,
    Pair,
    Target,
    health,
    kernels,
    slots,
)

pytest.register_assert_rewrite("workloads")

# After so many seconds, a guest makes way for others that wait for its slot.
TURN = 120

# The data, loss and login tests, which are all that run on the kernels of kernels.PORTS.
PORTABLE = {"test_field_failures", "test_queues", "test_transfers", "test_loss", "test_login"}


def pytest_addoption(parser):
    parser.addoption("--kernel", default=kernels.DEFAULT, choices=list(kernels.KERNELS))
    parser.addoption("--module", default="ours", choices=["ours", "stock"])
    parser.addoption("--strict-adapter", action="store_true", help="make rxe as harsh as hardware")
    parser.addoption("--parallel-cpus", action="store_true", help="a host thread for each CPU")
    parser.addoption("--seed", type=int, default=1, help="for the random PDU sequences")
    parser.addoption("--logins", type=int, default=300, help="how many log in at one moment")
    parser.addoption("--commands", type=int, default=64, help="for each of 100 deep sessions")
    parser.addoption("--pdus", type=int, default=600, help="how many random PDUs to send")


def pytest_generate_tests(metafunc):
    if "fabric_kind" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("fabrics")
        metafunc.parametrize("fabric_kind", marker.args if marker else ["rxe", "siw"])


def guest_options(item):
    marker = item.get_closest_marker("guest")
    return marker.kwargs if marker else {}


def runs_on(item, kernel):
    if kernel not in kernels.PORTS:
        return guest_options(item).get("kernel", kernel) == kernel
    # Debian's kernels for arm64 and ppc64el have no scsi_debug.
    lacks_backend = kernel != "6.12-rt" and "pscsi" in item.name
    return item.path.stem in PORTABLE and not lacks_backend


def pytest_collection_modifyitems(config, items):
    """Leave out tests of another kernel. Bring together those that need the same kind of guest."""
    kernel = config.getoption("kernel")
    others = [item for item in items if not runs_on(item, kernel)]
    config.hook.pytest_deselected(items=others)
    items[:] = [item for item in items if item not in others]

    def kind(item):
        return "pair" in item.fixturenames, sorted(map(repr, guest_options(item).items()))

    items.sort(key=kind)


class SharedBoot:
    """The Guest or Pair that this process has running."""

    def __init__(self):
        self.booted = None

    def get(self, kind, options):
        if booted := self.booted:
            turn_is_over = time.monotonic() - booted.started > TURN and slots.waiting()
            if turn_is_over or not isinstance(booted, kind) or booted.options != options:
                self.close()
        if not self.booted:
            self.booted = kind(options)
        return self.booted

    def check(self, test, guests):
        """Clean up after a test, which fails if it did any damage."""
        damage = []
        for guest in guests:
            problems, log = health.reset(guest)
            test.add_report_section("teardown", "kernel log", log)
            damage += problems
        if damage:
            self.close(healthy=False)
            pytest.fail("\n".join(damage), pytrace=False)

    def close(self, healthy=True):
        booted, self.booted = self.booted, None
        if booted:
            with contextlib.closing(booted):
                guest = booted.target if isinstance(booted, Pair) else booted
                problems = health.finish(guest) if healthy else []
            if problems:
                pytest.fail("\n".join(problems), pytrace=False)


@pytest.fixture(scope="session")
def shared_boot():
    shared = SharedBoot()
    yield shared
    shared.close()


@pytest.fixture
def options(request):
    chosen = Options(request.config.getoption("kernel"), request.config.getoption("module"))
    given = {"strict": "strict_adapter", "parallel": "parallel_cpus"}
    flags = {field: request.config.getoption(option) for field, option in given.items()}
    return dataclasses.replace(chosen, **flags | guest_options(request.node))


@pytest.fixture
def guest(request, shared_boot, options):
    """A guest with ib_isert freshly loaded and nothing set up."""
    guest = shared_boot.get(Guest, options)
    health.load_module(guest)
    yield guest
    shared_boot.check(request.node, [guest])


@pytest.fixture
def pair(request, shared_boot, options):
    """Two such guests, linked to each other only."""
    pair = shared_boot.get(Pair, options)
    health.load_module(pair.target)
    yield pair
    health.release_initiator(pair.initiator)
    shared_boot.check(request.node, [pair.initiator, pair.target])


@pytest.fixture
def fabric(guest, fabric_kind):
    return Fabric(guest, fabric_kind).up()


@pytest.fixture
def backstores(guest):
    return Backstores(guest)


@pytest.fixture
def target(fabric):
    """An enabled target that admits anyone, with iSER on 0.0.0.0:3260 and no LUN."""
    return Target(fabric).up()


@pytest.fixture
def initiator(guest):
    """open-iscsi."""
    return Initiator(guest)


@pytest.fixture
def report(record_property):
    """A function that adds a figure to the summary at the end of the run."""
    return lambda figure: record_property("figure", figure)


def pytest_terminal_summary(terminalreporter):
    for result in terminalreporter.getreports("passed"):
        for _, figure in result.user_properties:
            terminalreporter.line(f"{result.nodeid}: {figure}")
