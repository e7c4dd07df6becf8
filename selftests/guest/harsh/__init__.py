# SPDX-License-Identifier: GPL-2.0
"""Tests on the strict adapter, and with failures injected."""
