# SPDX-License-Identifier: GPL-2.0
"""The guest's root file system: Debian 12 with no kernel and no init system."""

from collections.abc import Sequence
from pathlib import Path

from . import cache, host

SUITE = "bookworm"
PACKAGES = [
    "dbus-daemon",
    "dbus-system-bus-common",
    "dmsetup",
    "fio",
    "ibverbs-providers",
    "ibverbs-utils",
    "iproute2",
    "kmod",
    "libiscsi-bin",
    "librdmacm1",
    "libsmartcols1",
    "linux-perf",
    "make",
    "mount",
    "multipath-tools",
    "open-iscsi",
    "procps",
    "rdma-core",
    "sg3-utils",
    "targetcli-fb",
    "tcmu-runner",
    "udev",
    "xfsprogs",
]


def image(extra_packages: Sequence[str] = ()) -> Path:
    packages = ",".join(sorted({*PACKAGES, *extra_packages}))

    def make(entry: Path) -> None:
        tree, disk = entry / "tree", entry / "root.img"
        disk.touch()
        try:
            bootstrap = ["mmdebstrap", "--variant=apt", f"--include={packages}"]
            host.run(*host.AS_ROOT, *bootstrap, SUITE, tree, host.debian_archives()[SUITE])
            host.run(*host.AS_ROOT, "mkfs.ext4", "-q", "-O", "^has_journal", "-d", tree, disk, "4G")
        finally:
            host.run(*host.AS_ROOT, "rm", "-rf", "--one-file-system", tree)

    return cache.entry("root", (SUITE, packages), make) / "root.img"
