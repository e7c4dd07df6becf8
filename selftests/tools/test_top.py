# SPDX-License-Identifier: GPL-2.0
"""isertctl top, in a pipe and on a terminal."""

import json
import shlex
import signal
import subprocess
import time

import pytest

from tools.lab import host


def next_sample(top, name="connections"):
    text = "".join(iter(top.stdout.readline, "}\n"))
    return json.loads(text + "}")[name]


def test_rates_are_differences_and_the_busiest_is_first(system):
    for number in 1, 2, 3, 4:
        system.connection(number, commands=10**9, read_bytes=10**12, commands_active=number)

    command = [*system.command, "top", "--json", "--delay=1", "--iterations=2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as top:
        assert [row["commands_per_second"] for row in next_sample(top)] == [0, 0, 0, 0]
        top.send_signal(signal.SIGSTOP)
        directory = "sys/kernel/isert/connections"
        system.write(f"{directory}/2", commands=10**9 + 10**6, read_bytes=10**12 + 4096 * 10**6)
        # One id is used again, one connection ends, and one begins.
        system.write(f"{directory}/3", commands=2 * 10**6, read_bytes=0)
        system.remove(f"{directory}/4")
        system.connection(10, commands=4 * 10**6, write_bytes=512 * 10**6)
        top.send_signal(signal.SIGCONT)
        rows = next_sample(top)
    assert top.returncode == 0

    unit = rows[2]["commands_per_second"]
    assert 0 < unit <= 10**6
    keys = "commands_per_second", "read_bytes_per_second", "write_bytes_per_second"
    assert [(row["id"], row["commands_active"]) for row in rows] == [
        (10, 0),
        (3, 3),
        (2, 2),
        (1, 1),
    ]
    rates = [row[key] / unit for row in rows for key in keys]
    assert rates == pytest.approx([4, 0, 512, 2, 0, 0, 1, 4096, 0, 0, 0, 0], rel=0.001)


class Terminal:
    def __init__(self, socket):
        self.tmux = ["tmux", "-f", "/dev/null", "-S", socket]

    def __call__(self, *arguments):
        return host.run(*self.tmux, *arguments)

    def wait_for(self, text):
        deadline = time.monotonic() + 60
        while text not in (screen := self("capture-pane", "-p")):
            assert time.monotonic() < deadline, screen
            time.sleep(0.05)
        return screen.splitlines()


@pytest.fixture
def terminal(tmp_path, monkeypatch):
    # LeakSanitizer can spin for ever if the terminal hangs up during its check.
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    terminal = Terminal(tmp_path / "tmux")
    terminal("new-session", "-d", "-x", "80", "-y", "24", "sh")
    yield terminal
    terminal("kill-server")


@pytest.mark.parametrize("key", ["q", "C-c"])
def test_it_fits_the_terminal_and_puts_it_back(system, terminal, key):
    for number in range(1, 31):
        system.connection(number, initiator_name=b"\x1b[2J" + b"x" * 200)
    top = shlex.join([*system.command, "top", "-d", "0.2"])
    script = f'old=$(stty -g); {top}; echo "status $?"; [ $(stty -g) = $old ] && echo RE""STORED'
    terminal("send-keys", script, "Enter")

    screen = terminal.wait_for("\n21 ")
    assert screen[0].startswith("30 connections (21 shown): 0 IOPS")
    assert screen[1].split()[:2] == ["ID", "IOPS"]
    assert [int(line.split()[0]) for line in screen[2:23]] == list(range(1, 22))
    assert screen[2].endswith("xxx+")
    terminal("resize-window", "-y", "10")
    terminal.wait_for("(7 shown)")

    terminal("send-keys", key)
    screen = "\n".join(terminal.wait_for("RESTORED"))
    assert "status 0" in screen
    assert "IOPS" not in screen


def test_latency_is_that_of_the_sample_and_sorts(system):
    for number in 1, 2:
        system.connection(number)
        system.lun(number, number, read_total={25: 1000})

    def watch(*arguments):
        command = [*system.command, "top", *arguments, "--json", "--delay=1", "--iterations=2"]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    with watch("--sort=P99") as by_connection, watch("luns", "-Sbackend") as by_lun:
        tops = {"connections": by_connection, "luns": by_lun}
        for name, top in tops.items():
            assert next_sample(top, name)[0]["median_us"] is None
            top.send_signal(signal.SIGSTOP)
        system.lun(1, 1, read_total={4: 900, 25: 1000}, read_backend={14: 900})
        system.lun(2, 2, read_total={10: 98, 20: 2, 25: 1000}, read_backend={9: 100})
        for top in tops.values():
            top.send_signal(signal.SIGCONT)
        connections, luns = (next_sample(top, name) for name, top in tops.items())

    assert [row["id"] for row in connections] == [2, 1]
    assert 524 < connections[0]["median_us"] < 1049
    assert 536_870 < connections[0]["p99_us"] < 1_073_742
    assert [(row["backstore"], row["backend_us"]) for row in luns] == [
        ("iblock/disk1", 8389),
        ("iblock/disk2", 262),
    ]
