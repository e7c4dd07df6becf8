# SPDX-License-Identifier: GPL-2.0
"""Debian roots: the guest's, with no kernel and no init system, and a newer one to build in."""

from collections.abc import Sequence
from pathlib import Path

from . import apt, cache, host
from .architectures import AMD64, Architecture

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
# For the few tests that need a whole server.
SERVER_PACKAGES = ("openssh-server", "prometheus", "prometheus-node-exporter", "systemd")
TOOLCHAIN_PACKAGES = "gcc kmod libdw1t64 libelf1t64 make pahole python3-minimal xz-utils".split()

# A foreign root is only unpacked, since the host cannot run its packages' scripts. It lacks
# even what Debian calls essential, and this does as much of the scripts' work as the tests need.
_FOREIGN_BASE = """
    base-files base-passwd bash coreutils dash diffutils findutils grep libc-bin mawk sed util-linux
""".split()
_FOREIGN_SETUP = """
    cd "$0"
    cp usr/share/base-passwd/passwd.master etc/passwd
    cp usr/share/base-passwd/group.master etc/group
    echo messagebus:*:101:101::/:/bin/false >>etc/passwd
    ln -s mawk usr/bin/awk
    rm -rf var/run && ln -s /run var/run
    mkdir -p usr/local/bin mnt
"""


def _bootstrap(suite: str, variant: str, packages: Sequence[str], tree: Path, *more: str) -> None:
    options = [f"--variant={variant}", f"--include={','.join(packages)}", *more]
    host.run(*host.AS_ROOT, "mmdebstrap", *options, suite, tree, host.debian_mirror())


def _unpack_foreign(architecture: Architecture, packages: Sequence[str], tree: Path) -> None:
    merge_usr = '--setup-hook=cd "$1"; for d in bin sbin lib lib64; do '
    merge_usr += "mkdir -p usr/$d; ln -s usr/$d $d; done"
    options = [f"--architectures={architecture.name}", "--skip=check/qemu", merge_usr]
    _bootstrap(SUITE, "extract", [*_FOREIGN_BASE, *packages], tree, *options)
    host.run(*host.AS_ROOT, "sh", "-ec", _FOREIGN_SETUP, tree)


def pack(tree: Path, disk: Path) -> None:
    disk.touch()
    host.run(*host.AS_ROOT, "mkfs.ext4", "-q", "-O", "^has_journal", "-d", tree, disk, "4G")


def pristine(packages: Sequence[str]) -> Path:
    """Return a tree of just these packages, to be copied and changed."""
    inputs = (SUITE, packages)
    entry = cache.entry("tree", inputs, lambda at: _bootstrap(SUITE, "apt", packages, at / "tree"))
    return entry / "tree"


def image(architecture: Architecture, extra_packages: Sequence[str] = ()) -> Path:
    packages = sorted({*PACKAGES, *extra_packages})

    def make(entry: Path) -> None:
        tree = entry / "tree"
        try:
            if architecture == AMD64:
                _bootstrap(SUITE, "apt", packages, tree)
            else:
                _unpack_foreign(architecture, packages, tree)
            pack(tree, entry / "root.img")
        finally:
            host.run(*host.AS_ROOT, "rm", "-rf", "--one-file-system", tree)

    return cache.entry(f"root-{architecture.name}", (SUITE, ",".join(packages)), make) / "root.img"


def toolchain(suite: str) -> tuple[str, ...]:
    """Return a command prefix that runs a program with another Debian release's build tools."""

    def make(entry: Path) -> None:
        _bootstrap(suite, "essential", TOOLCHAIN_PACKAGES, entry / "tree")
        host.run(*host.AS_ROOT, "chown", "-R", f"--reference={entry}", entry)

    apt.install(["bubblewrap"])
    tree = cache.entry(f"toolchain-{suite}", TOOLCHAIN_PACKAGES, make) / "tree"
    binds = [word for top in ("usr", "etc") for word in ("--ro-bind", f"{tree}/{top}", f"/{top}")]
    return ("bwrap", "--dev-bind", "/", "/", *binds)
