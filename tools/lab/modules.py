# SPDX-License-Identifier: GPL-2.0
"""Building the checkout's modules, and choosing those of the kernel's that a guest gets."""

import lzma
import sys
from collections.abc import Sequence
from pathlib import Path

from . import cache, host, kernels
from .kernels import Kernel

ISERT = Path("drivers/infiniband/ulp/isert/ib_isert.ko")

# With their dependencies. A kernel may lack some of these names, or have them built in.
GUEST_MODULES = """
    virtio_pci virtio_blk virtio_console virtio_net ext4 9p 9pnet_virtio
    rdma_rxe siw rdma_ucm ib_iser ib_isert iscsi_tcp
    target_core_iblock target_core_file target_core_pscsi target_core_user
    sd_mod sg scsi_debug scsi_dh_alua brd null_blk loop xfs
    dm_delay dm_flakey dm_zero dm_multipath dm_round_robin dm_service_time
    dummy veth bonding sch_netem
    crc32_generic crc32c_generic crct10dif_generic crc64_rocksoft_generic md5 sha3_generic
""".split()


def build(kernel: Kernel, name: str, base: Path, paths: Sequence[str], *arguments: str) -> Path:
    """Build the Kbuild file among base's paths in .build/, and return the directory.

    kbuild writes beside the sources, so it is given a tree of links to them.
    """
    directory = host.BUILD / kernel.release / name
    with cache.locked(directory.with_suffix(".lock")):
        directory.mkdir(exist_ok=True)
        host.run("find", directory, "-xtype", "l", "-delete")
        for path in paths:
            for file in [base / path, *(base / path).rglob("*")]:
                link = directory / file.relative_to(base)
                if _is_source(file) and not link.is_symlink():
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(file)
        output = kernels.kbuild(kernel.headers, directory, *arguments, "modules")
    if "warning" in output.lower():
        print(output, file=sys.stderr)
    return directory


def _is_source(file: Path) -> bool:
    """Tell sources from what a plain make leaves beside them."""
    if file.name in ("Kbuild", "Makefile"):
        return True
    return file.suffix in (".c", ".h") and not file.name.endswith(".mod.c")


def build_isert(kernel: Kernel, *arguments: str) -> Path:
    """Build ib_isert.ko. Each set of kbuild arguments, such as W=1, has its own directory."""
    name = "-".join(["isert", *(argument.replace("=", "") for argument in arguments)])
    sources = ["Kbuild", "drivers", "include"]
    # Only the debug kernel has gcov; the others ignore the request.
    return build(kernel, name, host.CHECKOUT, sources, "GCOV_PROFILE=y", *arguments) / ISERT


def build_strict(kernel: Kernel) -> Path:
    return build(kernel, "strict", host.CHECKOUT / "selftests/strict", ["."]) / "rxe_strict.ko"


def for_guest(kernel: Kernel) -> Path:
    """Return a directory of the kernel's modules that guests use, made quick to load."""

    def collect(entry: Path) -> None:
        available = {
            file.name.split(".")[0].replace("-", "_"): file
            for directory in kernel.module_dirs
            for pattern in ("*.ko", "*.ko.xz")
            for file in directory.rglob(pattern)
        }
        wanted = list(GUEST_MODULES)
        while wanted:
            if file := available.pop(wanted.pop().replace("-", "_"), None):
                copy = entry / file.name.removesuffix(".xz")
                data = file.read_bytes()
                copy.write_bytes(lzma.decompress(data) if file.suffix == ".xz" else data)
                # Checking type information and signatures takes seconds under emulation.
                host.run("objcopy", "--remove-section=.BTF", "--remove-section=.BTF.base", copy)
                wanted += host.run("modinfo", "--field=depends", copy).strip().split(",")

    return cache.entry("modules", (kernel.module_dirs, GUEST_MODULES), collect)
