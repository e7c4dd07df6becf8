# SPDX-License-Identifier: GPL-2.0
"""LIO backstores, and the block devices under them."""

import itertools
from dataclasses import dataclass

from .configfs import LIO, Value, writes
from .guest import Guest


@dataclass(frozen=True)
class Backstore:
    # Its directory in configfs.
    path: str
    # The block device or file that holds its data, if there is one.
    backing: str


class Backstores:
    """Makes backstores, to which keyword arguments go as attributes, and block devices."""

    def __init__(self, guest: Guest) -> None:
        self.guest = guest
        self._numbers = itertools.count()

    def create(self, plugin: str, control: str, backing: str = "", **attrib: Value) -> Backstore:
        number = next(self._numbers)
        path = f"{LIO}/core/{plugin}_{number}/disk{number}"
        serial = "" if plugin == "pscsi" else f"echo {number + 1:08x} >wwn/vpd_unit_serial"
        self.guest.run(f"""
            mkdir -p {path}
            cd {path}
            printf %s '{control}' >control
            printf %s '{backing}' >udev_path
            echo 1 >enable
            {serial}
            {writes("attrib", attrib)}
        """)
        return Backstore(path, backing)

    def ramdisk(self, mib: int = 32, nullio: bool = False, **attrib: Value) -> Backstore:
        control = f"rd_pages={mib * 256}" + (",rd_nullio=1" if nullio else "")
        return self.create("rd_mcp", control, "", **attrib)

    def iblock(self, device: str, **attrib: Value) -> Backstore:
        return self.create("iblock", f"udev_path={device}", device, **attrib)

    def fileio(
        self, mib: int = 32, buffered: bool = True, file: str = "", **attrib: Value
    ) -> Backstore:
        file = file or f"/tmp/file{next(self._numbers)}"
        control = f"fd_dev_name={file},fd_dev_size={mib << 20}"
        control += ",fd_buffered_io=1" if buffered else ""
        return self.create("fileio", control, file, **attrib)

    def pscsi(self, mib: int = 32, sector: int = 512) -> Backstore:
        """Pass commands through to a scsi_debug disk. There can be only one."""
        disk = self.guest.run(f"""
            modprobe scsi_debug dev_size_mb={mib} sector_size={sector} delay=0
            cd /sys/bus/pseudo/drivers/scsi_debug/adapter0
            await 20 'ls host*/target*/*/block/*/dev 2>&1' >/dev/null
            echo host*/target*/*/block/*
        """).split("/")
        ids = zip(("host", "channel", "target", "lun"), disk[2].split(":"), strict=True)
        device = f"/dev/{disk[-1]}"
        control = ",".join(f"scsi_{name}_id={value}" for name, value in ids)
        return self.create("pscsi", control, device)

    def tcmu(self, mib: int = 32, sector: int = 512) -> Backstore:
        """Serve a raw image from tcmu-runner. There can be only one."""
        file = f"/tmp/image{next(self._numbers)}"
        self.guest.run(f"truncate --size={mib}M {file}; modprobe target_core_user")
        control = f"dev_config=qcow/{file},dev_size={mib << 20},hw_block_size={sector}"
        backstore = self.create("user", control, file)
        self.guest.run("lab-start-dbus; tcmu-runner >/dev/null 2>&1 &")
        self.guest.wait_until(f"ls -l /proc/$(pidof tcmu-runner)/fd | grep -q {file}")
        return backstore

    def brd(self, mib: int = 32) -> str:
        """Return a RAM block device. All in one test have the size of the first."""
        self.guest.run(f"modprobe brd rd_nr=16 rd_size={mib * 1024}")
        return f"/dev/ram{next(self._numbers)}"

    def null_blk(self, mib: int = 32, **settings: Value) -> str:
        """Return a null_blk device, with settings such as memory_backed=1 and blocksize=4096."""
        name = f"null{next(self._numbers)}"
        return self.guest.run(f"""
            modprobe null_blk nr_devices=0
            mkdir /sys/kernel/config/nullb/{name}
            cd /sys/kernel/config/nullb/{name}
            {writes(".", {"size": mib, **settings, "power": 1})}
            echo /dev/{name}
        """)

    def delayed(self, device: str, milliseconds: int = 0) -> str:
        """Return a device that delays I/O to another, and that dmsetup can suspend."""
        name = f"delayed{next(self._numbers)}"
        table = f"delay {device} 0 {milliseconds}" if milliseconds else f"linear {device} 0"
        self.guest.run(f"""
            modprobe dm_delay
            dmsetup create {name} --table "0 $(blockdev --getsz {device}) {table}"
        """)
        return f"/dev/mapper/{name}"

    def overtaking(self, device: str) -> tuple[str, str]:
        """Return a device on which later writes can pass earlier ones, and a gate.

        Writes go through the gate, which dmsetup can suspend, until the message "switch_group 2".
        """
        gate, number = self.delayed(device), next(self._numbers)
        paths = f"/dev/mapper/writes{number}", self.delayed(device)
        groups = " ".join(f"service-time 0 1 0 {path}" for path in paths)
        self.guest.run(f"""
            modprobe -a dm_multipath dm_service_time
            all="0 $(blockdev --getsz {device})"
            dmsetup create writes{number} --table "$all delay {device} 0 0 {gate} 0 0"
            dmsetup create lanes{number} --table "$all multipath 2 queue_mode bio 0 2 1 {groups}"
        """)
        return f"/dev/mapper/lanes{number}", gate

    def file_system(self, device: str, kind: str = "ext4") -> str:
        """Make and mount a file system, and return its directory."""
        directory = f"/run/disks/{next(self._numbers)}"
        options = {"ext4": "-b 4096 -E nodiscard,lazy_itable_init=0", "xfs": "-K"}[kind]
        self.guest.run(f"""
            mkfs.{kind} -q {options} {device}
            mkdir -p {directory}
            mount {device} {directory}
        """)
        return directory
