# SPDX-License-Identifier: GPL-2.0
"""A QEMU guest with no route to the outside."""

import contextlib
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from . import host, initramfs, kernels, modules, rootfs, slots
from .channel import TIMEOUT, Channel, GuestDiedError, Job, Result

BOOT_TIMEOUT = 180
COMMAND_LINE = (
    "loglevel=5 log_buf_len=4M panic=-1 oops=panic mitigations=off nokaslr "
    "cryptomgr.notests no_timer_check tsc=reliable scsi_mod.scan=sync printk.devkmsg=on "
    "sysctl.kernel.hung_task_timeout_secs=60 apparmor=0 rcupdate.rcu_expedited=1"
)


@dataclass(frozen=True)
class Options:
    kernel: str = kernels.DEFAULT
    # "ours" puts the checkout's ib_isert under updates/; "stock" leaves the kernel's own.
    module: str = "ours"
    cpus: int = 2
    memory_mib: int = 2048
    command_line: str = ""
    # The guest's clock counts instructions, one a nanosecond.
    icount: bool = False
    # Each CPU gets a host thread, so that races are real. Such a guest takes a slot for each.
    parallel: bool = False
    # More modules for updates/, and more Debian packages for the root image.
    extra_modules: tuple[Path, ...] = ()
    extra_packages: tuple[str, ...] = ()
    # A root image to boot instead of the usual one.
    root: Path | None = None
    # Every rxe device is the strict adapter: see strict.py.
    strict: bool = False
    qemu_arguments: tuple[str, ...] = ()


class Guest:
    """Boots when made, and is powered off by close() or on leaving a with block.

    The directory share is /share in the guest, and the checkout is /checkout, read-only.
    """

    def __init__(
        self, options: Options, links: Sequence[socket.socket] = (), *, has_slot: bool = False
    ) -> None:
        """Boot. Links become eth0, eth1 and so on; a Pair gives them, and takes the slots."""
        self.options = options
        self.kernel = kernels.get(options.kernel)
        self.architecture = self.kernel.architecture
        with contextlib.ExitStack() as cleanup:
            self._dir = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="lab-")))
            self.share = self._dir / "share"
            self.share.mkdir()
            initramfs.make(self.kernel, self._updates(), self._dir / "initramfs")
            arguments = self._qemu_arguments()
            if not links and not has_slot:
                for slot in slots.take(options.cpus if options.parallel else 1):
                    cleanup.enter_context(slot)
            self.started = time.monotonic()
            self._start_qemu(arguments, links, cleanup)
            self.run("busybox dmesg -c", timeout=BOOT_TIMEOUT)
            # Changing netem later is harmless, but attaching it fails rxe's sends for good.
            for number in range(len(links)):
                self.run(f"modprobe virtio_net; tc qdisc add dev eth{number} root netem")
            self._cleanup = cleanup.pop_all()

    def _updates(self) -> list[Path]:
        if self.options.module not in ("ours", "stock"):
            raise host.LabError(f"unknown module {self.options.module!r}: choose ours or stock")
        ours = [self._build_isert()] if self.options.module == "ours" else []
        strict = [modules.build_strict(self.kernel)] if self.options.strict else []
        return [*ours, *strict, *self.options.extra_modules]

    def _build_isert(self) -> Path:
        """Keep a copy, with gcov's notes: the build may change while this guest runs."""
        module = modules.build_isert(self.kernel)
        self.isert_build = module.parent
        self.isert = self._dir / module.name
        for file in [module, *module.parent.rglob("*.gcno")]:
            shutil.copy(file, self._dir)
        return self.isert

    def _qemu_arguments(self) -> list[str]:
        options = self.options
        root = options.root or rootfs.image(self.architecture, options.extra_packages)
        bounce = "swiotlb=131072,force" if options.strict else ""
        # The guest's own measurement of it goes wrong if the host preempts QEMU meanwhile.
        clock = "" if options.icount else f"tsc_early_khz={host.tsc_khz()}"
        console = f"console={self.architecture.console}"
        folder = "local,security_model=none,multidevs=remap"
        return [
            *("-nodefaults", "-no-reboot", "-display", "none", "-cpu", self.architecture.cpu),
            *("-machine", self.architecture.machine),
            *("-accel", f"tcg,thread={'multi' if options.parallel else 'single'}"),
            *(("-icount", "shift=0,sleep=off") if options.icount else ()),
            *("-smp", str(options.cpus), "-m", str(options.memory_mib)),
            *("-kernel", str(self.kernel.image), "-initrd", str(self._dir / "initramfs")),
            *("-append", f"{console} {COMMAND_LINE} {bounce} {clock} {options.command_line}"),
            *("-drive", f"file={root},format=raw,if=virtio,snapshot=on"),
            *("-virtfs", f"{folder},mount_tag=share,path={self.share}"),
            *("-virtfs", f"{folder},mount_tag=checkout,path={host.CHECKOUT},readonly=on"),
            *("-serial", "stdio", "-device", "virtio-serial"),
            *options.qemu_arguments,
        ]

    def _start_qemu(
        self, arguments: list[str], links: Sequence[socket.socket], cleanup: contextlib.ExitStack
    ) -> None:
        ours, theirs = socket.socketpair()
        inherited = [theirs.fileno()]
        arguments += ["-chardev", f"socket,id=agent,fd={theirs.fileno()}"]
        arguments += ["-device", "virtserialport,chardev=agent"]
        for link in links:
            inherited.append(link.fileno())
            arguments += ["-netdev", f"socket,id=link{link.fileno()},fd={link.fileno()}"]
            mac = f"52:54:00:00:00:{link.fileno() % 256:02x}"
            arguments += ["-device", f"virtio-net,netdev=link{link.fileno()},romfile=,mac={mac}"]
        with theirs, (self._dir / "console").open("ab") as console:
            self._qemu = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", self.architecture.emulator, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                pass_fds=inherited,
            )
        cleanup.callback(self.power_off)
        self._channel = Channel(ours, self.console)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    def power_off(self) -> None:
        self._qemu.kill()
        self._qemu.wait()

    def set_frozen(self, frozen: bool) -> None:
        """Stop its CPUs, or let them go on."""
        self._qemu.send_signal(signal.SIGSTOP if frozen else signal.SIGCONT)

    @property
    def alive(self) -> bool:
        return self._channel.open

    def console(self) -> str:
        """Return the kernel's warnings and errors since boot. They outlive a panic."""
        return (self._dir / "console").read_text(errors="replace")

    def spawn(self, script: str) -> Job:
        """Start a script in the background."""
        if not self.alive:
            raise GuestDiedError("the guest is dead")
        return self._channel.start(script)

    def attempt(self, script: str, timeout: float = TIMEOUT, stdin: bytes = b"") -> Result:
        """Run a script that may fail."""
        return self._feed(script, stdin).wait(timeout, check=False)

    def run(self, script: str, timeout: float = TIMEOUT, stdin: bytes = b"") -> str:
        """Run a script that must succeed, and return its output without outer white space."""
        return self._feed(script, stdin).wait(timeout).stdout.strip()

    def _feed(self, script: str, stdin: bytes) -> Job:
        job = self.spawn(script)
        job.write(stdin)
        job.close_stdin()
        return job

    def wait_until(self, condition: str, timeout: int = 30) -> None:
        """Poll, inside the guest, until a shell condition holds."""
        self.run(f"await {timeout} {shlex.quote(condition)}", timeout + TIMEOUT)

    def put(self, program: Path) -> str:
        """Copy a file from the host into the guest's PATH, and return its place there."""
        shutil.copy(program, self.share)
        self.run(f"mv /share/{program.name} /usr/local/bin")
        return f"/usr/local/bin/{program.name}"

    def kill_jobs(self) -> list[Job]:
        """Signal all background jobs. One that waits for I/O ends only when that does."""
        jobs = list(self._channel.jobs.values())
        for job in jobs:
            job.kill()
        return jobs

    def dmesg(self) -> str:
        """Return the kernel's log since the last health check."""
        return self.run("busybox dmesg")
