# SPDX-License-Identifier: GPL-2.0
"""The kernels that a guest can boot, unpacked into the cache and never installed."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from . import apt, cache, debug_kernel, host, rootfs
from .architectures import AMD64, ARM64, PPC64EL, Architecture

DEFAULT = "6.12"
DEBUG = "debug"


@dataclass(frozen=True)
class Kernel:
    release: str
    image: Path
    headers: Path
    # Searched recursively for *.ko and *.ko.xz.
    module_dirs: tuple[Path, ...]
    architecture: Architecture = AMD64
    # A command prefix for make, if the host's compiler is not the kernel's.
    toolchain: tuple[str, ...] = ()

    def make(self, directory: Path, *arguments: str) -> str:
        # Variables given to a make above us are not meant for this one.
        make = ["env", "-i", "PATH=/usr/bin:/usr/sbin", "make", f"-j{len(os.sched_getaffinity(0))}"]
        return host.run(*self.toolchain, *make, "-C", directory, *arguments, merge_stderr=True)


def source(series: str, *members: str, archive: apt.Archive = apt.HOST_ARCHIVE) -> Path:
    """Return a kernel source tree that holds only the given paths, or all if none is given."""
    name = f"linux-source-{series}"
    packages = archive.resolve(name, follow=name)
    package = cache.entry(name, packages, lambda entry: archive.unpack(packages, entry))

    def extract(entry: Path) -> None:
        tarball = package / "usr/src" / f"{name}.tar.xz"
        paths = [f"{name}/{member}" for member in members]
        host.run("tar", "-I", "xz -T0", "-xf", tarball, "--strip-components=1", *paths, cwd=entry)

    return cache.entry(f"source-{series}", (packages, members), extract)


def _debian(
    series: str,
    flavour: str,
    archive: apt.Archive = apt.HOST_ARCHIVE,
    toolchain: tuple[str, ...] = (),
    architecture: Architecture = AMD64,
) -> Kernel:
    packages = archive.resolve(f"linux-image-{flavour}", f"linux-headers-{flavour}")

    def find_headers(tree: Path) -> Path:
        (config,) = tree.glob("usr/src/linux-headers-*/.config")
        return config.parent

    def unpack(entry: Path) -> None:
        archive.unpack(packages, entry)
        if architecture != AMD64:
            # Its programs run on the host.
            kbuild = [name.split("=")[0] for name in packages if name.startswith("linux-kbuild")]
            apt.HOST_ARCHIVE.unpack(kbuild, entry)
        headers = find_headers(entry)
        makefile = headers / "Makefile"
        makefile.write_text(makefile.read_text().replace("/usr/src/", f"{entry}/usr/src/"))
        # With it kbuild would want pahole, to add type information that nothing here reads.
        (headers / "vmlinux").unlink(missing_ok=True)

    tree = cache.entry(f"kernel-{series}", packages, unpack)
    headers = find_headers(tree)
    release = headers.name.removeprefix("linux-headers-")
    (modules,) = [*tree.glob("lib/modules/*/kernel"), *tree.glob("usr/lib/modules/*/kernel")]
    (image,) = [*tree.glob("boot/vmlinu[xz]-*"), *modules.parent.glob("vmlinuz")]
    kernel = Kernel(release, image, headers, (modules,), architecture, toolchain)

    def build_siw(entry: Path) -> None:
        path = "drivers/infiniband/sw/siw"
        sources = archive if architecture == AMD64 else apt.HOST_ARCHIVE
        host.run("cp", "-rT", source(series, path, archive=sources) / path, entry)
        kernel.make(headers, f"M={entry}", "CONFIG_RDMA_SIW=m", "modules")

    siw = cache.entry(f"siw-{series}", packages, build_siw)
    return replace(kernel, module_dirs=(modules, siw))


def _newest(series: str) -> Kernel:
    archive = apt.other_release("trixie-backports", "trixie")
    return _debian(series, "amd64", archive, rootfs.toolchain("trixie"))


def _foreign(flavour: str, architecture: Architecture) -> Kernel:
    apt.install(list(architecture.packages))
    return _debian(DEFAULT, flavour, apt.for_architecture(architecture), (), architecture)


def _debug(series: str, recipe: debug_kernel.Recipe) -> Kernel:
    name = f"linux-source-{series}"
    packages = apt.HOST_ARCHIVE.resolve(name, follow=name)
    inputs = (packages, recipe.settings, recipe.make_variables)
    tree = cache.entry(
        "kernel-debug", inputs, lambda into: debug_kernel.build(source(series), recipe, into)
    )
    release = (tree / "headers/include/config/kernel.release").read_text().strip()
    # The pc machine computes its PCI interrupts in ACPI code, for 30 s a device on this kernel.
    q35 = replace(AMD64, machine="q35")
    return Kernel(release, tree / "bzImage", tree / "headers", (tree / "modules",), q35)


DEBIANS: dict[str, Callable[[], Kernel]] = {
    "6.1": lambda: _debian("6.1", "amd64"),
    "6.12": lambda: _debian("6.12", "6.12-amd64"),
    "7.3": lambda: _newest("7.3"),
}
PORTS: dict[str, Callable[[], Kernel]] = {
    "6.12-rt": lambda: _debian("6.12", "6.12-rt-amd64"),
    "6.12-arm64": lambda: _foreign("6.12-arm64", ARM64),
    "6.12-ppc64el-64k": lambda: _foreign("6.12-powerpc64le-64k", PPC64EL),
}
KERNELS = (
    DEBIANS
    | PORTS
    | {
        DEBUG: lambda: _debug(DEFAULT, debug_kernel.memory_checkers()),
        "kcsan": lambda: _debug(DEFAULT, debug_kernel.race_checker()),
    }
)


@functools.cache
def get(name: str) -> Kernel:
    if name not in KERNELS:
        raise host.LabError(f"unknown kernel {name!r}: choose from {', '.join(KERNELS)}")
    apt.install(apt.HOST_PACKAGES)
    return KERNELS[name]()
