# SPDX-License-Identifier: GPL-2.0
"""isert-qualify: an acceptance test for the user's own adapter. It keeps to Python 3.9."""
