# SPDX-License-Identifier: GPL-2.0
"""The resource agents, stopped and started in Pacemaker's order, with no cluster."""

import re

import pytest

import guide
from tools.lab import Backstores, Target, apt, host
from workloads import PATIENT, Ledger

pytestmark = pytest.mark.fabrics("rxe")

VALUES = guide.values()
AGENTS = {"target": "iSCSITarget", "lun0": "iSCSILogicalUnit", "address": "IPaddr2"}


@pytest.fixture(autouse=True)
def _forget_preferences(guest):
    """The agents change targetcli's."""
    yield
    guest.run("rm -rf ~/.targetcli")


class Agents:
    """With the manual's parameters."""

    def __init__(self, fabric, disk):
        self.guest = fabric.guest
        tree = apt.unpacked(self.guest.architecture, "resource-agents")
        host.run("tar", "-C", tree, "-cf", self.guest.share / "agents.tar", "usr/lib/ocf")
        self.guest.run("tar -C / -xf /share/agents.tar")
        self.guest.run("mkdir -p /run/resource-agents; lab-start-dbus")
        self.values = guide.example(NETDEV=fabric.netdev)
        self.text = guide.examples()["cluster-resources"].replace("\\\n", "")
        self.text = self.text.replace("/dev/drbd0", disk)

    def run(self, action, names):
        for name in names:
            parameters = re.search(rf"primitive {name} .*params (.*) op ", self.text)[1].split()
            variables = " ".join(f"OCF_RESKEY_{parameter}" for parameter in parameters)
            self.guest.run(
                f"""{self.values}
                OCF_ROOT=/usr/lib/ocf OCF_RESOURCE_INSTANCE={name} {variables} \\
                    /usr/lib/ocf/resource.d/heartbeat/{AGENTS[name]} {action}
                """,
                timeout=180,
            )


def write_while_restarting(fabric, initiator, order):
    backstores = Backstores(fabric.guest)
    agents = Agents(fabric, backstores.brd())
    agents.run("start", order)
    target = Target(fabric, VALUES["TARGET"])
    portal = f"{VALUES['SERVICE']}:3260"
    session = initiator.login(target, PATIENT, name=VALUES["INITIATOR"], portal=portal)
    ledger = Ledger(fabric.guest, session.disk)
    agents.run("stop", order[::-1])
    agents.run("start", order)
    return ledger


def test_the_manuals_order_fails_no_write(fabric, initiator):
    group = re.search("group service (.*)", guide.examples()["cluster-resources"])[1].split()
    ledger = write_while_restarting(fabric, initiator, [name for name in group if name in AGENTS])
    ledger.flows()
    ledger.stop()


@pytest.mark.long
def test_the_order_for_tcp_does(fabric, initiator):
    ledger = write_while_restarting(fabric, initiator, ["address", "target", "lun0"])
    assert "Input/output error" in ledger.job.wait(check=False).stderr
