# SPDX-License-Identifier: GPL-2.0
"""Shell text for configfs, which is many times quicker under emulation than targetcli."""

import shlex
from collections.abc import Mapping

LIO = "/sys/kernel/config/target"

Value = int | str


def writes(directory: str, values: Mapping[str, Value]) -> str:
    """Return commands that write each value to the file of that name."""
    return "\n".join(
        f"printf %s {shlex.quote(str(value))} >{directory}/{name}" for name, value in values.items()
    )
