# SPDX-License-Identifier: GPL-2.0
"""Many initiators that connect at the same moment, as after a failover."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace

from .agent import Agent, ClosedError
from .profile import LINUX
from .session import RefusedError, Session

# Each needs queues and buffers in the guest.
SMALL = replace(LINUX, queue_size=4, receives=2)
Chap = tuple[str, str] | None


def _login(session: Session, chap: Chap) -> Iterator[None]:
    """Session.login(), but yielding wherever that would wait."""
    connection = session.connection
    while not (connection.local_port or connection.closed):
        yield
    for request in session.login_requests(chap):
        session.send_login(request)
        while not (session.answered(request) or connection.closed):
            yield
        session.login_reply(request)


def storm(
    agent: Agent, address: tuple[str, int], name: str, target: str, count: int, chap: Chap
) -> list[Session]:
    """Give each session one attempt. Those that have got in have a TSIH."""
    sessions = [Session(agent, address, SMALL, name, target) for _ in range(count)]
    logins = [_login(session, chap) for session in sessions]
    deadline = time.monotonic() + 60 + count
    while logins and time.monotonic() < deadline:
        with contextlib.suppress(TimeoutError):
            agent.wait(lambda: False, "events", 0.05)
        for login in list(logins):
            try:
                next(login)
            except (StopIteration, RefusedError, ClosedError):
                logins.remove(login)
    return sessions
