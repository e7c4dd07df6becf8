# SPDX-License-Identifier: GPL-2.0
"""Running programs on the host, and installing the ones that it lacks."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = CHECKOUT / ".build"
AS_ROOT = [] if os.geteuid() == 0 else ["sudo"]

# Debian leaves these out of an ordinary user's PATH.
os.environ["PATH"] += ":/usr/sbin:/sbin"


class LabError(Exception):
    """A failure whose message is all that the user needs."""


def say(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)


def run(*argv: str | Path, cwd: Path | None = None, merge_stderr: bool = False) -> str:
    """Run a program to its end and return its standard output."""
    stderr = subprocess.STDOUT if merge_stderr else subprocess.PIPE
    done = subprocess.run(
        argv, cwd=cwd, stdout=subprocess.PIPE, stderr=stderr, text=True, check=False
    )
    if done.returncode:
        output = done.stdout + (done.stderr or "")
        raise LabError(f"{shlex.join(map(str, argv))} failed:\n{output[-8000:]}")
    return done.stdout


def missing(packages: list[str]) -> list[str]:
    listing = run("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package}\n")
    present = set(listing.splitlines())
    return [name for name in packages if f"installed {name}" not in present]


def debian_mirror() -> str:
    """Return the mirror of Debian's main archive that the host's apt uses."""
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    if not (mirrors := run(*query).split()):
        raise LabError("apt knows no Debian mirror: run apt-get update")
    return mirrors[0]


def tsc_khz() -> int:
    """Return the rate of the time-stamp counter, which guests share. BogoMIPS are twice that."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return round(500 * next(float(x.split(":")[1]) for x in lines if x.startswith("bogomips")))
