# SPDX-License-Identifier: GPL-2.0
"""A scripted initiator that remembers what its part of the disks must hold."""

from dataclasses import dataclass

from initiator import scsi
from initiator.agent import ClosedError, Pattern
from initiator.profile import FREEBSD, LINUX
from initiator.session import Command
from wire.harness import NAME, fresh
from workloads import KIB

LUNS = 4
# Within the window, which nothing here checks.
IN_FLIGHT = 8
EXTENTS = 6
EXTENT_SIZE = 512 * KIB
SIZES = [512, 4 * KIB, 4 * KIB, 8 * KIB, 8704, 24 * KIB, 72 * KIB, 136 * KIB]


@dataclass
class Extent:
    lun: int
    lba: int
    # The last write that was acknowledged, unless a later one has an unknown fate.
    data: Pattern | None = None


@dataclass
class Task:
    command: Command
    extent: Extent


class Client:
    def __init__(self, number, wire, dice, counts):
        self.wire = wire
        self.dice = dice
        self.counts = counts
        self.name = f"{NAME}{number}"
        self.extents = [
            Extent(lun, (number * EXTENTS + index) * EXTENT_SIZE // scsi.BLOCK)
            for lun in range(LUNS)
            for index in range(EXTENTS)
        ]
        self.session = None
        self.tasks = []
        # Acknowledged, and not yet read back.
        self._unread = []

    @property
    def connected(self):
        return self.session and not self.session.connection.closed

    def log_in(self):
        """Replace the last session, whatever has become of it, from the same initiator port."""
        old = self.session
        profile = self.dice.choice([LINUX, LINUX, FREEBSD])
        self.session = self.wire.connect(profile, name=self.name)
        if old:
            self.session.isid = old.isid
        try:
            self.session.login()
            self.counts["logins"] += 1
        finally:
            if old:
                old.connection.destroy()

    def fail_over(self, wire):
        """Go on by another path, as another initiator port. Return the session that is left."""
        left, self.session, self.wire, self.tasks = self.session, None, wire, []
        self.log_in()
        return left

    def _prepare(self, extent, reads):
        if reads:
            command = self.session.block_read(extent.lba, len(extent.data), extent.lun)
        else:
            data = fresh(self.dice.choice(SIZES))
            command = self.session.block_write(extent.lba, data, extent.lun)
            extent.data = None
        return Task(command, extent)

    def start(self, count, luns=range(LUNS)):
        """Put reads and writes in flight."""
        extents = self.dice.sample([e for e in self.extents if e.lun in luns], count)
        self._start([self._prepare(e, e.data and self.dice.random() < 0.4) for e in extents])

    def write(self, extents):
        self._start([self._prepare(extent, reads=False) for extent in extents])

    def _start(self, tasks):
        self.tasks = tasks
        for task in tasks:
            self.session.start(task.command)

    def clear_unit_attentions(self, luns=range(LUNS)):
        for lun in luns:
            self.session.clear_unit_attentions(lun)

    def forget_unanswered(self, tasks):
        """For tasks that have ended without a response."""
        lost = [task for task in tasks if not self.session.answered(task.command)]
        self.tasks = [task for task in self.tasks if task not in lost]
        self.counts["commands aborted or abandoned"] += len(lost)

    def settle(self, may_fail):
        """Wait for the tasks in flight, and check what they bring."""
        tasks, self.tasks = self.tasks, []
        for task in tasks:
            try:
                response = self.session.reply(task.command)
            except ClosedError:
                assert may_fail, f"{self.name} lost its connection to another's fault"
                self.counts["commands lost with their connection"] += 1
                continue
            if response.good:
                self._accept(task)
            else:
                attention = response.sense and response.sense[0] == scsi.UNIT_ATTENTION
                assert may_fail or attention, f"{self.name} got {response}"
                self.counts["commands with a status other than GOOD"] += 1

    def _accept(self, task):
        command, extent = task.command, task.extent
        if command.payload:
            extent.data = command.payload
            self._unread.append(extent)
            self.counts["writes acknowledged"] += 1
        # A connection that we have destroyed took its buffers with it.
        elif self.session.connection in self.session.connection.agent.connections.values():
            assert command.region.holds(extent.data), f"{self.name} read wrong data: {extent}"
            self.counts["reads verified"] += 1
            self.counts["bytes verified"] += len(extent.data)

    def read_back(self, everything=False):
        """Verify the writes that were acknowledged since the last call."""
        extents, self._unread = self.extents if everything else self._unread, []
        session = self.session
        self.clear_unit_attentions({extent.lun for extent in extents})
        tasks = [self._prepare(extent, reads=True) for extent in extents if extent.data]
        while tasks:
            batch, tasks = tasks[:IN_FLIGHT], tasks[IN_FLIGHT:]
            for task in batch:
                session.start(task.command)
            for task in batch:
                session.finish(task.command)
                self._accept(task)
