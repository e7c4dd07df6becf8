# SPDX-License-Identifier: GPL-2.0
"""Installing as the guide says, in a clean Debian away from the checkout.

Compiling takes minutes under emulation, so the installation runs in a chroot on the
host. The result is then booted, and used and removed in the guest.
"""

import re
import shlex
import shutil

import pytest

import guide
from tools.lab import Fabric, Guest, LabError, Options, health, host, kernels, modules, rootfs
from workloads import Traffic, round_trip

PACKAGES = """
    dbus-daemon dbus-system-bus-common dkms iproute2 libelf1 libsmartcols-dev libxml2-dev mount
    open-iscsi openssl targetcli-fb
""".split()
CLONE = "/root/isert-ng"


@pytest.fixture
def kernel():
    return kernels.get(kernels.DEFAULT)


@pytest.fixture
def clone(tmp_path):
    """A clone of the checkout as it is now, committed or not."""
    origin = tmp_path / "origin.git"
    host.run("git", "init", "--bare", origin)
    git = ["git", f"--git-dir={origin}", f"--work-tree={host.CHECKOUT}"]
    host.run(*git, "add", "--all")
    host.run(*git, "-c", "user.name=test", "-c", "user.email=", "commit", "--message=Test")
    host.run("git", "clone", origin.as_uri(), tmp_path / "clone")
    return tmp_path / "clone"


class Machine:
    """A root with the kernel's modules, and its headers where the cache has them."""

    def __init__(self, tree, kernel):
        self.tree = tree
        self.kernel = kernel
        self.headers = kernel.headers.parents[2]
        directory = f"{tree}/lib/modules/{kernel.release}"
        self._as_root(f"""
            cp -a {rootfs.pristine(PACKAGES)} {tree}
            mkdir -p {directory} {tree}{self.headers} {tree}{CLONE}
            cp -r {modules.for_guest(kernel)} {directory}/kernel
            ln -s {kernel.headers} {directory}/build
            touch {tree}/boot/vmlinuz-{kernel.release}
            cd {directory}
            touch modules.order modules.builtin modules.builtin.modinfo
            depmod --basedir {tree} {kernel.release}
            echo options ib_isert debug_level=1 sg_tablesize=1024 >{tree}/etc/modprobe.d/old.conf
        """)

    def _as_root(self, script, *prefix):
        return host.run(*host.AS_ROOT, *prefix, "sh", "-ec", script, merge_stderr=True)

    def receive(self, clone):
        self._as_root(f"cp -rT {clone} {self.tree}{CLONE}")

    def run(self, script):
        variables = f"PATH=/usr/sbin:/usr/bin KDIR=/lib/modules/{self.kernel.release}/build"
        inside = shlex.quote(f"cd {CLONE}\n{script}")
        outside = f"""
            mount --bind -o ro {self.headers} {self.tree}{self.headers}
            mount -t proc proc {self.tree}/proc
            chroot {self.tree} env -i {variables} sh -ec {inside} </dev/null
        """
        return self._as_root(outside, "unshare", "--mount", "--net", "--pid", "--fork")

    def boot(self):
        disk = self.tree.with_suffix(".img")
        rootfs.pack(self.tree, disk)
        guest = Guest(Options(module="stock", root=disk))
        disk.unlink()
        # The lab's modules hide those of the root.
        guest.run("umount /usr/lib/modules /checkout")
        return guest


@pytest.fixture
def machine(tmp_path, kernel):
    try:
        yield Machine(tmp_path / "root", kernel)
    finally:
        host.run(*host.AS_ROOT, "rm", "-rf", "--one-file-system", tmp_path / "root")


def use_and_remove(machine, removal):
    with machine.boot() as guest:
        fabric = Fabric(guest, "rxe")
        fabric.add_netdev()
        guest.run("lab-start-dbus; modprobe brd rd_nr=1 rd_size=32768")
        guest.run(guide.example("rxe", "targetcli", NETDEV=fabric.netdev), timeout=120)
        assert health.loaded_module(guest) == "ours"
        assert guest.run(guide.example("check")) == "No problems found."
        assert guest.run(guide.example("signer")) == "DKMS module signing key"
        assert guest.run("isertctl --version").split()[1] == guest.run(
            "modinfo -F version ib_isert"
        )

        session = guide.log_in(guest)
        guest.run("mount -t 9p -o trans=virtio,ro checkout /checkout")
        round_trip(session)

        assert "usage: isert-qualify" in guest.run("isert-qualify --help")
        traffic = Traffic(guest, session.disk, "4096")
        guest.run(f"cd {CLONE}\n{removal}", timeout=300)
        assert health.loaded_module(guest) == "stock"
        traffic.resumes()
        traffic.stop()

        places = "/usr/src /usr/bin /usr/local /usr/share /etc/depmod.d /var/lib/dkms /lib/modules"
        left = guest.run(f"mkdir -p /etc/depmod.d; find {places} -name '*isert*'")
        assert left == f"/lib/modules/{machine.kernel.release}/kernel/ib_isert.ko"
        if problems := health.reset(guest)[0]:
            pytest.fail("\n".join(problems), pytrace=False)


def test_packages(machine, clone):
    host.run("sh", "-ec", guide.example("deb-build"), cwd=clone)
    assert host.run("git", "status", "--short", cwd=clone) == ""
    machine.receive(clone)
    machine.run(guide.example("deb-install"))
    with pytest.raises(LabError, match="use apt to remove it"):
        machine.run("make dkms-uninstall")
    use_and_remove(machine, guide.example("deb-remove"))


@pytest.mark.long
def test_dkms_from_a_clone(machine, clone):
    machine.receive(clone)
    elsewhere = "/usr/src/isert-ng-main"
    with pytest.raises(LabError, match="move this clone"):
        machine.run(f"cp -r . {elsewhere}; make -C {elsewhere} dkms-install")
    machine.run(guide.example("clone-install"))
    # It was not taken for a copy of DKMS's.
    machine.run(f"rm -r {elsewhere}")
    use_and_remove(machine, guide.example("clone-remove"))


def test_rpms(clone):
    host.run("make", "rpm", cwd=clone)
    dkms, tools = sorted(clone.glob(".build/rpm/*.rpm"))
    settings = clone / "tools/packaging/rpmlint.toml"
    assert "0 errors, 0 warnings" in host.run("rpmlint", "--strict", "-c", settings, dkms, tools)
    assert "isert-dkms" in host.run("rpm", "--query", "--conflicts", dkms).split()
    assert "/usr/bin/isert-qualify" in host.run("rpm", "--query", "--list", tools).split()


def test_any_change_gives_another_version(clone):
    def version():
        return host.run(clone / "tools/kbuild/version")

    first = version()
    assert version() == first
    with (clone / "include/compat.h").open("a") as file:
        file.write("\n")
    assert version() != first


@pytest.mark.parametrize(
    ("header", "change", "error"),
    [
        (
            "target_core_fabric.h",
            (r"(unpacked_lun),\s*struct target_cmd_counter \*cmd_cnt\)", r"\1)"),
            '#error "isert-ng needs the LIO of Linux 6.1.28, EL 9.4 or later',
        ),
        (
            "iscsi/iscsi_transport.h",
            (r"(t_node;)", r"\1 void (*iscsit_new)(void);"),
            "static assertion failed: \"this kernel\\'s LIO has transport callbacks",
        ),
    ],
    ids=["older", "newer"],
)
def test_the_first_error_on_another_lio_says_so(kernel, tmp_path, header, change, error):
    (originals,) = kernel.headers.parent.glob("*-common/include/target")
    changed = shutil.copytree(originals, tmp_path / "target") / header
    changed.write_text(re.sub(*change, changed.read_text()))
    variables = [f"KDIR={kernel.headers}", f"OUT={tmp_path}/out"]
    with pytest.raises(LabError) as failure:
        kernel.make(host.CHECKOUT, "-j1", *variables, f"NOSTDINC_FLAGS=-nostdinc -I{tmp_path}")
    assert re.findall("error: (.*)", str(failure.value))[0].startswith(error)
