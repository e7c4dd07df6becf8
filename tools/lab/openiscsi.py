# SPDX-License-Identifier: GPL-2.0
"""The Linux initiator: open-iscsi over ib_iser, or over TCP."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .channel import TIMEOUT
from .configfs import Value
from .guest import Guest
from .target import Target

NAME = "iqn.2027-01.test.lab:initiator"

Settings = Mapping[str, Value]

DEFAULTS: Settings = {
    "node.session.initial_login_retry_max": 1,
    "node.session.timeo.replacement_timeout": 5,
    "node.session.cmds_max": 128,
    "node.session.queue_depth": 32,
}


@dataclass(frozen=True)
class Node:
    iface: str
    # The shell command that logs in.
    login: str


@dataclass(frozen=True)
class Session:
    guest: Guest
    number: int
    # Block devices and SCSI generic devices, in the order of their LUNs.
    disks: list[str]
    generics: list[str]

    @property
    def disk(self) -> str:
        return self.disks[0]

    @property
    def sg(self) -> str:
        return self.generics[0]

    @property
    def sysfs(self) -> str:
        return f"/sys/class/iscsi_session/session{self.number}"

    @property
    def connection_sysfs(self) -> str:
        return f"/sys/class/iscsi_connection/connection{self.number}:0"

    @property
    def block_sysfs(self) -> str:
        return self.disk.replace("/dev/", "/sys/block/")

    def logout(self) -> None:
        self.guest.run(f"iscsiadm -m session -r {self.number} --logout")


class Initiator:
    def __init__(self, guest: Guest) -> None:
        self.guest = guest
        self._ifaces = itertools.count()
        self._started = False

    def start(self, **ib_iser: Value) -> None:
        """Load ib_iser with these parameters and start iscsid, unless that has been done."""
        if not self._started:
            self._started = True
            self.guest.run(f"""
                modprobe ib_iser {" ".join(f"{key}={value}" for key, value in ib_iser.items())}
                mkdir -p /etc/iscsi/ifaces
                echo InitiatorName={NAME} >/etc/iscsi/initiatorname.iscsi
                : >/etc/iscsi/iscsid.conf
                iscsid
            """)

    def _prepare(self, settings: Settings | None, name: str, transport: str) -> tuple[str, str]:
        """Return a new iface, and commands that write it and iscsid.conf."""
        self.start()
        iface = f"lab{next(self._ifaces)}"
        lines = (f"'{key} = {value}'" for key, value in {**DEFAULTS, **(settings or {})}.items())
        return iface, (
            f"printf '%s\\n' {' '.join(lines)} >/etc/iscsi/iscsid.conf\n"
            f"printf 'iface.%s = %s\\n' iscsi_ifacename {iface} transport_name {transport} "
            f"initiatorname {name} >/etc/iscsi/ifaces/{iface}\n"
        )

    def discover(
        self, portal: str, settings: Settings | None = None, transport: str = "iser"
    ) -> list[tuple[str, str]]:
        """Return the (portal, target name) pairs that SendTargets gives."""
        iface, prepare = self._prepare(settings, NAME, transport)
        found = self.guest.run(
            f"{prepare}iscsiadm -m discovery -t st -p {portal} -I {iface} -o nonpersistent"
        )
        return re.findall(r"^(\S+),\d+ (\S+)$", found, re.MULTILINE)

    def node(
        self,
        target: Target,
        settings: Settings | None = None,
        name: str = NAME,
        portal: str = "",
        transport: str = "iser",
    ) -> Node:
        """Record how to log in to a target, with these iscsid.conf settings."""
        iface, prepare = self._prepare(settings, name, transport)
        command = f"iscsiadm -m node -T {target.iqn} -p {portal or target.portal},1 -I {iface}"
        self.guest.run(f"{prepare}{command} -o new")
        return Node(iface, f"{command} --login")

    def login_all(self, nodes: Sequence[Node], timeout: float = TIMEOUT) -> list[Session]:
        """Log in to nodes together, and wait for all their disks.

        iscsid idles for a second in each login, so this is much quicker than one by one.
        """
        jobs = [
            self.guest.spawn(f"{node.login} >&2; lab-find-session {node.iface}") for node in nodes
        ]
        found = [line.split() for job in jobs for line in job.wait(timeout).stdout.splitlines()]
        return [Session(self.guest, int(words[0]), words[1::2], words[2::2]) for words in found]

    def login(self, target: Target, settings: Settings | None = None, **how: str) -> Session:
        """Open one new session. The arguments are those of node()."""
        (session,) = self.login_all([self.node(target, settings, **how)])
        return session
