# SPDX-License-Identifier: GPL-2.0
"""RDMA connections and registered memory in the guest, by way of verbs-agent.c."""

import itertools
import struct
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tools.lab import Guest, GuestTimeoutError, programs

from .profile import Profile

PATIENCE = 30.0
REMOTE_WRITE = 2
REMOTE_READ = 4

_WORD = struct.Struct("<Q")
_PATTERN_STEP = 0x9E3779B97F4A7C15
_SEED_STEP = 0xD1342543DE82EF95

# The kernel would reuse ports at random, and the target's log tells connections apart by them.
_ports = itertools.cycle(range(10000, 30000))


class ClosedError(Exception):
    """The connection ended while the script was waiting for something else."""


@dataclass(frozen=True)
class Pattern:
    """Bytes that both host and guest can generate, so that bulk data need not cross over.

    No 8-byte word repeats, so data from another offset or seed never matches.
    """

    seed: int
    length: int
    offset: int = 0

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, part: slice) -> "Pattern":
        start, stop, _ = part.indices(self.length)
        return Pattern(self.seed, stop - start, self.offset + start)

    def __bytes__(self) -> bytes:
        first, skip = divmod(self.offset, _WORD.size)
        indices = range(first, first + self.length // _WORD.size + 2)
        return b"".join(_WORD.pack(self._word(i)) for i in indices)[skip : skip + self.length]

    def _word(self, index: int) -> int:
        return (self.seed * _SEED_STEP + (index + 1) * _PATTERN_STEP) % 2**64

    def in_words(self) -> tuple[int, int]:
        """The number of words, and the first of them."""
        if self.offset % _WORD.size or self.length % _WORD.size:
            raise ValueError("the agent handles whole words only")
        return self.length // _WORD.size, self._word(self.offset // _WORD.size)


Data = bytes | Pattern


@dataclass(frozen=True)
class Region:
    """Memory that the target may reach, up to its exact length."""

    connection: "Connection"
    address: int
    key: int
    length: int

    def store(self, data: Data) -> None:
        if isinstance(data, Pattern):
            self.connection.tell("fill", self.address, *data.in_words())
        else:
            self.connection.tell("store", self.address, data)

    def load(self) -> bytes:
        return _unhex(self.connection.ask("load", self.address, self.length)[0])

    def holds(self, data: Data) -> bool:
        """Whether the region starts with this data."""
        if not isinstance(data, Pattern):
            return self.load().startswith(data)
        words, first = data.in_words()
        return int(self.connection.ask("compare", self.address, words, first)[0]) == words


class Connection:
    """One queue pair. `closed` holds the cause once it has ended."""

    def __init__(self, agent: "Agent", number: int) -> None:
        self.agent = agent
        self.number = number
        self.requested = False
        self.local_port: int | None = None
        self.private_data = b""
        self.closed: str | None = None
        self.on_message: Callable[[bytes, int], None] = lambda message, invalidated: None
        self._answers: list[list[str]] = []

    def tell(self, verb: str, *arguments: int | str | bytes) -> None:
        words = [(a.hex() or "-") if isinstance(a, bytes) else str(a) for a in arguments]
        self.agent.job.write(f"{verb} {self.number} {' '.join(words)}\n".encode())

    def ask(self, verb: str, *arguments: int) -> list[str]:
        self.tell(verb, *arguments)
        self.agent.wait(lambda: self._answers, f"the agent's answer to {verb}")
        return self._answers.pop()

    def wait(self, condition: Callable[[], object], what: str, timeout: float = PATIENCE) -> None:
        self.agent.wait(lambda: condition() or self.closed, what, timeout)
        if not condition():
            raise ClosedError(f"{self.closed}, while waiting for {what}")

    def wait_established(self) -> None:
        self.wait(lambda: self.local_port, "the connection")

    def wait_closed(self, timeout: float = PATIENCE) -> None:
        self.agent.wait(lambda: self.closed, "the target to close the connection", timeout)

    def post_receives(self, count: int, size: int, *, repost: bool) -> None:
        self.tell("receive", count, size, int(repost))

    def send(self, message: bytes) -> None:
        self.tell("send", message)

    def defer(self, message: bytes) -> None:
        """Send the moment a message arrives, with no round trip to the host."""
        self.tell("defer", message)

    def register(self, length: int, access: int, *, window: bool = False) -> Region:
        address, key = self.ask("window" if window else "register", length, access)
        return Region(self, int(address, 16), int(key), length)

    def halt(self) -> None:
        """Stop answering, as a machine does when it loses power."""
        self.tell("halt")

    def destroy(self) -> None:
        if self.agent.connections.get(self.number) is self:
            self.on_message = lambda message, invalidated: None
            self.ask("destroy")
            self.closed = self.closed or "destroyed"
            del self.agent.connections[self.number]

    def handle(self, event: str, words: list[str]) -> None:
        match event:
            case "ok":
                self._answers.append(words)
            case "requested":
                self.requested = True
            case "connected":
                self.local_port, self.private_data = int(words[0]), _unhex(words[1])
            case "message":
                self.on_message(_unhex(words[1]), int(words[0]))
            case "closed":
                self.closed = " ".join(words)


class Agent:
    """Events of every connection are handled whenever the script waits for any."""

    def __init__(self, guest: Guest) -> None:
        source = Path(__file__).with_name("verbs-agent.c")
        program = programs.build(guest.architecture, source, "rdmacm", "ibverbs")
        self.job = guest.spawn(f"exec {program}")
        self.connections: dict[int, Connection] = {}

    def connect(self, address: tuple[str, int], profile: Profile) -> Connection:
        """Start to connect, and return at once."""
        number = next(n for n in itertools.count() if n not in self.connections)
        connection = self.connections[number] = Connection(self, number)
        depths = profile.queue_size, profile.read_depth, profile.initiator_depth
        ends = *address, next(_ports)
        connection.tell("connect", *ends, *depths, profile.rnr_retry, profile.private_data)
        return connection

    def wait(self, condition: Callable[[], object], what: str, timeout: float = PATIENCE) -> None:
        deadline = time.monotonic() + timeout
        while not condition():
            try:
                line = self.job.readline(deadline - time.monotonic())
            except GuestTimeoutError:
                raise TimeoutError(f"waited {timeout} s for {what}") from None
            event, number, *words = line.split()
            if not number.isdigit():
                raise RuntimeError(f"verbs-agent: {line}")
            self.connections[int(number)].handle(event, words)


def _unhex(word: str) -> bytes:
    return bytes.fromhex(word.strip("-"))
