# SPDX-License-Identifier: GPL-2.0
"""A guest with the target under test and open-iscsi, set up as a row asks."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tools.lab import Backstores, Fabric, Guest, Initiator, Options, Target, health, host, programs

from . import attribution, symbols
from .counter import Count, Counter
from .results import Figures
from .rows import Setup

LUN_MIB = 64
# In the host's seconds.
TIMEOUT = 900


@dataclass(frozen=True)
class Contender:
    """A target to measure: "ours", "stock", or a directory of modules and a set-up script."""

    name: str
    directory: Path | None = None

    @property
    def modules(self) -> tuple[Path, ...]:
        return tuple(sorted(self.directory.glob("*.ko"))) if self.directory else ()

    @property
    def transport(self) -> set[str]:
        return {module.stem.replace("-", "_") for module in self.modules} or {"ib_isert"}


class Stand:
    def __init__(self, guest: Guest, counter: Counter, contender: Contender, setup: Setup) -> None:
        self.guest = guest
        self.counter = counter
        self.contender = contender
        self.setup = setup
        self.target = Target(Fabric(guest, setup.fabric).up())
        self.profiling = False
        if setup.cpus > 1:
            # rxe then completes on one CPU, as an adapter's interrupt does.
            guest.run("echo 1 >/sys/devices/virtual/workqueue/cpumask")
        self._disks: list[str] = []
        if contender.directory:
            self._export_by_script(contender.directory)
        else:
            self._export_by_lio()
        self.initiator = Initiator(guest)
        self.initiator.start(max_sectors=2 * setup.max_command_kib or 1024)

    def _null_disk(self) -> str:
        self.guest.run("modprobe null_blk irqmode=0 max_sectors=8192")
        return "/dev/nullb0"

    def _export_by_script(self, directory: Path) -> None:
        target = self.target
        arguments = f"{self._null_disk()} {target.iqn} {target.fabric.address} {target.port}"
        shutil.copytree(directory, self.guest.share, dirs_exist_ok=True)
        self.guest.run(f"/share/setup {arguments} >/run/setup.log", TIMEOUT)

    def _export_by_lio(self) -> None:
        health.load_module(self.guest)
        target, backstores = self.target.up(), Backstores(self.guest)
        if self.setup.window:
            target.set_attribs(default_cmdsn_depth=self.setup.window)
        if length := self.setup.segment_kib * 1024:
            target.set_params(MaxRecvDataSegmentLength=length, MaxXmitDataSegmentLength=length)
        make = {
            "iblock": lambda: backstores.iblock(self._null_disk()),
            "fileio": lambda: backstores.fileio(LUN_MIB),
            "ramdisk": lambda: backstores.ramdisk(LUN_MIB),
        }
        target.add_lun(make[self.setup.backstore]())

    def login_command(self, sessions: int, scan: bool = True) -> str:
        """Return a command that brings the number of sessions up to this one."""
        settings = {
            "node.session.nr_sessions": sessions,
            "node.session.queue_depth": max(self.setup.window, 128),
            "node.session.cmds_max": max(self.setup.window * 2, 128),
            "node.session.scan": "auto" if scan else "manual",
        }
        if self.setup.segment_kib:
            settings["node.conn[0].iscsi.MaxXmitDataSegmentLength"] = self.setup.segment_kib * 1024
        lines = "".join(f"{key} = {value}\n" for key, value in settings.items())
        self.guest.run("cat >/etc/iscsi/iscsid.conf", stdin=lines.encode())
        node = f"iscsiadm -m node -T {self.target.iqn} -p {self.target.portal},1 -I iser"
        self.guest.run(f"{node} -o new")
        return f"{node} --login >/dev/null"

    def disks(self) -> list[str]:
        """Return a disk for each session, logging in the first time."""
        if not self._disks:
            count = self.setup.sessions
            self._disks = self.guest.run(
                f"""
                {self.login_command(count)}
                await 600 'set -- /sys/block/sd*/queue/nomerges; [ -e $1 ] && [ $# = {count} ]'
                for disk in /sys/block/sd*; do
                    read -r largest <$disk/queue/max_hw_sectors_kb
                    echo $largest >$disk/queue/max_sectors_kb || true
                    echo 2 >$disk/queue/nomerges
                    node=/dev/${{disk##*/}}
                    [ -b $node ]
                    echo $node
                done
                """,
                TIMEOUT,
            ).split()
            if self.setup.fragmented:
                self._fragment_memory()
        return self._disks

    def figures(self, counts: list[Count], units: int) -> Figures:
        transport = self.contender.transport
        figures: Figures = {"count": units, **attribution.totals(counts, transport, units)}
        if not self.contender.directory:
            figures["one CPU"] = self._on_one_cpu(counts, units, figures["target"])
        if self.setup.cpus > 1:
            shares = attribution.by_cpu(counts, transport, units)
            figures |= {f"CPU {cpu}": share for cpu, share in enumerate(shares)}
        if self.profiling:
            functions = symbols.functions(self.guest)
            figures["profile"] = attribution.profile(counts, transport, units, functions)
        return figures

    def _on_one_cpu(self, counts: list[Count], units: int, total: float) -> float:
        """Our workers can run on several other CPUs if the backend copies, and else on one."""
        if self.contender.name != "ours":
            return total
        entry = symbols.in_module(self.guest, "ib_isert").address("isert_worker_work")
        workers = sum(attribution.by_cpu(counts, self.contender.transport, units, entry))
        return max(total - workers, workers if self.setup.backstore == "iblock" else 0)

    def _fragment_memory(self) -> None:
        program = programs.build(
            self.guest.architecture, host.CHECKOUT / "selftests/guest/programs/fragment.c"
        )
        self.guest.run("sysctl vm.min_free_kbytes=1024 vm.drop_caches=3")
        self.guest.spawn(f"exec {program}").readline(TIMEOUT)


@contextlib.contextmanager
def boot(kernel: str, contender: Contender, setup: Setup, counted: bool) -> Iterator[Stand]:
    """The caller holds the slot."""
    with tempfile.TemporaryDirectory(prefix="bench-") as directory:
        counter = Counter(Path(directory))
        options = Options(
            kernel,
            module="ours" if contender.name == "ours" else "stock",
            cpus=setup.cpus,
            memory_mib=min(1024 + 16 * setup.sessions, 8192),
            icount=counted,
            qemu_arguments=counter.qemu_arguments if counted else (),
            extra_modules=contender.modules,
        )
        with Guest(options, has_slot=True) as guest:
            yield Stand(guest, counter, contender, setup)
