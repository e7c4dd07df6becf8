# SPDX-License-Identifier: GPL-2.0
"""make test-cluster: each kind of failover once, and then more from a seed."""

import argparse
import random
import statistics
import time

from tools.lab import health, kernels

from .clients import Clients
from .nodes import FIRST, NAMES, SECOND, Cluster, say


class Run:
    """The faults strike the first node, because the second has the initiator."""

    def __init__(self, cluster, sessions):
        self.cluster = cluster
        self.clients = Clients(cluster, sessions)
        self.pauses = []

    def _moves_to(self, node, since):
        self.pauses.append(self.clients.assert_recovered(since, node))

    def _move(self, node):
        if self.cluster.active != node:
            say(f"\n{len(self.pauses) + 1}. A planned move to {node}")
            since = time.monotonic()
            self.cluster.follow("cluster-move", SECOND, TO=node)
            self._moves_to(node, since)

    def _strike(self, title):
        self._move(FIRST)
        say(f"\n{len(self.pauses) + 1}. {title}")
        return self.cluster.node(FIRST), time.monotonic()

    def _bring_back(self):
        assert self.cluster.fenced.is_set()
        since = time.monotonic()
        self.cluster.bring_back_first()
        self.clients.iser.flows()
        assert self.cluster.active == SECOND
        assert not self.clients.pauses(since)
        say(f"  {FIRST} is back, with its disks up to date; the initiator saw nothing of that")

    def planned_move(self):
        self._move(FIRST if self.cluster.active == SECOND else SECOND)

    def power_cut(self):
        node, since = self._strike(f"{FIRST} loses power")
        node.power_off()
        self._moves_to(SECOND, since)
        self._bring_back()

    def link_loss(self):
        node, since = self._strike(f"{FIRST} loses its storage link")
        node.run("ip link set eth0 down")
        self._moves_to(SECOND, since)
        # rxe does not recover by itself.
        node.run("ip link set eth0 up; rdma link del rxe0; rdma link add rxe0 type rxe netdev eth0")
        node.run("until attrd_updater -Q -n ethmonitor-eth0 | grep -q 'e=.1'; do sleep 3; done")
        self.cluster.settle()

    def freeze(self):
        """A write that it acknowledged now would be missing on the other node."""
        node, since = self._strike(f"{FIRST} is frozen, and goes on just before it is fenced")
        self.cluster.may_fence.clear()
        node.set_frozen(True)
        lost = "[ $(grep -c cs:Connected /proc/drbd) = 0 ] && [ -e /share/fence ]"
        self.cluster.node(SECOND).run(f"until {lost}; do sleep 1; done", 120)
        node.set_frozen(False)
        thawed = time.monotonic()
        node.run("sleep 10")
        assert not self.clients.iser.gaps(thawed)
        assert not self.clients.tcp.gaps(thawed)
        self.cluster.may_fence.set()
        self._moves_to(SECOND, since)
        self._bring_back()

    def upgrade(self):
        say("\nAn upgrade, one node at a time")
        since = time.monotonic()
        for node in sorted(NAMES, key=lambda name: name == self.cluster.active):
            say(f"\nOn {node}: {self.cluster.node(node).run('isertctl reload')}")
            self._move(node)
        assert len(self.clients.pauses(since)) == 2

    def finish(self):
        self.clients.finish()
        for name in NAMES:
            guest = self.cluster.node(name)
            assert guest.run("isertctl check | grep ^error || true") == ""
            assert not health.KERNEL_REPORT.search(guest.dmesg()), guest.dmesg()

        say(f"\n{len(self.pauses)} failovers, with no I/O error and no lost write. Mean pauses:")
        for name, pauses in zip(("iSER", "TCP "), zip(*self.pauses, strict=True), strict=True):
            parts = zip(*(vars(pause).values() for pause in pauses), strict=True)
            say(f"  {name} {type(pauses[0])(*map(statistics.mean, parts))}")


def explain(cluster):
    for name in NAMES:
        if (guest := cluster.node(name)).alive:
            script = "crm_mon -1; cat /proc/drbd; busybox dmesg | tail -40; "
            script += "grep -iE 'error|warning' /var/log/pacemaker/pacemaker.log | tail -30"
            say(f"--- {name}\n{guest.attempt(f'set +e; {script}').stdout}")


def main():
    parser = argparse.ArgumentParser(prog="make test-cluster")
    parser.add_argument("--kernel", default=kernels.DEFAULT)
    parser.add_argument("--failovers", type=int, default=0, help="go on until so many")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--sessions", type=int, default=50)
    arguments = parser.parse_args()

    say(f"Booting two nodes. The seed is {arguments.seed}.")
    with Cluster(arguments.kernel) as cluster:
        try:
            cluster.install()
            run = Run(cluster, arguments.sessions)
            faults = [run.link_loss, run.power_cut, run.freeze]
            for step in [run.upgrade, *faults]:
                step()
            chance = random.Random(arguments.seed)
            while len(run.pauses) < arguments.failovers:
                chance.choice([run.planned_move, *faults])()
            run.finish()
        except Exception:
            explain(cluster)
            raise


if __name__ == "__main__":
    main()
