# SPDX-License-Identifier: GPL-2.0
"""The cache that all checkouts share. Entries are named after their inputs and never change."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from . import host

ROOT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "isert-ng"


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def entry(name: str, inputs: object, make: Callable[[Path], None]) -> Path:
    """Return the directory for these inputs, which make() fills the first time."""
    path = ROOT / f"{name}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]}"
    complete = path / ".complete"
    with locked(ROOT / "locks" / path.name):
        if not complete.exists():
            host.say(f"preparing {path}")
            shutil.rmtree(path, ignore_errors=True)
            path.mkdir()
            make(path)
            complete.touch()
    return path
