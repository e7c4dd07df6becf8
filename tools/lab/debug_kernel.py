# SPDX-License-Identifier: GPL-2.0
"""Building the kernels with checkers, from selftests/debug.config and kcsan.config."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import apt, host

BUILD_PACKAGES = ["bc", "bison", "flex", "libelf-dev"]

# Most of this kernel's time goes to the checkers and their stack traces, so they go unchecked.
UNCHECKED_OBJECTS = """
    lockdep irqflag-debug trace_preemptirq unwind_frame stacktrace dumpstack_64 extable tree_lookup
    stackdepot kmemleak debugobjects rbtree tree update crc32
""".split()


@dataclass(frozen=True)
class Recipe:
    settings: list[str]
    make_variables: list[str]


def _settings(*names: str) -> list[str]:
    """Return the lines of these files. A later one overrides, and "=n" takes a line out."""
    text = "".join((host.CHECKOUT / "selftests" / name).read_text() for name in names)
    values = dict(line.split("=") for line in text.splitlines() if line.startswith("CONFIG_"))
    return sorted(f"{name}={value}" for name, value in values.items() if value != "n")


def memory_checkers() -> Recipe:
    checkers = "KASAN", "UBSAN"
    unchecked = [f"{c}_SANITIZE_{name}.o=n" for c in checkers for name in UNCHECKED_OBJECTS]
    return Recipe(_settings("debug.config"), unchecked)


def race_checker() -> Recipe:
    """Only modules built against it are instrumented, so each report is about one of ours."""
    return Recipe(_settings("debug.config", "kcsan.config"), ["CFLAGS_KCSAN="])


def build(source: Path, recipe: Recipe, into: Path) -> None:
    apt.install(BUILD_PACKAGES)
    host.say("building a kernel with checkers, which takes up to 22 CPU-minutes")
    with tempfile.TemporaryDirectory(dir=into) as directory:
        objects = Path(directory)
        (objects / "wanted").write_text("".join(f"{line}\n" for line in recipe.settings))
        jobs = f"-j{len(os.sched_getaffinity(0))}"
        make = ["env", "MAKEFLAGS=", "make", "--silent", jobs, f"-C{source}", f"O={objects}"]
        host.run(*make, f"KCONFIG_ALLCONFIG={objects}/wanted", "allnoconfig")
        if dropped := set(recipe.settings) - set((objects / ".config").read_text().splitlines()):
            raise host.LabError(f"Kconfig dropped {' '.join(sorted(dropped))}")
        host.run(*make, *recipe.make_variables, "bzImage", "modules")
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
