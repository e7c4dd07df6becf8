# SPDX-License-Identifier: GPL-2.0
"""The hardware's description, and the report as text and as JSON."""

from __future__ import annotations

import dataclasses
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from .machine import FailedError, Machine
from .target import Target
from .trials import Measurement, Outcome

DEVICE_LIMITS = """
    max_qp_wr max_sge max_sge_rd max_cqe max_pd max_mr max_qp_rd_atom max_qp_init_rd_atom active_mtu
""".split()
CONNECTION_LIMITS = "send_queue_size recv_queue_size read_depth remote_invalidation".split()


def printable(text: str) -> str:
    """The kernel's log may quote any peer."""
    return re.sub(r"[^ -~]", "?", text)


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def _limits(target: Target, device: str) -> dict[str, str]:
    listing = target.machine.run("ibv_devinfo", f"ibv_devinfo -v -d {device} 2>/dev/null || true")
    found = dict(re.findall(r"^\s*(\w+):\s+(\S+)", listing, re.MULTILINE))
    limits = {name: found[name] for name in DEVICE_LIMITS if name in found}
    for connection in Path("/sys/kernel/isert/connections").glob("*"):
        if _read(connection / "target_name") == target.iqn:
            limits |= {name: _read(connection / name) for name in CONNECTION_LIMITS}
    return limits


def describe(target: Target, initiator: Machine) -> dict[str, str]:
    """While a session is logged in."""
    ids = target.machine.run("rdma", "rdma resource show cm_id")
    found = re.search(rf"^\w+ ([^/ ]+)\S* .*src-addr \S+:{target.port} ", ids, re.MULTILINE)
    if not found:
        raise FailedError(f"no RDMA device serves {target.portal}")
    device = Path("/sys/class/infiniband", found[1])
    hardware = (device / "device/driver").exists()
    ours = Path("/sys/kernel/isert").exists()
    model = [
        _read(device / name) for name in ("hca_type", "board_id", "device/vendor", "device/device")
    ]
    return {
        "module": f"isert-ng {_read(Path('/sys/module/ib_isert/version'))}" if ours else "stock",
        "kernel": f"{os.uname().release} {os.uname().machine}",
        "page_size": str(os.sysconf("SC_PAGE_SIZE")),
        "device": device.name,
        "adapter": " ".join(filter(None, model)) or _read(device / "node_desc"),
        "firmware": _read(device / "fw_ver"),
        "driver": (device / "device/driver").resolve().name if hardware else "software",
        "initiator": f"{initiator.name}, {initiator.run('uname', 'uname -rm')}",
        **_limits(target, device.name),
    }


@dataclass
class Report:
    system: dict[str, str] = field(default_factory=dict)
    trials: list[Outcome] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)
    # Why the test did not come to its end, if so.
    incomplete: str = ""
    left_behind: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> str:
        if any(trial.fault for trial in self.trials):
            return "FAILED"
        return "INCOMPLETE" if self.incomplete else "PASSED"

    def _details(self) -> list[str]:
        lines = [f"{name + ':':21} {value or '-'}" for name, value in self.system.items()]
        lines.append("")
        for trial in self.trials:
            result = trial.fault or f"ok, {trial.verified_bytes >> 20} MiB verified"
            lines.append(f"{trial.name:38} {result}")
        if self.measurements:
            lines += ["", f"{'':24}{'IOPS':>9}{'median':>11}{'p99':>11}{'CPU per I/O':>14}"]
            lines += [
                f"{m.name:24}{m.iops:9}{m.median_us:8} us{m.p99_us:8} us"
                f"{m.target_cpu_us_per_io:11.1f} us"
                for m in self.measurements
            ]
            lines.append("CPU is all of the target host's kernel time, an initiator's there too.")
        return lines

    def _conclusion(self) -> list[str]:
        faults = [trial.name for trial in self.trials if trial.fault]
        words = {
            "PASSED": "all data verified, and the kernel reported nothing",
            "FAILED": f"do not trust this set-up with data ({'; '.join(faults)})",
            "INCOMPLETE": self.incomplete,
        }
        lines = [f"Left behind: {problem}" for problem in self.left_behind]
        return ["", *lines, f"{self.verdict}: {words[self.verdict]}"]

    def text(self, with_logs: bool) -> str:
        lines = self._details()
        for trial in self.trials:
            if with_logs and trial.log:
                lines += ["", f"The kernel's log during {trial.name}:", *trial.log]
        return "\n".join(map(printable, [*lines, *self._conclusion()])).lstrip() + "\n"

    def save(self, stem: str) -> None:
        fields = {"verdict": self.verdict, **dataclasses.asdict(self)}
        Path(f"{stem}.json").write_text(json.dumps(fields, indent=2) + "\n")
        Path(f"{stem}.txt").write_text(self.text(with_logs=True))
