# SPDX-License-Identifier: GPL-2.0
"""A write of a path that the initiator has left never replaces a newer one."""

from dataclasses import replace

import pytest

from initiator import pdu, scsi
from initiator.profile import LINUX
from tools.lab import Target
from workloads import KIB

from . import states
from .harness import NAME, OTHER_NAME, OVERDUE, Overtaker, Wire, case, fresh

NEW = 4 * KIB


@pytest.fixture
def overtaker(target, backstores):
    return Overtaker(target, backstores)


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


def fall_silent(wire, session):
    session.connection.halt()
    wire.idle(OVERDUE)


ENDINGS = [drop, log_out, replace_by_a_new_login, change_the_acl]


@pytest.mark.parametrize("end", ENDINGS)
def test_write_behind_a_stalled_lun(wire, target, backstores, freezer, end):
    healthy = target.add_lun(backstores.ramdisk())
    wire.add_acl()
    old, new = wire.ready(), wire.ready(name=OTHER_NAME)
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


def test_a_connection_ends_with_its_address(wire, fabric, disk):
    """But not with an equal one of another network namespace."""
    session, address = wire.login(), f"{fabric.address}/24"
    wire.guest.run(f"""
        unshare --net sh -c 'ip address add {address} dev lo; ip address delete {address} dev lo'
    """)
    wire.assert_serves(session)

    wire.guest.run(f"ip address delete {address} dev {fabric.netdev}")
    assert "its local address was removed" in wire.complaints(session)[0]
    wire.wait_for_connections(0)


def overwrite_held_blocks(wire, overtaker, old, command, new, end, lun=0):
    """Write block 0 anew while the backend holds an older command, and see that it lasts."""
    data = fresh(NEW)
    with overtaker.holding() as let_others_pass:
        old.start(command)
        let_others_pass()
        end(wire, old)
        wire.idle(0.3)
        write = new.start(new.block_write(0, data, lun))
        # Other blocks are not held up.
        new.write(4096, fresh(NEW), lun)
        wire.idle(0.3)
    new.finish(write)
    wire.idle(0.3)
    assert new.reads_back(0, data, lun)


def age(wire, session):
    wire.idle(OVERDUE)


@pytest.mark.parametrize("end", [drop, replace_by_a_new_login, change_the_acl, fall_silent])
def test_write_inside_the_backend(wire, overtaker, end):
    wire.add_acl()
    old, new = wire.ready(), wire.ready(name=OTHER_NAME)
    overwrite_held_blocks(wire, overtaker, old, old.block_write(0, fresh(64 * KIB)), new, end)


def test_older_write_of_the_same_session(wire, overtaker):
    session = wire.ready()
    command = session.block_write(0, fresh(64 * KIB))
    overwrite_held_blocks(wire, overtaker, session, command, session, age)
    session.finish(command)


def test_one_backstore_in_two_targets(wire, fabric, overtaker):
    second = Target(fabric, f"{wire.target.iqn}-2").up()
    second.add_lun(overtaker.backstore)
    old, new = wire.ready(), Wire(second).login()
    overwrite_held_blocks(wire, overtaker, old, old.block_write(0, fresh(NEW)), new, drop)


def naa_name(session, lun):
    command = session.reading(scsi.inquiry(24, page=0x83), 24, lun)
    assert session.run(command).good
    return command.region.load()[8:]


def test_every_command_that_changes_blocks(wire, target, backstores, overtaker):
    other = target.add_lun(backstores.ramdisk())

    def unmap(session):
        # Around the blocks that must stay writable.
        return session.writing(*scsi.unmap((0, 8), (8192, 8)))

    def write_same(session):
        return session.writing(scsi.write_same(0, 64), bytes(fresh(scsi.BLOCK)))

    def compare_and_write(session):
        session.write(0, bytes(scsi.BLOCK))
        data = bytes(scsi.BLOCK) + bytes(fresh(scsi.BLOCK))
        return session.writing(scsi.compare_and_write(0), data)

    def copy_sent_to_its_destination(session):
        return session.writing(*scsi.extended_copy(*names, 0, 8))

    def copy_sent_to_its_source(session):
        return session.writing(*scsi.extended_copy(*names, 0, 8), other)

    new = wire.ready(name=OTHER_NAME)
    names = naa_name(new, other), naa_name(new, 0)
    copies = copy_sent_to_its_destination, copy_sent_to_its_source
    for make in unmap, write_same, compare_and_write, *copies:
        with case(make):
            old = wire.ready()
            overwrite_held_blocks(wire, overtaker, old, make(old), new, drop)


def test_newer_unmap_waits_too(wire, overtaker):
    old, new = wire.ready(), wire.ready(name=OTHER_NAME)
    with overtaker.holding() as let_others_pass:
        old.start(old.block_write(0, fresh(NEW)))
        let_others_pass()
        drop(wire, old)
        wire.wait_for_ended(1)
        unmap = new.start(new.writing(*scsi.unmap((8192, 8), (0, 8))))
        wire.idle(0.5)
    new.finish(unmap)
    wire.wait_for_connections(1)
    assert new.reads_back(0, bytes(NEW))


def overwrite_waiting_write(wire, old, task, let_it_go_on):
    """The old path is slow enough to be given up, but then delivers after all."""
    new, data = wire.ready(name=OTHER_NAME), fresh(NEW)
    wire.idle(OVERDUE)
    new.write(0, data)
    let_it_go_on()
    assert old.reply(task).status == scsi.BUSY
    assert new.reads_back(0, data)
    new.logout()


def test_write_that_has_not_started_is_failed(wire, target, disk):
    target.set_params(InitialR2T="No")
    wire.add_acl(dataout_timeout=60)
    old = wire.ready()
    for state in states.write_with_immediate_data_only, states.write_ahead_of_its_turn:
        with case(state):
            pending = state(old)
            overwrite_waiting_write(
                wire, old, pending.task, lambda p=pending: [old.send(r) for r in p.owed]
            )
    wire.assert_serves(old)


@pytest.mark.fabrics("rxe")
def test_write_that_is_being_fetched_is_failed(wire, disk):
    """With no receive posted, the RDMA Read waits behind a Send. iWARP would end the connection."""
    old = wire.login(replace(LINUX, receives=0, rnr_retry=7))
    old.send(pdu.nop_out())
    task = old.start(old.block_write(0, fresh(128 * KIB)))
    overwrite_waiting_write(wire, old, task, lambda: old.post_receives(8))


def test_slow_write_of_other_blocks_is_left_alone(wire, target, disk):
    target.set_params(InitialR2T="No")
    wire.add_acl(dataout_timeout=60)
    old, new = wire.ready(), wire.ready(name=OTHER_NAME)
    pending = states.write_with_immediate_data_only(old)
    wire.idle(OVERDUE)
    new.write(len(pending.task.payload) // scsi.BLOCK, fresh(NEW))
    for request in pending.owed:
        old.send(request)
    old.finish(pending.task)
    assert new.reads_back(0, pending.task.payload)


def test_logout_is_answered_when_nothing_can_land(wire, gate):
    session, other = wire.ready(), wire.ready(name=OTHER_NAME)
    inside = session.block_write(0, fresh(NEW))
    waiting = states.with_attribute(session.block_write(8, fresh(NEW)), pdu.ORDERED)
    with gate.shut() as reached:
        session.start(inside)
        session.start(waiting)
        reached(2)
        wire.idle(0.5)
        logout = session.send(pdu.logout())
        wire.idle(1)
        assert not session.answered(logout)
    assert session.reply(logout).code == 0
    assert other.reads_back(0, bytes(inside.payload) + bytes(NEW))


def test_logout_does_not_wait_for_reads(wire, gate):
    session = wire.ready()
    with gate.shut() as reached:
        states.read_at_backend(session)
        reached(1)
        session.logout()
