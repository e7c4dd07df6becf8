# SPDX-License-Identifier: GPL-2.0
"""Debian roots: the guest's, with no kernel and no init system, and a newer one to build in."""

from collections.abc import Sequence
from pathlib import Path

from . import apt, cache, host

SUITE = "bookworm"
PACKAGES = [
    "dbus-daemon",
    "dbus-system-bus-common",
    "dmsetup",
    "e2fsprogs",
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
TOOLCHAIN_PACKAGES = "gcc kmod libdw1t64 libelf1t64 make pahole python3-minimal xz-utils".split()


def _bootstrap(suite: str, variant: str, packages: Sequence[str], tree: Path) -> None:
    options = [f"--variant={variant}", f"--include={','.join(packages)}"]
    host.run(*host.AS_ROOT, "mmdebstrap", *options, suite, tree, host.debian_mirror())


def pack(tree: Path, disk: Path) -> None:
    disk.touch()
    host.run(*host.AS_ROOT, "mkfs.ext4", "-q", "-O", "^has_journal", "-d", tree, disk, "4G")


def pristine(packages: Sequence[str]) -> Path:
    """Return a tree of just these packages, to be copied and changed."""
    inputs = (SUITE, packages)
    entry = cache.entry("tree", inputs, lambda at: _bootstrap(SUITE, "apt", packages, at / "tree"))
    return entry / "tree"


def image(extra_packages: Sequence[str] = ()) -> Path:
    packages = sorted({*PACKAGES, *extra_packages})

    def make(entry: Path) -> None:
        tree = entry / "tree"
        try:
            _bootstrap(SUITE, "apt", packages, tree)
            pack(tree, entry / "root.img")
        finally:
            host.run(*host.AS_ROOT, "rm", "-rf", "--one-file-system", tree)

    return cache.entry("root", (SUITE, ",".join(packages)), make) / "root.img"


def toolchain(suite: str) -> tuple[str, ...]:
    """Return a command prefix that runs a program with another Debian release's build tools."""

    def make(entry: Path) -> None:
        _bootstrap(suite, "essential", TOOLCHAIN_PACKAGES, entry / "tree")
        host.run(*host.AS_ROOT, "chown", "-R", f"--reference={entry}", entry)

    apt.install(["bubblewrap"])
    tree = cache.entry(f"toolchain-{suite}", TOOLCHAIN_PACKAGES, make) / "tree"
    binds = [word for top in ("usr", "etc") for word in ("--ro-bind", f"{tree}/{top}", f"/{top}")]
    return ("bwrap", "--dev-bind", "/", "/", *binds)
