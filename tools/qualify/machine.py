# SPDX-License-Identifier: GPL-2.0
"""A host that runs shell scripts: this one, or another by ssh."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess

TIMEOUT = 120.0


class FailedError(Exception):
    """Its message says what went wrong."""


class Process:
    """In a session of its own, so that a ^C reaches only us, and we decide what it ends."""

    def __init__(self, argv: list[str], what: str) -> None:
        self._what = what
        self._child = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,
        )

    def kill(self) -> None:
        if self._child.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)

    def finish(self, timeout: float = TIMEOUT) -> str:
        """Return its output. One that is stuck in the kernel is left behind."""
        try:
            output, errors = self._child.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            raise FailedError(f"{self._what} did not end within {timeout:.0f} s") from None
        except KeyboardInterrupt:
            # A step that is half done would go on behind the cleaning up.
            self.kill()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(5)
            raise
        if self._child.returncode:
            words = "; ".join((errors or output).strip().splitlines()[:3])
            raise FailedError(f"{self._what} failed: {words}")
        return output.strip()


class Machine:
    def __init__(self, destination: str = "") -> None:
        self.destination = destination
        self.name = destination or "this host"
        self._last_line = ""

    def start(self, what: str, script: str) -> Process:
        script = f"export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin\n{script}"
        argv = ["sh", "-ec", script]
        if self.destination:
            argv = ["ssh", "-o", "BatchMode=yes", "--", self.destination, shlex.join(argv)]
        return Process(argv, what)

    def run(self, what: str, script: str, timeout: float = TIMEOUT) -> str:
        return self.start(what, script).finish(timeout)

    def require(self, *programs: str) -> None:
        """Make sure that we are root there, and that it has these programs."""
        lacking = self.run(
            f"reaching {self.name}",
            f"""[ $(id -u) = 0 ] || echo "root's rights"
            for name in {" ".join(programs)}; do command -v $name >/dev/null || echo $name; done""",
        )
        if lacking:
            raise FailedError(f"{self.name} lacks {', '.join(lacking.splitlines())}")

    def new_log_lines(self) -> list[str]:
        """Return what the kernel has logged since the last call."""
        lines = ["", *self.run("reading the kernel's log", "dmesg --syslog").splitlines()]
        seen = max((n for n, line in enumerate(lines) if line == self._last_line), default=0)
        self._last_line = lines[-1]
        return lines[seen + 1 :]
