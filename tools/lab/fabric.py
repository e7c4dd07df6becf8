# SPDX-License-Identifier: GPL-2.0
"""Software RDMA devices: rxe (RoCE) and siw (iWARP)."""

from .guest import Guest

DRIVERS = {"rxe": "rdma_rxe", "siw": "siw"}


class Fabric:
    """An RDMA device on a network device, by default a dummy one that stays inside the guest.

    The addresses are from the ranges that are set aside for tests and documentation.
    """

    def __init__(
        self, guest: Guest, kind: str, index: int = 0, netdev: str = "", host: int = 1
    ) -> None:
        self.guest = guest
        self.kind = kind
        self.device = f"{kind}{index}"
        self.netdev = netdev or f"lab{index}"
        self.address = f"198.18.{index}.{host}"
        self.address6 = f"2001:db8:{index + 1}::{host}"
        self._dummy = not netdev

    def up(self) -> "Fabric":
        self.add_netdev()
        self.add_device()
        return self

    def add_netdev(self) -> None:
        commands = [
            *([f"link add {self.netdev} type dummy"] if self._dummy else []),
            f"link set {self.netdev} mtu 9000 up",
            f"address add {self.address}/24 dev {self.netdev}",
            f"address add {self.address6}/64 dev {self.netdev} nodad",
        ]
        self.guest.run("ip -batch -", stdin="\n".join([*commands, ""]).encode())

    def add_device(self) -> None:
        self.guest.run(f"""
            [ -e /sys/module/{DRIVERS[self.kind]} ] || modprobe {DRIVERS[self.kind]}
            rdma link add {self.device} type {self.kind} netdev {self.netdev}
        """)

    def delete_device(self) -> None:
        self.guest.run(f"rdma link delete {self.device}")
