# SPDX-License-Identifier: GPL-2.0
"""Debian packages: installed on the host, or only unpacked."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import cache, host

HOST_PACKAGES = [
    "busybox-static",
    "cpio",
    "e2fsprogs",
    "gcc",
    "kmod",
    "libc6-dev",
    "libelf1",
    "make",
    "mmdebstrap",
    "qemu-system-x86",
    "xz-utils",
]


def install(packages: list[str]) -> None:
    """Install those of the packages that the host lacks, and say so."""
    with cache.locked(cache.ROOT / "locks" / "apt"):
        if names := host.missing(packages):
            host.say(f"installing {' '.join(names)}")
            apt_get = [*host.AS_ROOT, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
            apt_get += ["-o", "DPkg::Lock::Timeout=300"]
            host.run(*apt_get, "update")
            host.run(*apt_get, "install", "--yes", "--no-install-recommends", *names)


@dataclass(frozen=True)
class Archive:
    """A view of Debian's archive: the host's own, unless apt options say otherwise."""

    options: tuple[str, ...] = ()

    def resolve(self, *names: str, follow: str = "linux-") -> list[str]:
        """Return name=version for packages, and for dependencies whose names start with follow."""
        found: dict[str, str] = {}
        wanted = set(names)
        while wanted:
            show = ["apt-cache", *self.options, "show", "--no-all-versions", *sorted(wanted)]
            for record in host.run(*show).strip().split("\n\n"):
                fields = dict(re.findall(r"^(\S+): (.*)", record, re.MULTILINE))
                found[fields["Package"]] = fields["Version"]
                needs = [choice.split()[0] for choice in fields.get("Depends", "-").split(", ")]
                wanted |= {name for name in needs if name.startswith(follow)}
            wanted -= found.keys()
        return sorted(f"{name}={version}" for name, version in found.items())

    def unpack(self, packages: list[str], into: Path) -> None:
        """Extract packages without installing them."""
        with tempfile.TemporaryDirectory() as downloads:
            host.run("apt-get", *self.options, "download", *packages, cwd=Path(downloads))
            for deb in Path(downloads).glob("*.deb"):
                host.run("dpkg-deb", "--extract", deb, into)


HOST_ARCHIVE = Archive()
