# SPDX-License-Identifier: GPL-2.0
"""The Linux initiator: open-iscsi over ib_iser, or over TCP."""

import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass

from .configfs import Value
from .guest import Guest
from .target import Target

NAME = "iqn.2027-01.test.lab:initiator"

Settings = Mapping[str, Value]

DEFAULTS: Settings = {
    "node.session.initial_login_retry_max": 1,
    "node.session.cmds_max": 128,
    "node.session.queue_depth": 32,
}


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

    def login(
        self,
        target: Target,
        settings: Settings | None = None,
        name: str = NAME,
        portal: str = "",
        transport: str = "iser",
    ) -> Session:
        """Open a new session with these iscsid.conf settings, and wait for all its disks."""
        iface, prepare = self._prepare(settings, name, transport)
        node = f"iscsiadm -m node -T {target.iqn} -p {portal or target.portal},1 -I {iface}"
        found = self.guest.run(f"""
            {prepare}
            {node} -o new >&2
            {node} --login >&2
            lab-find-session {iface} {len(target.luns)}
        """).split()
        return Session(self.guest, int(found[0]), found[1::2], found[2::2])
