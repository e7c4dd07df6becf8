# SPDX-License-Identifier: GPL-2.0
"""The host's end of the command channel to inside/agent.c."""

import contextlib
import enum
import itertools
import os
import signal
import socket
import struct
import threading
from collections.abc import Callable
from dataclasses import dataclass

from .host import LabError

TIMEOUT = 60.0
HEADER = struct.Struct("<III")


class Frame(enum.IntEnum):
    START = 0
    STDIN = 1
    SIGNAL = 2
    STDOUT = 3
    STDERR = 4
    EXIT = 5


class CommandError(LabError):
    """A script in the guest ended with a status other than 0."""


class GuestDiedError(LabError):
    """The guest panicked, or lost power."""


class GuestTimeoutError(LabError):
    """A script in the guest took too long."""


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str


class Job:
    """A script that runs in the guest under sh -e, in a process group of its own."""

    def __init__(self, channel: "Channel", number: int, script: str) -> None:
        self._channel = channel
        self._number = number
        self.script = script
        self.stdout = bytearray()
        self.stderr = bytearray()
        self.status: int | None = None

    @property
    def running(self) -> bool:
        return self.status is None

    def write(self, data: bytes) -> None:
        """Feed standard input. More than 1 MiB left unread stalls the whole channel."""
        if data:
            self._channel.send(self._number, Frame.STDIN, data)

    def close_stdin(self) -> None:
        self._channel.send(self._number, Frame.STDIN, b"")

    def kill(self, number: int = signal.SIGKILL) -> None:
        self._channel.send(self._number, Frame.SIGNAL, bytes([number]))

    def read(self, size: int, timeout: float = TIMEOUT) -> bytes:
        """Take exactly size bytes from standard output."""
        self._await_output(lambda: len(self.stdout) >= size, timeout)
        with self._channel.changed:
            data = bytes(self.stdout[:size])
            del self.stdout[:size]
        return data

    def readline(self, timeout: float = TIMEOUT) -> str:
        self._await_output(lambda: b"\n" in self.stdout, timeout)
        return self.read(self.stdout.index(b"\n") + 1)[:-1].decode(errors="replace")

    def wait(self, timeout: float = TIMEOUT, check: bool = True) -> Result:
        self._await(lambda: not self.running, timeout)
        assert self.status is not None
        if check and self.status:
            raise CommandError(self._describe(f"exit status {self.status}"))
        stdout, stderr = (data.decode(errors="replace") for data in (self.stdout, self.stderr))
        return Result(self.status, stdout, stderr)

    def _await_output(self, enough: Callable[[], bool], timeout: float) -> None:
        self._await(lambda: enough() or not self.running, timeout)
        if not enough():
            raise CommandError(self._describe(f"output ended early, exit status {self.status}"))

    def _await(self, done: Callable[[], bool], timeout: float) -> None:
        channel = self._channel
        with channel.changed:
            channel.changed.wait_for(lambda: done() or not channel.open, timeout)
            if done():
                return
        if not channel.open:
            raise GuestDiedError(self._describe(f"the guest died:\n{channel.last_words()}\n"))
        raise GuestTimeoutError(self._describe(f"nothing after {timeout:g} s"))

    def _describe(self, problem: str) -> str:
        output = (self.stdout[-3000:] + self.stderr[-3000:]).decode(errors="replace")
        return f"{problem} from: {self.script.strip()[:2000]}\n{output}"


class Channel:
    def __init__(self, connection: socket.socket, last_words: Callable[[], str]) -> None:
        self._connection = connection
        self._numbers = itertools.count()
        self._sending = threading.Lock()
        self.last_words = last_words
        self.jobs: dict[int, Job] = {}
        self.changed = threading.Condition()
        self.open = True
        # A hung guest stops reading, and must not hang us.
        send_timeout = struct.pack("ll", int(TIMEOUT), 0)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, send_timeout)
        threading.Thread(target=self._receive, daemon=True).start()

    def start(self, script: str) -> Job:
        number = next(self._numbers)
        job = self.jobs[number] = Job(self, number, script)
        self.send(number, Frame.START, script.encode())
        return job

    def send(self, job: int, kind: Frame, data: bytes) -> None:
        # Whoever waits for the job learns what became of the guest.
        with self._sending, contextlib.suppress(OSError):
            self._connection.sendall(HEADER.pack(job, kind, len(data)) + data)

    def _receive(self) -> None:
        with (
            self._connection,
            self._connection.makefile("rb") as stream,
            contextlib.suppress(OSError, struct.error),
        ):
            while True:
                number, kind, length = HEADER.unpack(stream.read(HEADER.size))
                self._deliver(number, kind, stream.read(length))
        with self.changed:
            self.open = False
            self.changed.notify_all()

    def _deliver(self, number: int, kind: int, data: bytes) -> None:
        with self.changed:
            if kind == Frame.STDOUT:
                self.jobs[number].stdout += data
            elif kind == Frame.STDERR:
                self.jobs[number].stderr += data
            else:
                (status,) = struct.unpack("<i", data)
                self.jobs.pop(number).status = os.waitstatus_to_exitcode(status)
            self.changed.notify_all()
