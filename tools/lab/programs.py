# SPDX-License-Identifier: GPL-2.0
"""Small C programs for the guest, each of one file."""

from pathlib import Path

from . import apt, cache, host
from .architectures import AMD64, Architecture

# Of the only libraries that these programs use.
_LIBRARY_PACKAGES = ["libibverbs-dev", "libibverbs1", "librdmacm-dev", "librdmacm1"]


def _linking(architecture: Architecture, libraries: tuple[str, ...]) -> list[str]:
    if not libraries:
        return ["-static"]
    flags = [f"-l{name}" for name in libraries]
    if architecture == AMD64:
        return flags
    usr = apt.unpacked(architecture, *_LIBRARY_PACKAGES) / "usr"
    places = [f"-isystem{usr}/include", f"-L{usr}/lib/{architecture.triplet}"]
    return [*places, "-Wl,--allow-shlib-undefined", *flags]


def compiled(architecture: Architecture, source: Path, *libraries: str) -> Path:
    """Return the program's place on the host. With no libraries it is static, to start quickly."""
    program = host.BUILD / "programs" / architecture.name / source.stem
    with cache.locked(program.with_suffix(".lock")):
        if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
            gcc = [architecture.tool("gcc-12"), "-O2", "-Wall", "-Wextra", "-Werror"]
            host.run(*gcc, "-o", program, source, *_linking(architecture, libraries))
    return program


def build(architecture: Architecture, source: Path, *libraries: str) -> str:
    """Return the program's place in any guest with that processor."""
    return f"/checkout/{compiled(architecture, source, *libraries).relative_to(host.CHECKOUT)}"
