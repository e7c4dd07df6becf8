# SPDX-License-Identifier: GPL-2.0
"""Fixtures for tests in a guest. Tests share a boot for as long as the guest stays healthy."""

import dataclasses
import time

import pytest

from tools.lab import Backstores, Fabric, Guest, Initiator, Options, Target, health, kernels, slots

# After so many seconds, a guest makes way for others that wait for its slot.
TURN = 120


def pytest_addoption(parser):
    parser.addoption("--kernel", default=kernels.DEFAULT, choices=list(kernels.KERNELS))
    parser.addoption("--module", default="ours", choices=["ours", "stock"])
    parser.addoption("--strict-adapter", action="store_true", help="make rxe as harsh as hardware")
    parser.addoption("--seed", type=int, default=1, help="for the random PDU sequences")
    parser.addoption("--pdus", type=int, default=600, help="how many random PDUs to send")


def pytest_generate_tests(metafunc):
    if "fabric_kind" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("fabrics")
        metafunc.parametrize("fabric_kind", marker.args if marker else ["rxe", "siw"])


def guest_options(item):
    marker = item.get_closest_marker("guest")
    return marker.kwargs if marker else {}


def pytest_collection_modifyitems(items):
    """Bring together the tests that need the same kind of guest."""
    items.sort(key=lambda item: sorted(map(repr, guest_options(item).items())))


class SharedGuest:
    def __init__(self):
        self.guest = None

    def get(self, options):
        if self.guest:
            turn_is_over = time.monotonic() - self.guest.started > TURN and slots.waiting()
            if turn_is_over or self.guest.options != options:
                self.close()
        if not self.guest:
            self.guest = Guest(options)
            self.guest.run("busybox dmesg -c")
        return self.guest

    def close(self, healthy=True):
        guest, self.guest = self.guest, None
        if guest:
            with guest:
                problems = health.finish(guest) if healthy else []
            if problems:
                pytest.fail("\n".join(problems), pytrace=False)


@pytest.fixture(scope="session")
def shared_guest():
    shared = SharedGuest()
    yield shared
    shared.close()


@pytest.fixture
def options(request):
    chosen = Options(request.config.getoption("kernel"), request.config.getoption("module"))
    chosen = dataclasses.replace(chosen, strict=request.config.getoption("strict_adapter"))
    return dataclasses.replace(chosen, **guest_options(request.node))


@pytest.fixture
def guest(request, shared_guest, options):
    """A guest with ib_isert freshly loaded and nothing set up."""
    guest = shared_guest.get(options)
    health.load_module(guest)
    yield guest
    problems, log = health.reset(guest)
    request.node.add_report_section("teardown", "kernel log", log[-20000:])
    if problems:
        shared_guest.close(healthy=False)
        pytest.fail("\n".join(problems), pytrace=False)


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
