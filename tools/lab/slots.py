# SPDX-License-Identifier: GPL-2.0
"""One guest for each core, across all checkouts, first come first served.

Slots and places in the queue are locked files, so a process that dies gives up both.
"""

import fcntl
import os
import time
from pathlib import Path
from typing import TextIO

from . import cache, host

COUNT = len(os.sched_getaffinity(0))
_QUEUE = cache.ROOT / "slots" / "queue"


def _try_lock(path: Path) -> TextIO | None:
    file = path.open("a")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def waiting() -> list[Path]:
    """Return the queue, without the tickets of those who have left it."""
    with cache.locked(_QUEUE.with_suffix(".lock")):
        for ticket in _QUEUE.glob("*"):
            if abandoned := _try_lock(ticket):
                ticket.unlink()
                abandoned.close()
        return sorted(_QUEUE.glob("*"))


def take(count: int = 1) -> list[TextIO]:
    """Wait for slots. Closing a file gives its slot back."""
    count = min(count, COUNT)
    with cache.locked(_QUEUE.with_suffix(".lock")):
        _QUEUE.mkdir(exist_ok=True)
        ticket = _QUEUE / f"{time.time_ns()}-{os.getpid()}"
        place = _try_lock(ticket)
    assert place
    held: list[TextIO] = []
    announced = False
    with place:
        while True:
            if waiting()[0] == ticket:
                for number in range(COUNT):
                    if len(held) < count and (slot := _try_lock(_QUEUE.with_name(str(number)))):
                        held.append(slot)
                if len(held) == count:
                    return held
            if not announced:
                host.say("waiting for other guests to finish")
                announced = True
            time.sleep(0.2)


class Turns:
    """One slot for a series of short-lived guests, which would each wait in the queue again."""

    SECONDS = 100

    def __init__(self) -> None:
        self._held: list[TextIO] = []
        self._since = 0.0

    def renew(self) -> None:
        """Call before each guest. Others that wait go first if this turn is over."""
        if self._held and time.monotonic() - self._since > self.SECONDS and waiting():
            self._held.pop().close()
        if not self._held:
            self._held, self._since = take(), time.monotonic()
