# SPDX-License-Identifier: GPL-2.0
"""Measures what an iSER target costs. See Documentation/performance.rst."""
