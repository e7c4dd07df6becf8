# SPDX-License-Identifier: GPL-2.0
"""isert-qualify passes on a sound target, fails on a faulty one, and leaves nothing behind."""

import json
import signal
from dataclasses import replace

import pytest

from tools.lab import Backstores, Fabric, Guest, Initiator, isertctl, rootfs, strict
from workloads import Traffic

TRACES = """
    find /sys/kernel/config/target /sys/class/iscsi_session/ /etc/iscsi /dev/shm /dev/mapper \
        -name '*qualify*'
    losetup --list
    grep -sl qualify /sys/class/iscsi_session/*/targetname || true
"""


def start(guest, address, *options):
    return guest.spawn(f"cd /tmp; exec isert-qualify -o report {' '.join(options)} {address}")


def finish(guest, job):
    """Return the exit status and the report."""
    result = job.wait(900, check=False)
    print(result.stdout, result.stderr)
    report = json.loads(guest.run("cat /tmp/report.json"))
    assert guest.run("tail -n 1 /tmp/report.txt").startswith(report["verdict"])
    return result.status, report


def assert_passed(status, report):
    assert (status, report["verdict"], report["left_behind"]) == (0, "PASSED", []), report
    assert len(report["trials"]) == 10
    assert all(trial["verified_bytes"] for trial in report["trials"])
    assert [bool(load["iops"] and load["p99_us"]) for load in report["measurements"]] == [True] * 5
    assert report["system"]["module"].startswith("isert-ng ")
    assert int(report["system"]["max_qp_wr"]) > int(report["system"]["send_queue_size"])


@pytest.fixture
def tools(guest, initiator):
    isertctl.install_all(guest)
    initiator.start()


@pytest.mark.long
@pytest.mark.fabrics("siw")
def test_qualify_passes_on_one_host(guest, fabric, tools):
    assert_passed(*finish(guest, start(guest, fabric.address, "--seconds 3")))
    assert guest.run(TRACES) == ""


@pytest.mark.long
@pytest.mark.guest(extra_packages=rootfs.SERVER_PACKAGES)
def test_qualify_passes_between_two_hosts(pair):
    here, there = (fabric.up() for fabric in pair.fabrics("rxe"))
    isertctl.install_all(pair.target)
    key = pair.target.run(f"""
        mkdir -p ~/.ssh; rm -f ~/.ssh/*
        ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519
        printf '%s\\n' 'Host {there.address}' 'StrictHostKeyChecking accept-new' \\
            'KexAlgorithms curve25519-sha256' >~/.ssh/config
        cat ~/.ssh/id_ed25519.pub
    """)
    pair.initiator.run(f"""
        mkdir -p ~/.ssh /run/sshd; echo '{key}' >~/.ssh/authorized_keys
        echo InitiatorName=iqn.2027-01.test.lab:initiator >/etc/iscsi/initiatorname.iscsi
        modprobe ib_iser; iscsid
    """)
    pair.initiator.spawn("exec /usr/sbin/sshd -D -o UsePAM=no -o 'SetEnv DM_DISABLE_UDEV=1'")
    pair.target.wait_until(f"ssh {there.address} true")
    job = start(pair.target, here.address, "--seconds 3 --initiator", there.address)
    assert_passed(*finish(pair.target, job))
    assert pair.target.run(TRACES) == pair.initiator.run(TRACES) == ""


@pytest.mark.fabrics("rxe")
@pytest.mark.long
def test_qualify_when_interrupted_leaves_only_what_it_found(guest, target, tools, initiator):
    target.add_lun(Backstores(guest).ramdisk())
    traffic = Traffic(guest, initiator.login(target).disk, "4096")
    job = start(guest, target.fabric.address, "--seconds 600")
    guest.wait_until("pidof fio", 120)
    job.kill(signal.SIGINT)
    status, report = finish(guest, job)
    assert (status, report["incomplete"], report["left_behind"]) == (2, "interrupted", [])
    assert guest.run(TRACES) == ""
    traffic.flows()
    traffic.stop()

    result = guest.attempt("isert-qualify 198.18.7.7")
    assert (result.status, "no interface of this host" in result.stdout) == (2, True)


@pytest.mark.long
@pytest.mark.guest(strict=True)
def test_qualify_finds_a_planted_fault(guest, tools):
    strict.load_mutant(guest)
    strict.configure(guest, mutation="short_write")
    status, report = finish(guest, start(guest, Fabric(guest, "rxe").up().address, "--seconds 3"))
    assert (status, report["verdict"]) == (1, "FAILED")
    assert "verify" in report["trials"][0]["fault"]
    assert guest.run(TRACES) == ""


@pytest.mark.long
def test_qualify_fails_the_stock_module(shared_boot, options):
    """In a guest of its own, which the module may damage."""
    shared_boot.close()
    with Guest(replace(options, module="stock")) as guest:
        isertctl.install_all(guest)
        Initiator(guest).start()
        job = start(guest, Fabric(guest, "rxe").up().address, "--seconds 3")
        status, report = finish(guest, job)
    assert (status, report["verdict"], report["system"]["module"]) == (1, "FAILED", "stock")
