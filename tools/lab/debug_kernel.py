# SPDX-License-Identifier: GPL-2.0
"""Building the debug kernel from selftests/debug.config."""

import os
import shutil
import tempfile
from pathlib import Path

from . import apt, host

CONFIG = host.CHECKOUT / "selftests/debug.config"
BUILD_PACKAGES = ["bc", "bison", "flex", "libelf-dev"]

# Most of this kernel's time goes to the checkers and their stack traces, so they go unchecked.
UNCHECKED_OBJECTS = """
    lockdep irqflag-debug trace_preemptirq unwind_frame stacktrace dumpstack_64 extable tree_lookup
    stackdepot kmemleak debugobjects rbtree tree update crc32
""".split()
MAKE_VARIABLES = [
    f"{checker}_SANITIZE_{name}.o=n" for checker in ("KASAN", "UBSAN") for name in UNCHECKED_OBJECTS
]


def settings() -> list[str]:
    return sorted(line for line in CONFIG.read_text().splitlines() if line.startswith("CONFIG_"))


def build(source: Path, into: Path) -> None:
    apt.install(BUILD_PACKAGES)
    host.say("building the debug kernel, which takes about 22 CPU-minutes")
    with tempfile.TemporaryDirectory(dir=into) as directory:
        objects = Path(directory)
        jobs = f"-j{len(os.sched_getaffinity(0))}"
        make = ["env", "MAKEFLAGS=", "make", "--silent", jobs, f"-C{source}", f"O={objects}"]
        host.run(*make, f"KCONFIG_ALLCONFIG={CONFIG}", "allnoconfig")
        if dropped := set(settings()) - set((objects / ".config").read_text().splitlines()):
            raise host.LabError(f"Kconfig dropped {' '.join(sorted(dropped))} from {CONFIG}")
        host.run(*make, *MAKE_VARIABLES, "bzImage", "modules")
        install(source, objects, into)


def install(source: Path, objects: Path, into: Path) -> None:
    """Keep the image, the modules, and what external modules are built against."""
    shutil.copy(objects / "arch/x86/boot/bzImage", into)
    (into / "modules").mkdir()
    for file in [*objects.rglob("*.ko"), objects / "modules.builtin"]:
        shutil.copy(file, into / "modules")
    variables = [f"srctree={source}", "SRCARCH=x86", "CC=gcc", "HOSTCC=gcc"]
    script = source / "scripts/package/install-extmod-build"
    host.run("env", *variables, script, into / "headers", cwd=objects)
    shutil.copy(objects / ".config", into / "headers")
