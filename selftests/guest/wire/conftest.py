# SPDX-License-Identifier: GPL-2.0
"""Fixtures for tests with the scripted initiator."""

import pytest

pytest.register_assert_rewrite("wire.harness", "wire.states")

from .harness import Bystander, Freezer, Gate, Wire  # noqa: E402


@pytest.fixture
def wire(target):
    return Wire(target)


@pytest.fixture
def disk(target, backstores):
    """A RAM disk of 32 MiB as LUN 0."""
    target.add_lun(backstores.ramdisk())


@pytest.fixture
def tas():
    """Whether commands that another session aborts get a status. Parametrize it to say no."""
    return True


@pytest.fixture
def gate(target, backstores, tas):
    """As LUN 0, a disk of 32 MiB that can be made to hold its commands."""
    return Gate(target, backstores, emulate_tas=int(tas))


@pytest.fixture
def freezer(target, backstores):
    """As LUN 0, a file of 16 MiB whose writes can be made to block."""
    return Freezer(target, backstores)


@pytest.fixture
def bystander(wire, backstores):
    """Another initiator, with a target of its own on the same portal."""
    return Bystander(wire, backstores)
