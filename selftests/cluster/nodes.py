# SPDX-License-Identifier: GPL-2.0
"""The two nodes, their disks and their power. The second also holds the initiator."""

import contextlib
import tempfile
import textwrap
import threading
import time
from pathlib import Path

import guide
from tools.lab import Fabric, Options, Pair, isertctl
from workloads import Lines

PACKAGES = ("crmsh", "drbd-utils", "iputils-arping", "pacemaker", "psmisc", "resource-agents")
DISKS_MIB = (64, 16)
FIRST, SECOND = NAMES = guide.values()["NODE1"], guide.values()["NODE2"]
SERVICE = guide.values()["SERVICE"]
VALUES = {"NETDEV": "eth0", "FENCE": "fence_lab"}
VALUES |= {"FENCE1": f"victim={FIRST}", "FENCE2": f"victim={SECOND}"}
PATIENCE = 400

# Says when the service's address has come, and how many hundredths later the portal listened.
WATCH_ADDRESS = f"""
    ip -oneline monitor address | while read -r first rest; do
        case "$first $rest" in Deleted*) continue ;; *" {SERVICE}/"*) ;; *) continue ;; esac
        read -r came _ </proc/uptime
        echo address
        until read -r state </sys/kernel/isert/portals/{SERVICE}:3260/state &&
            [ $state = listening ]; do :; done
        read -r listened _ </proc/uptime
        echo listening $came $listened
    done
"""


def say(text):
    print(text, flush=True)


class Cluster(contextlib.ExitStack):
    def __init__(self, kernel):
        super().__init__()
        directory = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="cluster-")))
        options = [self._options(kernel, directory / name) for name in NAMES]
        self.pair = Pair(*options)
        self.callback(self.pair.close)
        self.watches = {}
        # Cleared to keep a fence request waiting.
        self.may_fence = threading.Event()
        self.may_fence.set()
        self.fenced = threading.Event()
        threading.Thread(target=self._serve_fencing, daemon=True).start()

    @staticmethod
    def _options(kernel, stem):
        drives = []
        for number, mib in enumerate(DISKS_MIB):
            with open(f"{stem}-{number}", "wb") as disk:
                disk.truncate(mib << 20)
            drives += ["-drive", f"file={disk.name},format=raw,if=virtio"]
        return Options(kernel, cpus=1, extra_packages=PACKAGES, qemu_arguments=tuple(drives))

    def node(self, name):
        return self.pair.target if name == FIRST else self.pair.initiator

    def fence_request(self, name):
        return self.node(name).share / "fence"

    def _serve_fencing(self):
        while True:
            time.sleep(0.1)
            for name in NAMES:
                request = self.fence_request(name)
                if self.may_fence.is_set() and request.exists():
                    victim = request.read_text().strip()
                    say(f"  {name} has the power of {victim} cut")
                    self.node(victim).power_off()
                    request.unlink()
                    self.fenced.set()

    def follow(self, example, *names, show=False, **values):
        """Run one of the manual's examples on these nodes, together."""
        if show:
            say(f"\nOn {' and '.join(names)}:")
            say(textwrap.indent(guide.examples()[example], "  "))
        script = guide.example(example, **VALUES | values)
        for job in [self.node(name).spawn(f"exec </dev/null\n{script}") for name in names]:
            job.wait(PATIENCE)

    def prepare(self, name):
        """Give a node that has just booted what its own set-up would."""
        guest, number = self.node(name), NAMES.index(name) + 1
        isertctl.install(guest)
        agent = guest.put(Path(__file__).with_name("fence_lab"))
        guest.run(f"""
            hostname {name}
            echo 127.0.0.1 localhost {name} >/etc/hosts
            mv {agent} /usr/sbin
            lab-start-dbus
            modprobe drbd
        """)
        Fabric(guest, "rxe", 0, "eth0", number).up()
        Fabric(guest, "rxe", 1, "eth1", number).add_netdev()
        self.watches[name] = Lines(guest, WATCH_ADDRESS)

    def install(self):
        for name in NAMES:
            self.prepare(name)
        self.follow("cluster-files", *NAMES, show=True)
        self.follow("cluster-disks", *NAMES, show=True)
        self.follow("cluster-first", FIRST, show=True)
        self.follow("cluster-start", *NAMES, show=True)
        self.await_both_online()
        self.follow("cluster-resources", FIRST, show=True)
        self.settle()

    def _await(self, condition):
        """Polls slowly, since an emulated node needs its CPU."""
        self.node(SECOND).run(f"until {condition}; do sleep 3; done", PATIENCE)

    def await_both_online(self):
        self._await(f"crmadmin --dc_lookup --timeout 2s && crm_node -p | grep -q {FIRST}")

    def settle(self):
        """Wait until the disks are alike, and nothing bars either node."""
        self._await("[ $(grep -c ds:UpToDate/UpToDate /proc/drbd) = 2 ]")
        self._await("! cibadmin --query --scope constraints | grep -q drbd-fence")
        self.node(SECOND).run("crm_resource --wait", PATIENCE)

    @property
    def active(self):
        listing = self.node(SECOND).run("ip -4 -oneline address")
        return SECOND if f" {SERVICE}/" in listing else FIRST

    def bring_back_first(self):
        self.pair.restart_target()
        self.fenced.clear()
        self.prepare(FIRST)
        self.follow("cluster-files", FIRST)
        self.follow("cluster-start", FIRST)
        self.settle()
