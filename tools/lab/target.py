# SPDX-License-Identifier: GPL-2.0
"""An LIO iSCSI target with one portal group."""

from .backstores import Backstore
from .configfs import LIO, Value, writes
from .fabric import Fabric

IQN = "iqn.2027-01.test.lab:target"
PORT = 3260


class Target:
    def __init__(self, fabric: Fabric, iqn: str = IQN, port: int = PORT) -> None:
        self.fabric = fabric
        self.guest = fabric.guest
        self.iqn = iqn
        self.port = port
        self.tpg = f"{LIO}/iscsi/{iqn}/tpgt_1"
        self.luns: list[Backstore] = []

    @property
    def portal(self) -> str:
        """The address and port that initiators connect to."""
        return f"{self.fabric.address}:{self.port}"

    def up(self, address: str = "0.0.0.0") -> "Target":
        self.create()
        self.add_portal(address)
        return self

    def create(self) -> None:
        """Make an enabled portal group that admits anyone, with no portal and no LUN."""
        open_to_all = {
            "authentication": 0,
            "generate_node_acls": 1,
            "cache_dynamic_acls": 1,
            "demo_mode_write_protect": 0,
        }
        self.guest.run(f"""
            mkdir -p {self.tpg}
            {writes(f"{self.tpg}/attrib", open_to_all)}
            echo 1 >{self.tpg}/enable
        """)

    def add_portal(self, address: str = "0.0.0.0", port: int = 0, iser: bool = True) -> str:
        """Add a portal (an IPv6 address goes in brackets), and return its directory."""
        path = f"{self.tpg}/np/{address}:{port or self.port}"
        # siw needs the TCP port itself, so LIO's own listener goes to another namespace.
        aside = "unshare --net" if iser and self.fabric.kind == "siw" else ""
        self.guest.run(f"{aside} mkdir '{path}'" + (f"; echo 1 >'{path}/iser'" if iser else ""))
        return path

    def add_lun(self, backstore: Backstore) -> int:
        number = len(self.luns)
        lun = f"{self.tpg}/lun/lun_{number}"
        self.guest.run(f"mkdir {lun}; ln -s {backstore.path} {lun}/backstore")
        self.luns.append(backstore)
        return number

    def add_acl(self, initiator_name: str, **auth: Value) -> str:
        """Map the present LUNs to an initiator, set its CHAP values, and return the directory."""
        acl = f"{self.tpg}/acls/{initiator_name}"
        self.guest.run(f"""
            mkdir {acl}
            for lun in {" ".join(f"lun_{number}" for number in range(len(self.luns)))}; do
                mkdir {acl}/$lun
                ln -s {self.tpg}/lun/$lun {acl}/$lun/lun
            done
            {writes(f"{acl}/auth", auth)}
        """)
        return acl

    def set_params(self, **keys: Value) -> None:
        """Set iSCSI keys, such as MaxXmitDataSegmentLength."""
        self.guest.run(writes(f"{self.tpg}/param", keys))

    def set_attribs(self, **attributes: Value) -> None:
        """Set portal group attributes, such as default_cmdsn_depth."""
        self.guest.run(writes(f"{self.tpg}/attrib", attributes))

    def set_enabled(self, enabled: bool) -> None:
        self.guest.run(f"echo {int(enabled)} >{self.tpg}/enable")
