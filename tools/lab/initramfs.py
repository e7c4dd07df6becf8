# SPDX-License-Identifier: GPL-2.0
"""The initramfs. It is made for each boot, and brings all that the cached root image lacks."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from . import apt, host, modules, programs
from .architectures import AMD64
from .kernels import Kernel

INSIDE = Path(__file__).parent / "inside"


def make(kernel: Kernel, updates: Sequence[Path], archive: Path) -> None:
    architecture = kernel.architecture
    tree = archive.with_suffix(".tree")
    bin_dir = tree / "overlay/usr/local/bin"
    module_dir = tree / "lib/modules" / kernel.release

    shutil.copytree(INSIDE / "bin", bin_dir)
    shutil.copy(programs.compiled(architecture, INSIDE / "agent.c"), bin_dir / "lab-agent")
    shutil.copy(INSIDE / "init", tree)
    (tree / "bin").mkdir()
    root = Path("/") if architecture == AMD64 else apt.unpacked(architecture, "busybox-static")
    shutil.copy(root / "bin/busybox", tree / "bin")

    shutil.copytree(modules.for_guest(kernel), module_dir / "kernel")
    (module_dir / "updates").mkdir()
    for module in updates:
        stripped = module_dir / "updates" / module.name
        host.run(architecture.tool("objcopy"), "--strip-debug", module, stripped)
    for name in ("modules.order", "modules.builtin", "modules.builtin.modinfo"):
        (module_dir / name).touch()
    # With it, modprobe succeeds for what is built in.
    for built_in in kernel.module_dirs[0].glob("modules.builtin"):
        shutil.copy(built_in, module_dir)
    host.run("depmod", "--basedir", tree, kernel.release)

    pack = 'find . | cpio --quiet --create --format=newc --owner=0:0 >"$0"'
    host.run("sh", "-c", pack, archive, cwd=tree)
    shutil.rmtree(tree)
