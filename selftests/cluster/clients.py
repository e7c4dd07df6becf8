# SPDX-License-Identifier: GPL-2.0
"""The initiator's sessions and writers, and what must hold for them after each failover."""

from dataclasses import dataclass

import guide
from tools.lab import Session
from workloads import Ledger

from .nodes import SECOND, SERVICE, say

KEY = "0x1234abcd"
# The raw writers have the LUN's first part, and a file system has the rest.
RAW_SECTORS = 16384
# Any failover takes longer, and any write less.
PAUSE_SECONDS = 5


@dataclass(frozen=True)
class Pause:
    cluster: float
    target: float
    initiator: float

    @property
    def whole(self):
        return self.cluster + self.target + self.initiator

    def __str__(self):
        return (
            f"{self.whole:5.1f} s = cluster {self.cluster:5.1f} + target {self.target:4.2f}"
            f" + initiator {self.initiator:4.1f}"
        )


class Clients:
    def __init__(self, cluster, sessions):
        self.cluster = cluster
        self.guest = guest = cluster.node(SECOND)
        self.count = sessions + 1
        guest.run(f"""
            modprobe -a ib_iser iscsi_tcp dm_mod
            echo InitiatorName={guide.values()["INITIATOR"]} >/etc/iscsi/initiatorname.iscsi
            iscsid
        """)
        cluster.follow("cluster-login", SECOND, show=True)
        self.session = guide.session(guest)
        tcp = self._log_in_by_tcp()
        self.identity = self._identity()

        guest.run(f"""
            sg_persist --out --register --param-sark={KEY} --param-aptpl {self.session.disk}
            sg_persist --out --reserve --param-rk={KEY} --prout-type=5 {self.session.disk}
            sg_persist --out --register --param-sark=2 --param-aptpl {tcp.disk}
            dmsetup create files --table "0 65536 linear {self.session.disk} {RAW_SECTORS}"
            mkfs.ext4 -q -b 4096 -E nodiscard /dev/mapper/files
            mount -o errors=remount-ro /dev/mapper/files /mnt
            touch /mnt/ledger
        """)
        self.iser = Ledger(guest, self.session.disk)
        self.tcp = Ledger(guest, tcp.disk, place=1)
        self.writers = [self.iser, self.tcp, Ledger(guest, "/mnt/ledger")]
        self._add_idle_sessions(sessions - 1)

    def _log_in_by_tcp(self):
        script = guide.example("cluster-login").replace("-I iser", "-I default")
        # Discovery would otherwise delete the record of the iSER session.
        self.guest.run(script.replace("sendtargets", "sendtargets -o new"))
        number, disk, generic = self.guest.run("lab-find-session default").split()
        return Session(self.guest, int(number), [disk], [generic])

    def _add_idle_sessions(self, count):
        target = guide.values()["TARGET"]
        self.guest.run(
            f"""
            iscsiadm -m node -T {target} -p {SERVICE} -I iser \
                -o update -n node.session.scan -v manual
            for n in $(seq {count}); do iscsiadm -m session -r {self.session.number} -o new & done
            wait
            """,
            timeout=300,
        )

    def _identity(self):
        return self.guest.run(f"sg_vpd --page=di {self.session.disk}")

    def pauses(self, since):
        return [gap for gap in self.iser.gaps(since) if gap[1] - gap[0] > PAUSE_SECONDS]

    def assert_recovered(self, since, node):
        """Return the pauses of iSER and of TCP, for a service that has come to this node."""
        watch = self.cluster.watches[node]
        address, _ = watch.first_after(since, "address")
        came, listened = map(float, watch.first_after(since, "listening")[1].split())
        for writer in self.writers:
            writer.flows()
        states = "grep -lx LOGGED_IN /sys/class/iscsi_session/*/state | wc -l"
        self.guest.run(f"until [ $({states}) = {self.count} ]; do sleep 1; done", 120)

        assert self._identity() == self.identity
        reservation = self.guest.run(f"sg_persist --read-reservation {self.session.disk}")
        assert f"Key={KEY}" in reservation, reservation
        assert "I/O error" not in self.guest.dmesg()

        def pause(writer, target):
            start, end = max(writer.gaps(since), key=lambda gap: gap[1] - gap[0])
            return Pause(address - start, target, end - address - target)

        # LIO's TCP listener is there before the address is.
        pauses = pause(self.iser, listened - came), pause(self.tcp, 0)
        say(f"  iSER paused {pauses[0]}\n  TCP  paused {pauses[1]}")
        return pauses

    def finish(self):
        for writer in self.writers:
            writer.stop()
        self.guest.run("umount /mnt; e2fsck -nf /dev/mapper/files")
