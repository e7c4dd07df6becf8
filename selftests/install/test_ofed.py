# SPDX-License-Identifier: GPL-2.0
"""Another RDMA core than the kernel's, laid out as OFED's is but made from Debian's sources."""

import re
import shutil

import pytest

from tools.lab import (
    Backstores,
    Fabric,
    Guest,
    LabError,
    Options,
    Target,
    cache,
    host,
    kernels,
    modules,
)
from wire.harness import Wire

pytestmark = pytest.mark.long

PARTS = ["drivers/infiniband/core", "drivers/infiniband/sw/rxe"]
OURS = "drivers/infiniband/ulp/isert/ib_isert.ko"


@pytest.fixture(scope="module")
def kernel():
    return kernels.get(kernels.DEFAULT)


@pytest.fixture(scope="module")
def core(kernel):
    """Its struct ib_device has one more operation."""

    def build(entry):
        source = kernels.source(kernels.DEFAULT, "include/rdma", *PARTS)
        for path in "include", *PARTS:
            shutil.copytree(source / path, entry / path)
        verbs = entry / "include/rdma/ib_verbs.h"
        verbs.write_text(
            re.sub(r"(\tint \(\*post_send\))", r"\tvoid *vendors;\n\1", verbs.read_text())
        )
        for name in "linux", "trace", "uapi":
            (entry / "include" / name).mkdir()
        (entry / "include/linux/compat-2.6.h").write_text("#include <linux/module.h>\n")
        (entry / "Kbuild").write_text("".join(f"obj-m += {path}/\n" for path in PARTS))
        flags = f"NOSTDINC_FLAGS=-nostdinc -I{entry}/include -I{entry}/include/trace"
        kernel.make(kernel.headers, f"M={entry}", flags, "KCFLAGS=-O1 -g0", "modules")

    return cache.entry("other-core", kernel.release, build)


@pytest.fixture
def root(tmp_path, kernel, core):
    """A system with that core, and with an ib_isert of its vendor's that claims the name."""
    directory = tmp_path / "lib/modules" / kernel.release
    shutil.copytree(modules.for_guest(kernel), directory / "kernel")
    (directory / "extra/ofed").mkdir(parents=True)
    for module in [*core.rglob("*.ko"), directory / "kernel/ib_isert.ko"]:
        shutil.copy(module, directory / "extra/ofed")
    (tmp_path / "etc/depmod.d").mkdir(parents=True)
    names = [module.stem for module in (directory / "extra/ofed").iterdir()]
    overrides = "".join(f"override {name} * extra/ofed\n" for name in names)
    (tmp_path / "etc/depmod.d/zz01-mlnx-ofa_kernel.conf").write_text(overrides)
    host.run("depmod", "-b", tmp_path, "-C", tmp_path / "etc/depmod.d", kernel.release)
    return tmp_path


def make(kernel, root, *goals):
    variables = [f"KDIR={kernel.headers}", f"OUT={root}/out", f"INSTALL_MOD_PATH={root}"]
    for goal in goals:
        kernel.make(host.CHECKOUT, *variables, goal)


def chosen(kernel, root):
    found = host.run("modinfo", "-b", root, "-k", kernel.release, "-n", "ib_isert")
    return found.strip().partition(f"{kernel.release}/")[2]


def test_without_its_headers_the_working_module_stays(kernel, root):
    """Those of another version of it will not do."""
    stale = root / "usr/src/ofa_kernel/default"
    stale.mkdir(parents=True)
    shutil.copy(kernel.headers / "Module.symvers", stale)
    with pytest.raises(LabError, match="no headers match it"):
        make(kernel, root, "modules", "install")
    assert chosen(kernel, root) == "extra/ofed/ib_isert.ko"


def test_with_its_headers_ours_is_chosen_and_serves(kernel, root, core):
    headers = root / "usr/src/ofa_kernel/x86_64" / kernel.release
    headers.parent.mkdir(parents=True)
    headers.symlink_to(core)
    make(kernel, root, "modules", "install")
    assert chosen(kernel, root).startswith(f"updates/{OURS}")

    built = root / "out" / OURS
    options = Options(module="stock", extra_modules=(*core.rglob("*.ko"), built))
    with Guest(options) as guest:
        fabric = Fabric(guest, "rxe").up()
        # With no symbol versions to go by, a build for the kernel's own core finds out itself.
        bare = guest.share / "bare.ko"
        host.run("objcopy", "--rename-section=__versions=x", modules.build_isert(kernel), bare)
        guest.run("modprobe -a rdma_cm iscsi_target_mod")
        assert guest.attempt("insmod /share/bare.ko").status
        assert "built for another RDMA core" in guest.dmesg()

        target = Target(fabric).up()
        target.add_lun(Backstores(guest).ramdisk())
        wire = Wire(target)
        wire.assert_serves(wire.login())

    make(kernel, root, "uninstall")
    assert chosen(kernel, root) == "extra/ofed/ib_isert.ko"
