# SPDX-License-Identifier: GPL-2.0
"""Building isertctl, for the host and for guests."""

from pathlib import Path

from . import cache, host
from .guest import Guest


def build(name: str = "isertctl", *variables: str) -> Path:
    """Each set of make variables needs a name of its own."""
    out = host.BUILD / name
    with cache.locked(out.with_suffix(".lock")):
        source = host.CHECKOUT / "tools/isertctl"
        host.run("env", "MAKEFLAGS=", "make", "-C", source, f"OUT={out}", *variables)
    return out / "isertctl"


def install(guest: Guest) -> None:
    guest.put(build())


def install_all(guest: Guest) -> None:
    """As "make install" does, with isert-qualify and the systemd units."""
    build("isertctl", "install", f"DESTDIR={guest.share}/tools")
    guest.run("cp -r /share/tools/usr /; rm -r /share/tools")
