# SPDX-License-Identifier: GPL-2.0
"""Recycled data buffers: what they may show, and how they behave when memory is short."""

import pytest

from tools.lab import Target
from workloads import MIB, Fio, connection_values, deep_queue, program, round_trip

# Debian's kernels clear each page that they hand out, which would hide a leak.
pytestmark = pytest.mark.guest(command_line="init_on_alloc=0", memory_mib=640)


def test_no_bytes_from_the_kernel_or_another_session(guest, fabric, target, backstores, initiator):
    """These backends report success for a read and leave the buffer as they found it."""
    target.add_lun(backstores.ramdisk(nullio=True))
    target.add_lun(backstores.iblock(backstores.null_blk(max_sectors=1024)))
    other = Target(fabric, "iqn.2027-01.test.lab:other").up()
    other.add_lun(backstores.ramdisk())
    reader, writer = initiator.login_all([initiator.node(target), initiator.node(other)])

    def assert_only_zeros():
        guest.run(f"""
            yes secret | head -c 32M >/tmp/soil
            rm /tmp/soil
            for disk in {" ".join(reader.disks)}; do
                for size in 512 4096 12800 65536 524288; do
                    dd if=$disk of=/tmp/read bs=$size count=4 iflag=direct status=none
                    cmp --bytes=$((4 * size)) /tmp/read /dev/zero
                done
            done
        """)

    round_trip(writer)
    assert_only_zeros()
    writer.logout()
    guest.run("echo 2 >/proc/sys/vm/drop_caches")
    assert_only_zeros()


def test_fragmented_memory(guest, target, backstores, initiator):
    backstore = backstores.iblock(
        backstores.delayed(backstores.null_blk(memory_backed=1, max_sectors=1024), 500)
    )
    target.add_lun(backstore)
    session = initiator.login(target, deep_queue(target, 64))
    reserve = guest.run("sysctl -n vm.min_free_kbytes")
    guest.run("sysctl vm.min_free_kbytes=1024 vm.drop_caches=3")
    guest.spawn(f"exec {program(guest, 'fragment')}").readline()
    guest.run(f"sysctl vm.min_free_kbytes={reserve}")

    free_blocks = guest.run("grep DMA32 /proc/buddyinfo").split()[4:]
    large = sum(int(count) << order for order, count in enumerate(free_blocks) if order >= 4)
    assert large * 4096 < 4 * MIB, "there are still large pages for many commands"
    Fio(guest, {"filename": session.disk}, size="32M", bs="512k", iodepth=64).verified()


def test_idle_buffers_go_back(guest, target, backstores, initiator):
    target.add_lun(backstores.ramdisk())
    session = initiator.login(target)

    # Idleness takes at least 5 s to free them, so here it is the shrinker that does.
    output = guest.run(f"""
        cd /sys/kernel/isert/connections/*
        {program(guest, "round-trip")} {session.disk} {8 * MIB} >/dev/null
        await 10 'grep -qx 0 commands_active'
        cat cached_bytes
        echo 2 >/proc/sys/vm/drop_caches
        cat cached_bytes
    """)
    before, after = map(int, output.split())
    assert after < before / 2

    round_trip(session)
    assert connection_values(guest, "cached_bytes") > [0]
    guest.wait_until("grep -qx 0 /sys/kernel/isert/connections/*/cached_bytes")
