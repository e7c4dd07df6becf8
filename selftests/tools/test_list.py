# SPDX-License-Identifier: GPL-2.0
"""isertctl list, and the command line."""

import re
import subprocess

import pytest

from tools.lab import host

HOSTILE = {
    b"\x1b]0;title\x07\x1b[2J": "?]0;title??[2J",
    b'", "id": 9, "x": "\\': '", "id": 9, "x": "\\',
    b"two\nlines\r\t\x7f": "two?lines???",
    b"\xff\x9b\xe2\x80\xae": "?????",
    b"%s%n$(reboot)": "%s%n$(reboot)",
    b"x" * 5000: "x" * 255,
}


def test_portals_and_connections(system):
    system.portal("[2001:db8::1]:3260", reason="no RDMA device has this address")
    system.connection(7)
    assert [" ".join(line.split()) for line in system.run("list").splitlines()] == [
        "PORTAL STATE PENDING REASON",
        "127.0.0.1:3260 listening 0 -",
        "[2001:db8::1]:3260 waiting 0 no RDMA device has this address",
        "",
        "ID STATE PEER DEVICE INITIATOR TARGET",
        "7 full-feature 198.18.0.2:40007 rxe0 iqn.2027-01.test.lab:host7 "
        "iqn.2027-01.test.lab:target",
    ]


def test_nothing_to_list(system):
    system.remove("sys/kernel/isert/portals/127.0.0.1:3260")
    assert system.run("list") == "No portal has iSER enabled.\n\nNo connections.\n"
    assert system.run("list", "connections") == ""
    assert system.json("list") == {"portals": [], "connections": []}


def test_json_has_every_documented_file_with_its_type(system):
    system.connection(1, read_bytes=2**62, immediate_data=1, target_name="", errors="junk")
    (found,) = system.json("list")["connections"]
    files = (system.root / "sys/kernel/isert/connections/1").iterdir()
    assert found.keys() == {"id", *(file.name for file in files)}
    assert found["read_bytes"] == 2**62
    assert found["immediate_data"] is True
    assert found["initial_r2t"] is False
    assert found["target_name"] is found["errors"] is None


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-o", "Window, READ,protection"], "64 1.5M no"),
        (["Conn", "--bytes", "-o", "read_bytes"], "1572864"),
        (["-o", "written,memory,cached"], "1023B 1.0M 100K"),
        (["portals", "-o", "+state"], "127.0.0.1:3260 listening 0 - listening"),
    ],
)
def test_chosen_columns(system, arguments, words):
    sizes = {"write_bytes": 1023, "memory_bytes": 2**20 - 1, "cached_bytes": 102399}
    system.connection(1, read_bytes=3 << 19, **sizes)
    assert system.run("LIST", "-H", *arguments).split() == words.split()


def test_250_connections_in_order(system):
    for number in range(1, 251):
        system.connection(number)
    assert [row["id"] for row in system.json("list")["connections"]] == list(range(1, 251))
    assert len(system.run("list", "connections", "-H").splitlines()) == 250
    assert len(system.json("top", "-n1", "-d0.01")["connections"]) == 250
    assert system.run("check") == "No problems found.\n"


def test_a_connection_that_is_going_is_left_out(system):
    system.connection(1)
    system.write("sys/kernel/isert/connections/2")
    for command in ["list"], ["top", "-n1", "-d0.01"]:
        assert [row["id"] for row in system.json(*command)["connections"]] == [1]


def test_hostile_names_stay_text(system):
    for number, name in enumerate(HOSTILE):
        system.connection(number, initiator_name=name, window=8)

    for command in ["list", "connections"], ["top", "-n1", "-d0.01"]:
        names = [row["initiator_name"] for row in system.json(*command)["connections"]]
        assert names == list(HOSTILE.values())
        assert re.fullmatch(rf"([ -~]+\n){{{len(HOSTILE)}}}", system.run(*command, "-H"))

    assert re.fullmatch(rf"([ -~]+\n){{{2 * len(HOSTILE)}}}", system.run("check", status=1))
    findings = system.json("check", status=1)["findings"]
    for finding, name in zip(findings, HOSTILE.values(), strict=True):
        assert finding["problem"].endswith(name)
        assert name not in finding["fix"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Usage:"),
        (["show"], "unknown command 'show'"),
        (["list", "disks"], "choose portals, connections, luns"),
        (["list", "-o", "speed"], "connections have no column 'speed'"),
        (["list", "-o", ","], "names no column"),
        (["list", "-o", "id," * 65], "more than 64 columns"),
        (["list", "-n", "1"], "list takes no --iterations"),
        (["check", "all"], "check takes no argument 'all'"),
        (["top", "-d", "nan"], "--delay takes"),
        (["top", "-d", "0"], "--delay takes"),
        (["top", "-n", "-1"], "--iterations takes"),
        (["top", "--fast"], "unrecognized option"),
        (["check", "--sysroot", "/nonexistent"], "/nonexistent: No such file"),
    ],
)
def test_wrong_usage_is_named(system, arguments, message):
    assert message in system.run(*arguments, status=3)


def test_without_our_module(system):
    system.remove("sys/kernel/isert")
    assert "the kernel's own ib_isert is loaded" in system.run("list", status=3)
    system.remove("sys/module/ib_isert")
    assert "ib_isert is not loaded" in system.run("top", status=3)


@pytest.mark.parametrize("command", [["list"], ["top", "-d0.01"]])
def test_output_that_cannot_be_written_is_a_failure(system, command):
    with open("/dev/full", "w") as full:
        assert subprocess.call([*system.command, *command], stdout=full, timeout=60) == 3


def test_version_is_the_modules(system):
    version = system.run("--version").split()[1]
    assert version == host.run(host.CHECKOUT / "tools/kbuild/version").strip()
    release = version.partition("+")[0]
    assert f"\n{release}\n=" in (host.CHECKOUT / "Documentation/changelog.rst").read_text()


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("", "list top check metrics disconnect reload"),
        ("--json c", "check"),
        ("list ", "portals connections luns history memory"),
        ("list portals ", ""),
        ("top --d", "--delay"),
        ("check --d", ""),
        ("list -o id,wi", "id,window"),
        ("list portals -o +rea", "+reason"),
    ],
)
def test_completion(system, line, offered):
    script = f"""
        . /usr/share/bash-completion/bash_completion
        . {host.CHECKOUT}/tools/isertctl/completion.bash
        isertctl() {{ {" ".join(system.command)} "$@"; }}
        COMP_LINE="isertctl {line}" COMP_POINT=${{#COMP_LINE}}
        COMP_WORDS=(isertctl {" ".join(f"'{word}'" for word in line.split(" "))})
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _isertctl isertctl
        echo "${{COMPREPLY[@]}}"
    """
    assert host.run("bash", "-c", script).strip() == offered
