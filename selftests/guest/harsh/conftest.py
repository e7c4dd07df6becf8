# SPDX-License-Identifier: GPL-2.0
"""The scripted initiator's fixtures, for this directory too."""

from wire.conftest import disk, gate, tas, wire

__all__ = ["disk", "gate", "tas", "wire"]
