# SPDX-License-Identifier: GPL-2.0
"""Debian packages: installed on the host, or only unpacked."""

import functools
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import cache, host
from .architectures import AMD64, Architecture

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
        # Container images come without package lists.
        if (names := host.missing(packages)) or not host.run("apt-get", "indextargets"):
            host.say(f"installing {' '.join(names)}" if names else "fetching package lists")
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


def _view(name: str, sources: list[str], settings: dict[str, str]) -> Archive:
    state = cache.ROOT / "apt" / name
    places = {
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State::Lists": state / "lists",
        "Dir::State::status": "/dev/null",
        "Dir::Cache": state,
    }
    archive = Archive(tuple(f"-o{key}={value}" for key, value in (places | settings).items()))
    with cache.locked(state / "lock"):
        (state / "lists/partial").mkdir(parents=True, exist_ok=True)
        (state / "sources.list").write_text("".join(f"deb {line} main\n" for line in sources))
        host.run("apt-get", *archive.options, "update")
    return archive


def other_release(*suites: str) -> Archive:
    """Return an up-to-date view of suites that the host does not use, from the host's mirror."""
    sources = [f"{host.debian_mirror()} {suite}" for suite in suites]
    return _view(suites[0], sources, {"APT::Default-Release": suites[0]})


@functools.cache
def for_architecture(architecture: Architecture) -> Archive:
    """Return an up-to-date view of the host's Debian suites, as another processor has them."""
    if architecture == AMD64:
        return HOST_ARCHIVE
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI) $(RELEASE)", "Origin: Debian"]
    settings = dict.fromkeys(["APT::Architecture", "APT::Architectures"], architecture.name)
    return _view(architecture.name, sorted(set(host.run(*query).splitlines())), settings)


def unpacked(architecture: Architecture, *names: str) -> Path:
    """Return a tree of just these packages' files."""
    archive = for_architecture(architecture)
    packages = archive.resolve(*names)
    return cache.entry(
        f"files-{architecture.name}", packages, lambda at: archive.unpack(packages, at)
    )
