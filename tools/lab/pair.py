# SPDX-License-Identifier: GPL-2.0
"""A target guest and an initiator guest, with two Ethernet links between them and no other."""

import contextlib
import socket

from . import slots
from .fabric import Fabric
from .guest import Guest, Options

LINKS = 2


class Pair:
    def __init__(self, options: Options, initiator_options: Options | None = None) -> None:
        self.options = options
        self._initiator_options = initiator_options or options
        with contextlib.ExitStack() as cleanup:
            for slot in slots.take(2):
                cleanup.enter_context(slot)
            # Datagrams, so that a guest that loses power leaves no half of a frame behind.
            links = [socket.socketpair(type=socket.SOCK_DGRAM) for _ in range(LINKS)]
            self._target_ends = [cleanup.enter_context(link[0]) for link in links]
            self._initiator_ends = [cleanup.enter_context(link[1]) for link in links]
            self.target = cleanup.enter_context(Guest(options, self._target_ends))
            self.initiator = cleanup.enter_context(self._boot_initiator())
            self.started = self.target.started
            self._cleanup = cleanup.pop_all()

    def _boot_initiator(self) -> Guest:
        return Guest(self._initiator_options, self._initiator_ends)

    def close(self) -> None:
        self._cleanup.close()

    def fabrics(self, kind: str, link: int = 0) -> tuple[Fabric, Fabric]:
        """Describe the target's and the initiator's RDMA device on a link."""
        netdev = f"eth{link}"
        return (
            Fabric(self.target, kind, link, netdev, host=1),
            Fabric(self.initiator, kind, link, netdev, host=2),
        )

    def impair(self, netem: str, link: int = 0) -> None:
        """Apply netem options, such as "loss 100%", in both directions. "" heals the link."""
        for guest in (self.target, self.initiator):
            guest.run(f"tc qdisc change dev eth{link} root netem {netem or 'loss 0%'}")

    def restart_target(self) -> None:
        self.target.close()
        self.target = self._cleanup.enter_context(Guest(self.options, self._target_ends))

    def restart_initiator(self) -> None:
        self.initiator.close()
        self.initiator = self._cleanup.enter_context(self._boot_initiator())
