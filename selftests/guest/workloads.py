# SPDX-License-Identifier: GPL-2.0
"""Verified I/O through a real initiator."""

import itertools
import json
import re
import shlex
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import guide
from tools.lab import CommandError, LabError, programs

KIB = 1024
MIB = 1024 * KIB

# From one sector to several commands, on both sides of a page and of the default burst lengths.
SIZES = [512, 3584, 4096, 4608, 8192, 8704, 65536, 66048, 262144, MIB + 512]

# Settings for an initiator that holds its I/O while it logs in again.
PATIENT = {"node.session.timeo.replacement_timeout": 120, "node.conn[0].timeo.login_timeout": 5}
QUICK_PINGS = {"node.conn[0].timeo.noop_out_interval": 1, "node.conn[0].timeo.noop_out_timeout": 3}


def program(guest, name):
    """Build one of the programs in programs/, and return its path in the guest."""
    return programs.build(guest.architecture, Path(__file__).with_name("programs") / f"{name}.c")


def assert_no_reconnect(guest, session=None):
    """Check that one session, or else every session, has kept its first connection."""
    connection = f"connection{session.number}" if session else ""
    lost = [line for line in guest.dmesg().splitlines() if f"{connection}:0: detected conn" in line]
    assert not lost


def connection_values(guest, *names):
    """Read numbers from sysfs for the only connection."""
    output = guest.run(f"cd /sys/kernel/isert/connections/*; cat {' '.join(names)}")
    return [int(word) for word in output.split()]


def round_trip(session, backstore=None, sizes=SIZES, lun=0):
    """Write fresh data in one request of each size, and read it back.

    A mistake made both ways would cancel out, so what the backstore holds is checked too.
    """
    backing = f"-b {backstore.backing}" if backstore and backstore.backing else ""
    arguments = " ".join(map(str, sizes))
    session.guest.run(
        f"{program(session.guest, 'round-trip')} {backing} {session.disks[lun]} {arguments}"
    )
    assert_no_reconnect(session.guest, session)


class Traffic:
    """Round trips without end, many commands at a time, each with new data."""

    def __init__(self, guest, disk, sizes="4096 65536 2097152 8192"):
        self._guest = guest
        self._command = f"exec {program(guest, 'round-trip')} -r {disk} {sizes}"
        self._start()

    def _start(self):
        self.job = self._guest.spawn(self._command)
        self.flows()

    def flows(self):
        """Wait for a whole round trip that began after this call."""
        for _ in range(self.job.stdout.count(b"\n") + 2):
            self.job.readline()

    def resumes(self):
        """Like flows(), after a lost connection.

        ib_iser marks a connection as down before it stops its queue, and fails a command that
        comes in between without sending it. Only that I/O error is excused.
        """
        try:
            self.flows()
        except CommandError:
            log = self._guest.dmesg()
            unsent = re.findall(r"iser: .* Failed to init task \w+, err = -19", log)
            if not unsent or log.count("I/O error, dev") != len(unsent):
                raise
            self.restart_after_io_error()

    def restart_after_io_error(self):
        self.assert_failed_cleanly()
        self._start()

    def stop(self):
        """Finish the round trip in hand. Fails if any of them met an error or a wrong byte."""
        self.job.close_stdin()
        self.job.wait()

    def assert_failed_cleanly(self):
        """Wait for the I/O error that the loss of the target must bring, and no wrong byte."""
        assert "Input/output error" in self.job.wait(check=False).stderr


class Lines:
    """A script's output, each line with the host's time as it came."""

    def __init__(self, guest, script):
        self.job = guest.spawn(script)
        self.lines = []
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self):
        with suppress(LabError):
            while True:
                line = self.job.readline(timeout=86400)
                self.lines.append((time.monotonic(), line))

    def first_after(self, moment, text="", timeout=300):
        """Wait for a line that begins like this, and return its time and the rest of it."""
        deadline = time.monotonic() + timeout
        while True:
            for at, line in self.lines:
                if at > moment and line.startswith(text):
                    return at, line.removeprefix(text)
            assert self.job.running, self.job.wait(check=False).stderr
            assert time.monotonic() < deadline, f"nothing from {self.job.script}"
            time.sleep(0.1)


class Ledger(Lines):
    """Numbered writes without end, of which none may fail or be lost. It takes 2 MiB a place."""

    def __init__(self, guest, path, place=0):
        super().__init__(guest, f"exec {program(guest, 'ledger')} {path} {128 * place}")
        self.flows()

    def flows(self):
        """Wait for a write that began after this call."""
        self.first_after(self.first_after(time.monotonic())[0])

    def gaps(self, since):
        """Return the start and the end of each wait for an acknowledgement."""
        times = [at for at, _ in self.lines]
        return [(start, end) for start, end in itertools.pairwise(times) if end > since]

    def stop(self):
        self.job.close_stdin()
        self.job.wait()


class Fio:
    """Starts fio with a job for each dictionary of options. Each job has a pattern of its own."""

    def __init__(self, guest, *jobs, **common):
        self.guest = guest
        common = {"ioengine": "libaio", "direct": 1, "rw": "randwrite", **common}
        words = ["fio", "--thread", "--output-format=json", "--allow_file_create=0"]
        words += ["--clocksource=clock_gettime", "--verify_fatal=1", "--verify_state_save=0"]
        for number, job in enumerate(jobs):
            pattern = {"verify": "pattern", "verify_pattern": f'"job {number:04}"%o'}
            options = {"name": number, **pattern, **common, **job}
            words += [f"--{key}={value}" for key, value in options.items()]
        self.job = guest.spawn(shlex.join(words))

    def verified(self, timeout=120, reconnects=False):
        """Wait for fio, whose every job must have read and checked data."""
        output = self.job.wait(timeout).stdout
        for job in json.loads(output[output.index("{") :])["jobs"]:
            assert job["error"] == 0
            assert job["read"]["io_bytes"] > 0
        if not reconnects:
            assert_no_reconnect(self.guest)


@contextmanager
def suspended(guest, backstore):
    """Hold all I/O to a backstore on a device from Backstores.delayed().

    Yields a function that waits until so many commands have reached the backstore.
    """
    counter = f"{backstore.path}/statistics/scsi_lu/num_cmds"
    before = int(guest.run(f"dmsetup suspend {backstore.backing}; cat {counter}"))
    yield lambda count: guest.wait_until(f"read n <{counter}; [ $n -ge {before + count} ]")
    guest.run(f"dmsetup resume {backstore.backing}")


def deep_queue(target, depth):
    """Give the target a window of this depth, and return settings that try to exceed it."""
    target.set_attribs(default_cmdsn_depth=depth)
    return {"node.session.cmds_max": 512, "node.session.queue_depth": 512}


def forbid_merges(session):
    """Make each request a command. An I/O scheduler would also hold the depth to 256."""
    session.guest.run(f"cd {session.block_sysfs}/queue; echo none >scheduler; echo 2 >nomerges")


def xfs_survives(session):
    """Make XFS, fill it with files small and large, and check both after a fresh mount."""
    # ib_iser registers 4 KiB pages. Where the host's are larger, rxe and siw misplace the data of
    # a merged request, whichever the target.
    if int(session.guest.run("getconf PAGESIZE")) > 4 * KIB:
        forbid_merges(session)
    session.guest.run(
        f"""
        mkdir -p /mnt /tmp/tree
        cd /tmp/tree
        for size in 1 511 512 4095 4097 8192 12000 70000 1500000; do
            busybox head -c $size /dev/urandom >file$size
        done
        md5sum * >/tmp/checksums
        mkfs.xfs -q -f -K {session.disk}
        mount {session.disk} /mnt
        cp -a /tmp/tree /mnt
        sync /mnt/tree/*
        umount /mnt
        xfs_repair -n {session.disk}
        mount {session.disk} /mnt
        (cd /mnt/tree && md5sum --check /tmp/checksums)
        umount /mnt
        """,
        timeout=120,
    )
    assert_no_reconnect(session.guest, session)


def targetcli(fabric, *commands):
    """Run commands in one targetcli, which is slow to start. For siw, do as the guide says."""
    aside = "unshare --net" if fabric.kind == "siw" else ""
    script = "".join(f"{line}\n" for line in ["set global auto_save_on_exit=false", *commands])
    print(fabric.guest.run(f"lab-start-dbus; {aside} targetcli 2>&1", 120, script.encode()))
    if aside:
        fabric.guest.run(guide.example("siw-portals"))
