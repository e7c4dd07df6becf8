# SPDX-License-Identifier: GPL-2.0
"""A Pacemaker cluster in two guests, set up by the manual, under verified I/O."""
