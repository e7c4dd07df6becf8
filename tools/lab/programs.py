# SPDX-License-Identifier: GPL-2.0
"""Small C programs for the guest, each of one file."""

from pathlib import Path

from . import cache, host


def compiled(source: Path, *libraries: str) -> Path:
    """Return the program's place on the host. With no libraries it is static, to start quickly."""
    linking = [f"-l{name}" for name in libraries] or ["-static"]
    program = host.BUILD / "programs" / source.stem
    with cache.locked(program.with_suffix(".lock")):
        if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
            host.run("gcc", "-O2", "-Wall", "-Wextra", "-Werror", "-o", program, source, *linking)
    return program


def build(source: Path, *libraries: str) -> str:
    """Return the program's place in any guest."""
    return f"/checkout/{compiled(source, *libraries).relative_to(host.CHECKOUT)}"
