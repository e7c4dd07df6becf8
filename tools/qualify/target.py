# SPDX-License-Identifier: GPL-2.0
"""A target of our own in LIO, with two LUNs in RAM. All its parts carry one random name."""

from __future__ import annotations

import ipaddress
import secrets
import socket
from collections.abc import Callable

from .machine import Machine

LIO = "/sys/kernel/config/target"
LUN_MIB = 128
# The first is LIO's ramdisk. The second goes through the block layer, and can be held.
RAMDISK, BLOCK_DEVICE = 0, 1

# Takes what is to be undone, and the script that does it. That must allow for a step half done.
Undo = Callable[[Machine, str, str], None]


class Target:
    def __init__(self, machine: Machine, address: str) -> None:
        self.machine = machine
        self.name = f"isert-qualify-{secrets.token_hex(4)}"
        self.iqn = f"iqn.2003-01.org.linux-iscsi.{self.name}:target"
        self.initiator_iqn = f"iqn.2003-01.org.linux-iscsi.{self.name}:initiator"
        self.secret = secrets.token_hex(8)
        self.port = self._spare_port()
        host = f"[{address}]" if ipaddress.ip_address(address).version == 6 else address
        self.portal = f"{host}:{self.port}"
        self._tpg = f"{LIO}/iscsi/{self.iqn}/tpgt_1"
        self._acl = f"{self._tpg}/acls/{self.initiator_iqn}"
        self._file = f"/dev/shm/{self.name}"

    @staticmethod
    def _spare_port() -> int:
        with socket.socket() as probe:
            probe.bind(("", 0))
            return int(probe.getsockname()[1])

    def create(self, undo: Undo) -> None:
        self.machine.run(
            "loading LIO", "modprobe -a target_core_iblock iscsi_target_mod ib_isert loop dm_mod"
        )
        self._create_block_device(undo)
        self._create_group(undo)

    def _create_block_device(self, undo: Undo) -> None:
        script = f"""
            ! dmsetup info {self.name} >/dev/null 2>&1 || dmsetup remove --retry {self.name}
            for loop in $(losetup -n -O NAME -j {self._file}); do losetup -d $loop; done
            rm -f {self._file}
        """
        undo(self.machine, "removing the RAM disk", script)
        script = f"""
            umask 077
            fallocate -l {LUN_MIB}M {self._file}
            loop=$(losetup --find --show {self._file})
            dmsetup create {self.name} --table "0 {LUN_MIB * 2048} linear $loop 0"
        """
        self.machine.run("making a RAM disk", script)

    def _create_group(self, undo: Undo) -> None:
        # A backstore's parent has a number, which no other tool will have chosen.
        number = 100_000 + self.port
        stores = [f"{LIO}/core/{kind}_{number}/{self.name}" for kind in ("rd_mcp", "iblock")]
        controls = [f"rd_pages=$(({LUN_MIB << 20} / $(getconf PAGESIZE)))"]
        controls += [f"udev_path=/dev/mapper/{self.name}"]
        tpg, acl = self._tpg, self._acl
        script = f"""
            [ ! -e {tpg} ] || ! grep -qx 1 {tpg}/enable || echo 0 >{tpg}/enable
            rm -f {acl}/lun_*/link {tpg}/lun/lun_*/link
            for dir in {acl}/lun_* {acl} {tpg}/lun/lun_* {tpg}/np/* {tpg} {LIO}/iscsi/{self.iqn} \\
                {" ".join(stores)} {LIO}/core/rd_mcp_{number} {LIO}/core/iblock_{number}; do
                [ ! -e "$dir" ] || rmdir "$dir"
            done
        """
        undo(self.machine, "removing the target", script)

        luns = "".join(
            f"""
            mkdir -p {store} {tpg}/lun/lun_{lun} {acl}/lun_{lun}
            printf %s {control} >{store}/control
            echo 1 >{store}/enable
            cat /proc/sys/kernel/random/uuid >{store}/wwn/vpd_unit_serial
            ln -s {store} {tpg}/lun/lun_{lun}/link
            ln -s {tpg}/lun/lun_{lun} {acl}/lun_{lun}/link
            """
            for lun, (store, control) in enumerate(zip(stores, controls))
        )
        # LIO's TCP listener goes where nothing reaches it, and leaves the port to soft iWARP.
        script = f"""
            {luns}
            printf %s {self.name} >{acl}/auth/userid
            printf %s {self.secret} >{acl}/auth/password
            echo 1 >{tpg}/attrib/authentication
            unshare --net mkdir '{tpg}/np/{self.portal}'
            echo 1 >'{tpg}/np/{self.portal}/iser'
            echo 1 >{tpg}/enable
        """
        self.machine.run("making the target", script)

    def offer(self, depth: int, unsolicited: bool) -> None:
        script = f"""
            echo {depth} >{self._acl}/cmdsn_depth
            echo {"No" if unsolicited else "Yes"} >{self._tpg}/param/InitialR2T
            echo 262144 >{self._tpg}/param/FirstBurstLength
        """
        self.machine.run("setting the target's keys", script)

    def drop_sessions(self) -> None:
        script = f"echo 0 >{self._tpg}/enable; echo 1 >{self._tpg}/enable"
        self.machine.run("ending the sessions", script)

    def hold(self, held: bool) -> None:
        """Keep the commands for BLOCK_DEVICE from ending, or let them."""
        self.machine.run(
            "holding the disk", f"dmsetup {'suspend' if held else 'resume'} {self.name}"
        )

    def checksum(self) -> str:
        """Of what BLOCK_DEVICE really holds."""
        return self.machine.run("reading the RAM disk", f"cksum <{self._file}")
