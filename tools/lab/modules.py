# SPDX-License-Identifier: GPL-2.0
"""Building the checkout's modules, and choosing those of the kernel's that a guest gets."""

import lzma
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from . import cache, host
from .kernels import Kernel

ISERT = Path("drivers/infiniband/ulp/isert/ib_isert.ko")

# With their dependencies. A kernel may lack some of these names, or have them built in.
GUEST_MODULES = """
    virtio_pci virtio_blk virtio_console virtio_net ext4 9p 9pnet_virtio
    rdma_rxe siw rdma_ucm ib_iser ib_isert iscsi_tcp
    target_core_iblock target_core_file target_core_pscsi target_core_user
    sd_mod sg scsi_debug scsi_dh_alua brd null_blk loop xfs
    dm_delay dm_flakey dm_zero dm_multipath dm_round_robin dm_service_time
    dummy veth bonding bridge macvlan 8021q sch_netem drbd
    crc32_generic crc32c_generic crct10dif_generic crc64_rocksoft_generic md5 sha3_generic
""".split()


def build(kernel: Kernel, name: str, base: Path, paths: Sequence[str], *arguments: str) -> Path:
    """Build a Kbuild file and its sources, all entries of base. Return the place in .build/."""
    directory = host.BUILD / kernel.release / name
    sources = " ".join(str(base / path) for path in paths)
    variables = [f"KDIR={kernel.headers}", f"OUT={directory}", f"SOURCES={sources}", *arguments]
    with cache.locked(directory.with_name(f"{name}.lock")):
        output = kernel.make(host.CHECKOUT, *variables, "modules")
    if re.search("warning|error:", output, re.IGNORECASE):
        print(output, file=sys.stderr)
    return directory


def build_isert(kernel: Kernel, *arguments: str, name: str = "") -> Path:
    """Build ib_isert.ko. Each set of kbuild arguments, such as W=1, has its own directory."""
    name = name or "-".join(["isert", *(argument.replace("=", "") for argument in arguments)])
    sources = ["Kbuild", "drivers", "include"]
    # Only the debug kernel has gcov; the others ignore the request.
    return build(kernel, name, host.CHECKOUT, sources, "GCOV_PROFILE=y", *arguments) / ISERT


def build_strict(kernel: Kernel) -> Path:
    base = host.CHECKOUT / "selftests/strict"
    return build(kernel, "strict", base, [file.name for file in base.iterdir()]) / "rxe_strict.ko"


def for_guest(kernel: Kernel) -> Path:
    """Return a directory of the kernel's modules that guests use, made quick to load."""
    objcopy = kernel.architecture.tool("objcopy")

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
                host.run(objcopy, "--remove-section=.BTF", "--remove-section=.BTF.base", copy)
                wanted += host.run("modinfo", "--field=depends", copy).strip().split(",")

    return cache.entry("modules", (kernel.module_dirs, GUEST_MODULES), collect)
