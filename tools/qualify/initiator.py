# SPDX-License-Identifier: GPL-2.0
"""open-iscsi and fio, with an interface record and an initiator name of our own."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from .machine import FailedError, Machine, Process
from .target import LUN_MIB, Target, Undo

PROGRAMS = ("iscsiadm", "fio", "sg_reset", "dmesg")


class Fio:
    def __init__(self, process: Process, seconds: float) -> None:
        self.process = process
        self._timeout = seconds + 180

    def finish(self) -> list[dict[str, Any]]:
        """Return each job's results."""
        output = self.process.finish(self._timeout)
        jobs: list[dict[str, Any]] = json.loads(output[output.index("{") :])["jobs"]
        return jobs


class Initiator:
    def __init__(self, machine: Machine, target: Target) -> None:
        self.machine = machine
        self.target = target
        self._node = f"iscsiadm -m node -T {target.iqn} -p '{target.portal},1' -I {target.name}"
        self._find_sessions = (
            f"grep -slx {target.iqn} /sys/class/iscsi_session/*/targetname | sed 's,/[^/]*$,,'"
        )
        # The host's multipathd may have taken our disks.
        self._log_out = f"""
            for session in $({self._find_sessions}); do
                for map in $session/device/target*/*/block/*/holders/*/dm/name; do
                    [ ! -e $map ] || multipath -f $(cat $map) || true
                done
            done
            [ -z "$({self._find_sessions})" ] || {self._node} --logout
        """
        # Their directories in sysfs.
        self.sessions: list[str] = []

    def create(self, undo: Undo) -> None:
        name = self.target.name
        script = f"""
            {self._log_out}
            ! {self._node} >/dev/null 2>&1 || {self._node} -o delete
            ! iscsiadm -m iface -I {name} >/dev/null 2>&1 || iscsiadm -m iface -I {name} -o delete
        """
        undo(self.machine, "removing the initiator's records", script)
        script = f"""
            modprobe ib_iser
            iscsiadm -m iface -I {name} -o new
            iscsiadm -m iface -I {name} -o update -n iface.transport_name -v iser
            iscsiadm -m iface -I {name} -o update -n iface.initiatorname \\
                -v {self.target.initiator_iqn}
            {self._node} -o new
        """
        self.machine.run("making the initiator's records", script)

    @contextlib.contextmanager
    def logged_in(self, count: int, depth: int, segment: int, pings: bool = True) -> Iterator[None]:
        settings = {
            "startup": "manual",
            "session.auth.authmethod": "CHAP",
            "session.auth.username": self.target.name,
            "session.auth.password": self.target.secret,
            "session.initial_login_retry_max": 1,
            "session.nr_sessions": count,
            "session.scan": "auto",
            "session.cmds_max": 512,
            "session.queue_depth": depth,
            "session.timeo.replacement_timeout": 20,
            "session.iscsi.InitialR2T": "No",
            "conn[0].iscsi.MaxXmitDataSegmentLength": segment,
            "conn[0].timeo.noop_out_interval": 5 * pings,
            "conn[0].timeo.noop_out_timeout": 10 * pings,
        }
        updates = " ".join(f"-n 'node.{key}' -v {value}" for key, value in settings.items())
        script = f"""
            {self._node} -o update {updates}
            {self._node} --login >/dev/null
            for session in $({self._find_sessions}); do
                for lun in 0 1; do
                    until disk=$(ls $session/device/target*/*:$lun/block) && true </dev/$disk; do
                        sleep 0.1
                    done 2>/dev/null
                done
                echo $session
            done
        """
        try:
            self.sessions = self.machine.run("logging in", script).split()
            if len(self.sessions) != count:
                raise FailedError(f"{len(self.sessions)} of {count} sessions logged in")
            yield
        finally:
            self.machine.run("logging out", self._log_out)

    def _device(self, lun: int, session: int = 0) -> str:
        return f"{self.sessions[session]}/device/target*/*:{lun}"

    def _disk(self, lun: int, session: int = 0) -> str:
        """Only ever by way of our own session, so that no other disk can be meant."""
        return f"/dev/$(ls {self._device(lun, session)}/block)"

    @contextlib.contextmanager
    def fio(self, lun: int, seconds: float, **options: object) -> Iterator[Fio]:
        """Run a job for each session, each on its own part of the LUN."""
        part = LUN_MIB // len(self.sessions)
        words = ["exec fio --thread --output-format=json --allow_file_create=0 --direct=1"]
        words += [f"--ioengine=libaio --size={part}M --time_based --runtime={seconds * 1000:.0f}ms"]
        words += [f"--{key}={value}" for key, value in options.items()]
        for n in range(len(self.sessions)):
            words += [f"--name={n} --filename={self._disk(lun, n)} --offset={n * part}M"]
        process = self.machine.start("fio", " ".join(words))
        try:
            yield Fio(process, seconds)
        finally:
            process.kill()

    def await_io(self, lun: int) -> None:
        """Wait until another write has ended."""
        writes = f"awk '{{ print $5 }}' {self._device(lun)}/block/*/stat"
        script = f"old=$({writes}); while [ $({writes}) = $old ]; do sleep 0.1; done"
        self.machine.run("waiting for I/O", script, 60)

    def await_abort(self, lun: int) -> None:
        """Have the next command that takes a second aborted."""
        number = self.sessions[0].rpartition("session")[2]
        script = f"""
            until iscsiadm -m session -r {number} -s | grep -q 'tmfcmd_pdus: [1-9]'
            do sleep 0.3; done
            echo 30 | tee {self._device(lun)}/timeout
        """
        self.machine.run("waiting for an abort", script, 60)

    def shorten_timeout(self, lun: int) -> None:
        self.machine.run("setting a timeout", f"echo 1 | tee {self._device(lun)}/timeout")

    def reset(self, lun: int) -> None:
        self.machine.run("resetting the LUN", f"sg_reset --device --no-escalate {self._disk(lun)}")

    def checksum(self, lun: int) -> str:
        script = f"dd if={self._disk(lun)} bs=1M iflag=direct status=none | cksum"
        return self.machine.run("reading the LUN", script)

    def lost_connection(self, line: str) -> bool:
        """Whether this line of its kernel's log says that of one of our sessions."""
        found = re.search(r"connection(\d+):0: detected conn error", line)
        return bool(found and any(name.endswith(f"session{found[1]}") for name in self.sessions))
