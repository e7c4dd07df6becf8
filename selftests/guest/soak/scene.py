# SPDX-License-Identifier: GPL-2.0
"""One portal that serves the strict adapter and siw, with scripted clients on both."""

import collections
import functools

from initiator.agent import Agent
from tools.lab import Backstores, CommandError, Fabric, Initiator, Target, health
from tools.lab.failing_allocations import call_sites, check_log
from wire.harness import Freezer, Gate, Overtaker, Wire
from workloads import PATIENT, Traffic

from .client import Client

CLIENTS = 4


class Scene:
    def __init__(self, guest, dice):
        self.guest = guest
        self.dice = dice
        self.counts = collections.Counter()
        health.load_module(guest)
        self.rxe, self.siw = Fabric(guest, "rxe", 0).up(), Fabric(guest, "siw", 1).up()

        self.backstores = Backstores(guest)
        self.target = Target(self.siw).up()
        self.target.set_params(InitialR2T="No", FirstBurstLength=32768)
        self.target.set_attribs(default_cmdsn_depth=16)
        self.gate = Gate(self.target, self.backstores)
        self.target.add_lun(self.backstores.ramdisk())
        self.freezer = Freezer(self.target, self.backstores)
        self.overtaker = Overtaker(self.target, self.backstores)

        self.wires = [Wire(Target(fabric)) for fabric in (self.rxe, self.siw)]
        self.clients = [
            Client(number, self.wires[number % 2], dice, self.counts) for number in range(CLIENTS)
        ]
        self._traffic = None

    @functools.cached_property
    def allocation_sites(self):
        return call_sites(self.guest)

    def restart_agent(self, wire):
        for connection in wire.agent.connections.values():
            connection.closed = "its process was killed"
        wire.agent.connections.clear()
        wire.agent = Agent(self.guest)

    def start_open_iscsi(self):
        """Keep verified I/O going through ib_iser, to a second target on the same portal."""
        target = Target(self.siw, f"{self.target.iqn}-2").up()
        target.add_lun(self.backstores.ramdisk())
        # A device that is never deleted: ib_iser would lose the mappings of its commands.
        portal = f"{Fabric(self.guest, 'rxe', 2).up().address}:{target.port}"
        disk = Initiator(self.guest).login(target, PATIENT, portal=portal).disk
        self._traffic = Traffic(self.guest, disk, "4096 8704 73728")

    def check_open_iscsi(self, may_fail):
        """Wait until its I/O flows. Only a failure that was injected may have cost it a command."""
        self.counts["open-iscsi round trips verified"] += self._traffic.job.stdout.count(b"\n")
        try:
            self._traffic.flows()
        except CommandError:
            if not may_fail:
                raise
            self._traffic.restart_after_io_error()
            self.counts["open-iscsi I/O errors from injected failures"] += 1

    def stop_open_iscsi(self):
        self._traffic.stop()

    def check_log(self):
        check_log(self.guest.console())
