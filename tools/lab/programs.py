# SPDX-License-Identifier: GPL-2.0
"""Small C programs for the guest, each of one file."""

from pathlib import Path

from . import cache, host


def compiled(source: Path) -> Path:
    """Return the program's place on the host. It is static, which starts quickest."""
    program = host.BUILD / "programs" / source.stem
    with cache.locked(program.with_suffix(".lock")):
        if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
            host.run("gcc", "-O2", "-Wall", "-Wextra", "-Werror", "-static", "-o", program, source)
    return program


def build(source: Path) -> str:
    """Return the program's place in any guest."""
    return f"/checkout/{compiled(source).relative_to(host.CHECKOUT)}"
