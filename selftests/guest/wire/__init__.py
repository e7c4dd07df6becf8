# SPDX-License-Identifier: GPL-2.0
"""Tests that use the scripted initiator."""
