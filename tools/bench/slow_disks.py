# SPDX-License-Identifier: GPL-2.0
"""IOPS on disks that take their time: each target's, tgt's, and the bare disk's."""

import sys
from collections.abc import Iterator, Sequence

from tools.lab import (
    Backstores,
    Fabric,
    Guest,
    Initiator,
    LabError,
    Options,
    Target,
    health,
    openiscsi,
    slots,
)

from .results import Figures
from .rows import Disk, SlowDisk
from .stand import TIMEOUT
from .workloads import parse_jobs

TGT, BARE = "tgt", "disk"
# XFS needs 300 MiB. A row touches at most a quarter of the file, and no block twice.
DISK_MIB, FILE_MIB, RAM_MIB = 320, 128, 64
WARM_UP_MS = 200
DEEP_QUEUE = {"node.session.cmds_max": 256, "node.session.queue_depth": 128}


def _make_disk(backstores: Backstores, disk: Disk) -> str:
    return backstores.null_blk(
        DISK_MIB,
        irqmode=2,
        completion_nsec=disk.microseconds * 1000,
        hw_queue_depth=128,
        memory_backed=1,
        discard=1,
        max_sectors=8192,
    )


def _make_file(backstores: Backstores, disk: Disk) -> str:
    """Write the file out: a hole would be read without the disk, and filled with the journal."""
    device = _make_disk(backstores, disk)
    if disk.holds == "device":
        return device
    file = f"{backstores.file_system(device, disk.holds)}/file"
    fill = f"dd if=/dev/zero of={file} bs=4M count={FILE_MIB // 4} oflag=direct status=none; sync"
    backstores.guest.run(fill, TIMEOUT)
    return file


def _export_by_lio(target: Target, backstores: Backstores, disk: Disk) -> None:
    health.load_module(target.guest)
    file = _make_file(backstores, disk)
    target.up()
    for buffered in True, False:
        target.add_lun(backstores.fileio(FILE_MIB, buffered, file))
    target.add_lun(backstores.iblock(_make_disk(backstores, disk), emulate_tpu=1))
    target.add_lun(backstores.ramdisk(RAM_MIB))


def _export_by_tgt(target: Target, backstores: Backstores, disk: Disk) -> None:
    """With its default of 16 threads for each LUN. Over iSER it checks both name and address."""
    file, admin = _make_file(backstores, disk), "tgtadm --lld iser --tid 1"
    stores = [file, f"{file} --bsoflags sync", _make_disk(backstores, disk), "/tmp/ram"]
    luns = (f"{admin} -m logicalunit -o new --lun {n} -b {s}" for n, s in enumerate(stores, 1))
    target.guest.run(f"""
        dd if=/dev/zero of=/tmp/ram bs=1M count={RAM_MIB} status=none
        tgtd --iser pool_sz_mb=128 >/dev/null 2>&1
        await 30 '{admin} -m target -o new -T {target.iqn} 2>/dev/null'
        {"; ".join(luns)}
        {admin} -m target -o bind -Q {openiscsi.NAME}
        {admin} -m target -o bind -I ALL
    """)


def _set_up(guest: Guest, who: str, disk: Disk) -> dict[str, str]:
    """Return the block device for each kind of LUN."""
    backstores, kinds = Backstores(guest), ["read", "write", "iblock", "ram"]
    if who == BARE:
        return dict.fromkeys(kinds, _make_disk(backstores, disk))

    target = Target(Fabric(guest, "rxe").up())
    (_export_by_tgt if who == TGT else _export_by_lio)(target, backstores, disk)
    disks = guest.run(f"""
        {Initiator(guest).node(target, DEEP_QUEUE).login} >/dev/null
        cd /sys/class/scsi_disk
        await 60 'set -- */device/block/*/dev; [ $# = {len(kinds)} ]'
        for disk in */device/block/*; do
            echo 2 >$disk/queue/nomerges
            echo /dev/${{disk##*/}}
        done
    """)
    return dict(zip(kinds, disks.split(), strict=True))


def _rate(guest: Guest, devices: dict[str, str], row: SlowDisk, milliseconds: int) -> float:
    kind, _, beside = row.load.partition("+")
    pattern = "write" if kind == "write" else "read"
    jobs = {
        "": "",
        "read": f"--name=beside --filename={devices['read']} --rw=randread --iodepth=16",
        "unmap": f"--name=beside --filename={devices['iblock']} --rw=randtrim --ioengine=psync",
    }
    output = guest.run(
        f"""
        echo 1 >/proc/sys/vm/drop_caches
        fio --output-format=json --thread --ioengine=libaio --direct=1 --allow_file_create=0 \\
            --bs=4k --size={RAM_MIB if kind == "ram" else FILE_MIB}M --disk_util=0 \\
            --time_based --runtime={milliseconds}ms \\
            --name=row --filename={devices[kind]} --rw=rand{pattern} --iodepth={row.depth} \\
            {jobs[beside]}
        """,
        TIMEOUT,
    )
    results = parse_jobs(output)
    if beside and not results[1]["read"]["total_ios"] + results[1]["trim"]["total_ios"]:
        raise LabError(f"nothing ran beside {row.name}")
    return float(results[0][pattern]["iops"])


def _duration_ms(row: SlowDisk) -> int:
    """On the slowest disk, writes that fio starts together can take a second to spread out."""
    return 5000 if row.load == "write" and row.disk.microseconds == 10_000 else 1000


def _applies(row: SlowDisk, who: str) -> bool:
    """tgt unmaps only in files."""
    return "ram" not in row.load if who == BARE else who != TGT or "unmap" not in row.load


def measure(
    rows: Sequence[SlowDisk], targets: Sequence[str], kernel: str, turns: slots.Turns
) -> Iterator[tuple[str, str, Figures]]:
    """Yield the name of each row, who was measured, and the figures."""
    for disk in dict.fromkeys(row.disk for row in rows):
        for who in BARE, TGT, *targets:
            options = Options(
                kernel,
                module="ours" if who == "ours" else "stock",
                cpus=1,
                icount=True,
                extra_packages=(TGT,),
            )
            left = [row for row in rows if row.disk == disk and _applies(row, who)]
            if not left:
                continue
            turns.renew()
            try:
                with Guest(options, has_slot=True) as guest:
                    devices = _set_up(guest, who, disk)
                    while left:
                        # Not fio's ramp_time, which leaves out the requests then in flight.
                        _rate(guest, devices, left[0], WARM_UP_MS)
                        rate = _rate(guest, devices, left[0], _duration_ms(left[0]))
                        yield left[0].name, who, {"IOPS": rate}
                        left.pop(0)
            except LabError as error:
                print(f"bench: {left[0].name}, {who}: {error}", file=sys.stderr)
                yield from ((row.name, who, {"error": str(error)}) for row in left)
