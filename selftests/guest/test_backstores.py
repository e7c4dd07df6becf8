# SPDX-License-Identifier: GPL-2.0
"""Each kind of backstore, and the SCSI commands that do more than read or write."""

import pytest

from workloads import KIB, SIZES, round_trip, xfs_survives


@pytest.mark.parametrize("sector", [512, 4096])
def test_every_backstore(target, backstores, initiator, sector):
    for backstore in (
        backstores.iblock(backstores.null_blk(memory_backed=1, blocksize=sector)),
        backstores.fileio(buffered=True, block_size=sector),
        backstores.fileio(buffered=False, block_size=sector),
        backstores.ramdisk(block_size=sector),
        backstores.pscsi(sector=sector),
        backstores.tcmu(sector=sector),
    ):
        target.add_lun(backstore)
    session = initiator.login(target)
    sizes = [-(-size // sector) * sector for size in SIZES]
    for lun, backstore in enumerate(target.luns):
        assert session.guest.run(f"blockdev --getss {session.disks[lun]}") == str(sector)
        round_trip(session, backstore, sizes, lun)


def test_xfs_on_fileio(target, backstores, initiator):
    target.add_lun(backstores.fileio(320))
    xfs_survives(initiator.login(target))


def test_unmap_write_same_and_extended_copy(guest, target, backstores, initiator):
    source, copy = backstores.fileio(emulate_tpu=1), backstores.fileio()
    target.add_lun(source)
    target.add_lun(copy)
    session = initiator.login(target)
    round_trip(session, source, [256 * KIB])

    guest.run(f"""
        sg_xcopy if={session.generics[0]} of={session.generics[1]} bs=512 count=512 id_usage=disable
        cmp --bytes=256K {source.backing} {copy.backing}

        sg_unmap --force --lba=0 --num=128 {session.sg}
        cmp --bytes=64K {source.backing} /dev/zero
        cmp --bytes=192K --ignore-initial=64K {source.backing} {copy.backing}

        head -c 512 /dev/urandom >/tmp/block
        sg_write_same --10 --in=/tmp/block --lba=0 --num=4 {session.sg}
        cat /tmp/block /tmp/block /tmp/block /tmp/block | cmp --bytes=2048 - {source.backing}
    """)


def test_compare_and_write(guest, target, backstores, initiator):
    miscompare = 14
    backstore = backstores.fileio()
    target.add_lun(backstore)
    session = initiator.login(target)
    round_trip(session, backstore, [512])
    swap = f"sg_compare_and_write --in=/tmp/both --lba=0 --num=1 --xferlen=1024 {session.sg}"
    guest.run(f"""
        head -c 512 /dev/urandom >/tmp/new
        head -c 512 {backstore.backing} | cat - /tmp/new >/tmp/both
        {swap}
    """)
    assert guest.attempt(swap).status == miscompare
    guest.run(f"cmp --bytes=512 /tmp/new {backstore.backing}")


@pytest.mark.fabrics("rxe")
def test_compare_and_write_that_meets_a_unit_attention(guest, target, backstores, initiator):
    """The target core would warn, and release a semaphore that the command never took."""
    unit_attention = 6
    target.add_lun(backstores.ramdisk())
    session = initiator.login(target)
    swap = f"sg_compare_and_write --in=/dev/zero --lba=0 --num=1 --xferlen=1024 {session.sg}"
    guest.run(f"sg_reset --device --no-escalate {session.sg}")
    assert guest.attempt(swap).status == unit_attention
    assert "compare_and_write_callback" not in guest.dmesg()
    guest.run(swap)


def test_persistent_reservations(guest, target, backstores, initiator):
    conflict = 24
    target.add_lun(backstores.ramdisk())
    holder, other = initiator.login_all(
        [initiator.node(target, name=f"iqn.2027-01.test.lab:{name}") for name in ("one", "two")]
    )
    guest.run(f"""
        sg_persist --out --register --param-sark=0xa1 {holder.sg}
        sg_persist --out --reserve --param-rk=0xa1 --prout-type=1 {holder.sg}
    """)
    assert "Key=0xa1" in guest.run(f"sg_persist --read-reservation {other.sg}")
    write = f"sg_raw -s 4096 -i /dev/zero {other.sg} 2a 0 0 0 0 0 0 0 8 0"
    assert guest.attempt(write).status == conflict
    round_trip(holder)

    guest.run(f"""
        sg_persist --out --register --param-sark=0xb2 {other.sg}
        sg_persist --out --preempt-abort --param-rk=0xb2 --param-sark=0xa1 --prout-type=1 {other.sg}
    """)
    round_trip(other)


def test_alua_states(guest, target, backstores, initiator):
    backstore = backstores.ramdisk()
    target.add_lun(backstore)
    session = initiator.login(target)
    state = f"{backstore.path}/alua/default_tg_pt_gp/alua_access_state"
    read = f"sg_raw -r 512 {session.sg} 28 0 0 0 0 0 0 0 1 0"

    guest.run(f"echo 2 >{state}")
    assert "access state changed" in guest.attempt(read).stderr
    assert "standby state" in guest.attempt(read).stderr
    assert "(standby)" in guest.run(f"sg_rtpg --decode {session.sg}")

    guest.run(f"sg_stpg --active --tp=0 {session.sg}")
    assert guest.run(f"cat {state}") == "1"
    round_trip(session)
