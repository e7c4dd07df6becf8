# SPDX-License-Identifier: GPL-2.0
"""make demo: the commands that an administrator would type, run in a guest and shown."""

import textwrap

from . import health
from .guest import Guest, Options
from .host import LabError

ADDRESS = "198.18.0.1"
TARGET = "iqn.2027-01.test.demo:target"
INITIATOR = "iqn.2027-01.test.demo:initiator"
TPG = f"/iscsi/{TARGET}/tpg1"

STEPS = {
    "Make a soft RoCE device": [
        "ip link add lab0 up mtu 9000 type dummy",
        f"ip address add {ADDRESS}/24 dev lab0",
        "rdma link add rxe0 type rxe netdev lab0",
        "rdma link show",
    ],
    "Export a RAM disk over iSER": [
        "targetcli /backstores/ramdisk create disk0 256M",
        f"targetcli /iscsi create {TARGET}",
        f"targetcli {TPG}/luns create /backstores/ramdisk/disk0",
        f"targetcli {TPG}/acls create {INITIATOR}",
        f"targetcli {TPG}/portals/0.0.0.0:3260 enable_iser true",
    ],
    "See which module LIO loaded": ["modinfo --filename ib_isert", "lsmod | grep ^ib_isert"],
    "Log in with open-iscsi": [
        f"echo InitiatorName={INITIATOR} >/etc/iscsi/initiatorname.iscsi",
        "iscsid",
        f"iscsiadm -m discovery -t sendtargets -p {ADDRESS} -I iser",
        f"iscsiadm -m node -T {TARGET} -I iser --login",
        "iscsiadm -m session",
        "await 10 'blockdev --getsize64 /dev/sda 2>/dev/null'",
    ],
    "Write 64 MiB of random data, read it back and compare": [
        "head -c 64M /dev/urandom >/tmp/written",
        "dd if=/tmp/written of=/dev/sda bs=512K oflag=direct",
        "dd if=/dev/sda of=/tmp/read bs=512K count=128 iflag=direct",
        "cmp /tmp/written /tmp/read && echo identical",
    ],
    "Log out": ["iscsiadm -m node --logoutall=all"],
}


def run(options: Options) -> None:
    print(f"Building the module, and booting Linux {options.kernel} in QEMU", flush=True)
    with Guest(options) as guest:
        guest.run("lab-start-dbus")
        for title, commands in STEPS.items():
            print(f"\n{title}")
            for command in commands:
                print(textwrap.indent(f"# {command}", "  "), flush=True)
                if output := guest.run(f"exec 2>&1\n{command}"):
                    print(textwrap.indent(output, "  "))
        health.load_module(guest)
        problems, _ = health.reset(guest)
    if problems:
        raise LabError("\n".join(problems))
    print("\nThe data verified, and the module unloaded with no warning and no leak.")
