# SPDX-License-Identifier: GPL-2.0
"""The processors that a guest can have."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Architecture:
    # As Debian calls it.
    name: str
    triplet: str
    emulator: str
    machine: str = field(compare=False)
    cpu: str
    console: str
    # What the host needs to compile for it and to emulate it.
    packages: tuple[str, ...] = ()

    def tool(self, name: str) -> str:
        return f"{self.triplet}-{name}"


AMD64 = Architecture(
    "amd64", "x86_64-linux-gnu", "qemu-system-x86_64", "pc", "qemu64,+rdrand", "ttyS0"
)
ARM64 = Architecture(
    "arm64",
    "aarch64-linux-gnu",
    "qemu-system-aarch64",
    "virt",
    "cortex-a72",
    "ttyAMA0",
    ("gcc-12-aarch64-linux-gnu", "libc6-dev-arm64-cross", "qemu-system-arm"),
)
PPC64EL = Architecture(
    "ppc64el",
    "powerpc64le-linux-gnu",
    "qemu-system-ppc64",
    # With no firmware to wait for, and no warning of mitigations that QEMU lacks.
    "pseries,x-vof=on,cap-cfpc=broken,cap-sbbc=broken,cap-ibs=broken,cap-ccf-assist=off",
    "power9",
    "hvc0",
    ("gcc-12-powerpc64le-linux-gnu", "libc6-dev-ppc64el-cross", "qemu-system-ppc"),
)
