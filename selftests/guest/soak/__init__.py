# SPDX-License-Identifier: GPL-2.0
"""make soak: verified I/O under random faults, and login and logout cycles."""
