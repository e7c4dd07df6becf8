# SPDX-License-Identifier: GPL-2.0
"""A write of a path that the initiator has left never replaces a newer one."""

import pytest

from initiator import pdu
from workloads import KIB

from .harness import NAME, OTHER_NAME, fresh


def drop(wire, session):
    session.connection.destroy()


def log_out(wire, session):
    session.send(pdu.logout())


def replace_by_a_new_login(wire, session):
    new = wire.successor(session)
    new.send_login(next(new.login_requests()))
    session.connection.wait_closed()


def change_the_acl(wire, session):
    wire.guest.spawn(f"echo 32 >{wire.target.tpg}/acls/{NAME}/cmdsn_depth")
    session.connection.wait_closed()


ENDINGS = [drop, log_out, replace_by_a_new_login, change_the_acl]


@pytest.mark.parametrize("end", ENDINGS)
def test_write_behind_a_stalled_lun(wire, target, backstores, freezer, end):
    healthy = target.add_lun(backstores.ramdisk())
    wire.add_acl()
    old, new = wire.login(), wire.login(name=OTHER_NAME)
    sizes = {1024 * n: size for n, size in enumerate([4 * KIB, 64 * KIB, 512 * KIB])}
    data = {lba: fresh(size) for lba, size in sizes.items()}
    with freezer.frozen() as asleep:
        old.start(old.block_write(0, fresh(4 * KIB)))
        asleep(1)
        for lba, size in sizes.items():
            old.start(old.block_write(lba, fresh(size), healthy))
        wire.idle(1)
        end(wire, old)
        wire.idle(0.3)
        for lba in sizes:
            new.write(lba, data[lba], healthy)
    wire.idle(1)
    for lba in sizes:
        assert new.reads_back(lba, data[lba], healthy)
