# SPDX-License-Identifier: GPL-2.0
"""Runs ib_isert in QEMU guests. See Documentation/testing.rst."""

from .backstores import Backstore, Backstores
from .channel import CommandError, GuestDiedError, GuestTimeoutError, Job, Result
from .fabric import Fabric
from .guest import Guest, Options
from .host import LabError
from .openiscsi import Initiator, Session
from .pair import Pair
from .target import Target

__all__ = [
    "Backstore",
    "Backstores",
    "CommandError",
    "Fabric",
    "Guest",
    "GuestDiedError",
    "GuestTimeoutError",
    "Initiator",
    "Job",
    "LabError",
    "Options",
    "Pair",
    "Result",
    "Session",
    "Target",
]
