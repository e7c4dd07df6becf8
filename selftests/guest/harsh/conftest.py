# SPDX-License-Identifier: GPL-2.0
"""The scripted initiator's fixtures, for this directory too."""

from wire.conftest import bystander, disk, gate, wire

__all__ = ["bystander", "disk", "gate", "wire"]
