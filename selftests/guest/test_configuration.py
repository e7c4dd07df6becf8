# SPDX-License-Identifier: GPL-2.0
"""Installing the module, and configuring it with the unmodified tools."""

import json
import shlex

import pytest

from tools.lab import Target, health, host, modules
from tools.lab.openiscsi import NAME
from workloads import PATIENT, round_trip, targetcli

SAVED = "/tmp/saved.json"


def test_configfs_loads_the_module_and_switches_iser(guest, fabric, backstores, initiator):
    guest.run("rmmod ib_isert")
    target = Target(fabric).up()
    assert health.loaded_module(guest) == guest.options.module
    target.add_lun(backstores.ramdisk())

    iser = f"{target.tpg}/np/*/iser"
    assert guest.run(f"cat {iser}; echo 0 | tee {iser} >/dev/null; cat {iser}").split() == [
        "1",
        "0",
    ]
    assert guest.attempt(
        initiator.node(target, {"node.conn[0].timeo.login_timeout": 2}).login
    ).status
    guest.run(f"echo 1 | tee {iser}")
    round_trip(initiator.login(target))


def test_targetcli_configures_saves_clears_and_restores(guest, fabric, initiator):
    target = Target(fabric)
    targetcli(
        fabric,
        "/backstores/fileio create disk /tmp/disk 32M",
        f"/iscsi create {target.iqn}",
        f"cd /iscsi/{target.iqn}/tpg1",
        "set parameter MaxXmitDataSegmentLength=16384",
        "luns/ create /backstores/fileio/disk",
        f"acls/ create {NAME}",
        "portals/0.0.0.0:3260 enable_iser true",
        f"/ saveconfig {SAVED}",
    )
    session = initiator.login(
        target, PATIENT | {"node.conn[0].iscsi.MaxXmitDataSegmentLength": 65536}
    )
    assert guest.run(f"cat {session.connection_sysfs}/max_xmit_dlength") == "16384"
    round_trip(session)

    targetcli(fabric, "/ clearconfig confirm=true")
    guest.run(f"[ ! -e {target.tpg} ]")
    targetcli(fabric, f"/ restoreconfig {SAVED}")
    guest.run(f"cmp --bytes=2M {session.disk} /tmp/disk")


@pytest.mark.fabrics("rxe")
def test_rtslib(guest, fabric, initiator):
    target = Target(fabric)
    program = f"""
import rtslib_fb as lio
tpg = lio.TPG(lio.Target(lio.FabricModule("iscsi"), "{target.iqn}"), 1)
lun = lio.LUN(tpg, 0, lio.RDMCPStorageObject("disk", size=32 << 20))
lio.NodeACL(tpg, "{NAME}").mapped_lun(0, lun)
tpg.set_attribute("authentication", "0")
tpg.network_portal("{fabric.address}", 3260).iser = True
tpg.enable = True
"""
    guest.run(f"python3 -c {shlex.quote(program)}")
    round_trip(initiator.login(target))


@pytest.mark.fabrics("rxe")
def test_a_file_saved_under_the_stock_module(guest, fabric, backstores, initiator):
    guest.run("rmmod ib_isert; insmod /lib/modules/*/kernel/ib_isert.ko")
    assert health.loaded_module(guest) == "stock"
    target = Target(fabric).up()
    backstore = backstores.fileio()
    target.add_lun(backstore)
    target.add_acl(NAME)
    targetcli(fabric, f"/ saveconfig {SAVED}", "/ clearconfig confirm=true")
    guest.run("rmmod ib_isert")

    targetcli(fabric, f"/ restoreconfig {SAVED}")
    assert health.loaded_module(guest) == guest.options.module
    round_trip(initiator.login(target), backstore)


def test_restoring_before_the_rdma_device_exists(guest, fabric, backstores, initiator):
    target = Target(fabric).up(fabric.address)
    target.add_lun(backstores.fileio())
    targetcli(fabric, f"/ saveconfig {SAVED}", "/ clearconfig confirm=true")
    fabric.delete_device()

    targetcli(fabric, f"/ restoreconfig {SAVED}", "/ saveconfig /tmp/again.json")
    (saved,) = json.loads(guest.run("cat /tmp/again.json"))["targets"]
    assert saved["tpgs"][0]["portals"][0]["iser"]
    fabric.add_device()
    round_trip(initiator.login(target))


def test_make_install_shadows_the_stock_module_and_uninstall_undoes_it(guest):
    kernel = guest.kernel
    root = host.BUILD / kernel.release / "installed"
    stock = root / "lib/modules" / kernel.release / "kernel"
    host.run("rm", "-rf", root)
    stock.parent.mkdir(parents=True)
    host.run("cp", "-r", modules.for_guest(kernel), stock)
    built = modules.build_isert(kernel).parents[len(modules.ISERT.parts) - 1]

    def loaded_after(goal):
        variables = [f"KDIR={kernel.headers}", f"OUT={built}", f"INSTALL_MOD_PATH={root}"]
        kernel.make(host.CHECKOUT, *variables, goal)
        inside = f"/checkout/{root.relative_to(host.CHECKOUT)}"
        guest.run(f"rmmod ib_isert; modprobe --dirname {inside} ib_isert")
        return health.loaded_module(guest)

    assert loaded_after("install") == "ours"
    assert loaded_after("uninstall") == "stock"
