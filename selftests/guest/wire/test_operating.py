# SPDX-License-Identifier: GPL-2.0
"""Latency, failures, stalls and history as isertctl shows them; disconnecting and reloading."""

import json
import signal
from dataclasses import replace

import pytest

import guide
from initiator import pdu
from initiator.pdu import Op, Tmf
from initiator.profile import LINUX
from tools.lab import Target, health, isertctl
from workloads import KIB, PATIENT, Traffic

from . import states
from .harness import CHAP, CONNECTIONS, NAME, OTHER_NAME, fresh, logged, refusal

pytestmark = pytest.mark.fabrics("rxe")

PARAMETERS = "/sys/module/ib_isert/parameters"
UPDATES = "/lib/modules/$(uname -r)/updates"


@pytest.fixture(autouse=True)
def _installed(guest):
    isertctl.install(guest)


def listed(guest, subject):
    return json.loads(guest.run(f"isertctl list {subject} --json"))[subject]


def finding(guest, code):
    guest.wait_until(f"isertctl check | grep -qF '[{code}]'")
    found = json.loads(guest.attempt("isertctl check --json").stdout)["findings"]
    (problem,) = [finding["problem"] for finding in found if finding["code"] == code]
    return problem


def test_time_is_charged_to_the_lun_and_the_stage_that_took_it(guest, wire, gate, backstores):
    quick = wire.target.add_lun(backstores.ramdisk(mib=1))
    session = wire.ready()
    with gate.shut() as reached:
        read = session.start(session.block_read(0, 4 * KIB))
        reached(1)
        # This one waits in the target for the read.
        write = session.block_write(0, fresh(4 * KIB))
        write.flags = write.flags & ~7 | pdu.ORDERED
        session.start(write)
        session.write(0, fresh(4 * KIB), quick)
        wire.idle(2)
        (slow, _) = listed(guest, "luns")
        assert (slow["commands_active"], slow["oldest_us"] > 2e6) == (2, True)
    session.finish(read)
    session.finish(write)

    def seconds(lun, name):
        return int(guest.run(f"cat /sys/kernel/isert/luns/{lun + 1}/{name}").split()[0]) / 1e9

    assert seconds(0, "read_backend") > 2 > seconds(0, "read_waiting")
    assert seconds(0, "write_waiting") > 2 > seconds(0, "write_backend")
    assert seconds(0, "write_total") > 2 > seconds(quick, "write_total") > 0
    slow, other = listed(guest, "luns")
    assert (slow["backstore"], other["backstore"]) == ("iblock/disk2", "rd_mcp/disk3")
    assert (slow["read_bytes"], slow["write_bytes"]) == (4 * KIB, 4 * KIB)
    assert slow["p99_us"] > 2e6 > other["p99_us"]


def test_an_initiator_that_is_slow_to_receive_shows_as_the_fabric(guest, wire, disk):
    session = wire.login(replace(LINUX, receives=0, rnr_retry=7))
    read = session.start(session.block_read(0, 4 * KIB))
    wire.idle(2)
    session.post_receives(1)
    session.finish(read)
    wire.assert_at_rest()
    (lun,) = listed(guest, "luns")
    assert lun["fabric_us"] > 1.5e6 > lun["backend_us"] + lun["waiting_us"]


def test_failures_aborts_and_resets_are_counted(guest, wire, gate):
    session = wire.login()
    for _ in range(5):
        assert session.run(session.block_read(states.PAST_THE_END, 4 * KIB)).sense
    session.ask(pdu.tmf(Tmf.LUN_RESET))
    session.clear_unit_attentions()
    with gate.shut() as arrived:
        aborted = states.read_at_backend(session).task
        arrived(1)
        abort = states.start_abort(session, aborted, session, Tmf.ABORT_TASK)
    session.reply(abort)
    (lun,) = listed(guest, "luns")
    counts = "read_failures", "write_failures", "other_failures", "resets", "aborts"
    assert [lun[name] for name in counts] == [5, 0, 0, 1, 1]


def test_a_stall_is_logged_once_and_check_names_who_waits(guest, wire, gate):
    guest.run(f"echo 1 >{PARAMETERS}/stall_seconds")
    first, second = wire.login(), wire.login(name=OTHER_NAME)
    where = f"iblock/disk2: LUN 0 of {wire.target.iqn}"
    with gate.shut() as reached:
        first.start(first.block_write(0, fresh(4 * KIB)))
        read = second.start(second.block_read(64, 4 * KIB))
        reached(2)
        # The stall outlasts its session.
        first.connection.destroy()
        guest.wait_until("busybox dmesg | grep -q stalled:")
        problem = finding(guest, "lun-stalled")
        assert problem.startswith(f"iblock/disk2, LUN 0 of {wire.target.iqn}, has kept")
        assert problem.endswith(f"waiting: {NAME}, {OTHER_NAME}")
        assert "nothing was changed" in guest.attempt("isertctl reload").stderr
        wire.idle(2)
    second.finish(read)
    guest.wait_until("busybox dmesg | grep -q recovered")
    stalled, recovered = [line for line in logged(guest) if line.startswith(where)]
    assert "stalled: the backend has had a command" in stalled
    assert "recovered after" in recovered
    guest.run("isertctl check")


def test_memory_at_its_limit_is_found(guest, wire, gate):
    session = wire.login()
    guest.run(f"echo 4 >{PARAMETERS}/max_memory_mib")
    with gate.shut():
        reads = [session.start(session.block_read(0, 512 * KIB)) for _ in range(8)]
        assert "limit of 4.0M" in finding(guest, "memory-limit")
        assert listed(guest, "memory")[0]["waiting"] > 0
    for read in reads:
        session.finish(read)


def test_history_and_counters_say_how_each_connection_ended(guest, wire, disk):
    leaving = wire.login()
    leaving.write(0, fresh(4 * KIB))
    leaving.logout()
    wire.login(discovery=True).logout()
    flapping = wire.login()
    for _ in range(2):
        flapping = wire.successor(flapping).login()
    flapping.ping()
    flapping.connection.destroy()
    wire.require_chap()
    refusal(wire.connect(), (CHAP[0], "not-the-secret"))
    wire.wait_for_connections(0)
    guest.wait_until("[ $(ls /sys/kernel/isert/history | wc -l) = 5 ]")

    history = listed(guest, "history")
    causes = ["logout", "replaced", "replaced", "peer", "authentication"]
    assert [record["cause"] for record in history] == causes
    assert [record["state"] for record in history] == ["ended"] * 4 + ["refused"]
    assert {record["initiator_name"] for record in history} == {NAME}
    assert (history[0]["commands"], history[0]["write_bytes"]) == (1, 4 * KIB)
    assert history[0]["peer_address"].endswith(f":{leaving.connection.local_port}")
    assert 0 <= int(guest.run("date +%s")) - history[0]["end_time"] < 60
    (portal,) = listed(guest, "portals")
    assert (portal["logins"], portal["disconnects"], portal["refusals"]) == (4, 4, 1)
    assert guest.run("cat /sys/kernel/isert/portals/*/disconnects_replaced") == "2"
    assert "3 times" in finding(guest, "flapping")


def test_refusals_do_not_push_sessions_out_of_the_history(guest, wire):
    wire.login().logout()
    for _ in range(6):
        for session in [wire.connect() for _ in range(45)]:
            session.connection.wait_established()
            session.connection.destroy()
    wire.wait_for_connections(0)
    states_seen = guest.run("cat /sys/kernel/isert/history/*/state").split()
    assert (states_seen.count("ended"), states_seen.count("refused")) == (1, 256)


def test_disconnect_asks_first_and_then_closes(guest, wire, disk):
    willing, deaf, other = wire.login(), wire.login(), wire.login(name=OTHER_NAME)
    for session in willing, deaf, other:
        session.ping()
    job = guest.spawn(f"isertctl disconnect --initiator ' {NAME.upper()}' --timeout 4")
    for session in willing, deaf:
        session.connection.wait(lambda s=session: s.unclaimed, "an Asynchronous Message")
        request = session.unclaimed.pop()
        assert (request.opcode, request.header[36], request.header[42:44]) == (Op.ASYNC, 1, b"\0\4")
    wire.assert_serves(willing)
    willing.logout()
    deaf.connection.wait_closed()
    assert job.wait().stdout.splitlines() == [
        f"1 {NAME}: logged out at the administrator's request",
        f"2 {NAME}: disconnected by the administrator: no logout within 4 s",
    ]
    wire.assert_serves(other)

    assert guest.attempt("isertctl disconnect --portal 198.18.9.9").status == 1
    guest.run(f"isertctl disconnect --now --portal {wire.address[0]}")
    other.connection.wait_closed()
    assert not other.unclaimed


def test_open_iscsi_logs_out_when_asked_and_loses_no_io(guest, target, disk, initiator):
    traffic = Traffic(guest, initiator.login(target, PATIENT).disk)
    output = guest.run(guide.example("disconnect", ID=f"$(ls {CONNECTIONS})"))
    assert "logged out at the administrator's request" in output
    traffic.flows()
    traffic.stop()


@pytest.fixture
def installed(guest):
    """Puts the installed module back, after a test that changes it."""
    guest.run(f"cp {UPDATES}/ib_isert.ko /run/ib_isert.ko; mkdir -p /etc/modprobe.d")
    yield f"{UPDATES}/ib_isert.ko"
    guest.run(f"mv /run/ib_isert.ko {UPDATES}; depmod; rm -f /etc/modprobe.d/lab.conf")


def test_reload_under_io_with_iser_enabled_twice(guest, target, disk, initiator, report):
    guest.run(f"echo 1 | tee {target.tpg}/np/*/iser")
    second = Target(target.fabric, f"{target.iqn}-2").up()
    nodes = [initiator.node(target, PATIENT, transport=name) for name in ("iser", "tcp")]
    iser, tcp = initiator.login_all(nodes)
    traffic = Traffic(guest, iser.disk)

    output = guest.run("isertctl reload")
    assert output.startswith("Reloaded: isert-ng")
    assert "with all connections back" in output
    traffic.flows()
    traffic.stop()
    assert guest.run(f"ls {CONNECTIONS}; cat {second.tpg}/np/*/iser").split() == ["1", "1"]
    assert f"connection{tcp.number}:0: detected" not in guest.dmesg()
    report(" ".join(output.splitlines()[1:]))


def test_reload_to_the_stock_module(guest, target, disk, initiator, installed):
    traffic = Traffic(guest, initiator.login(target, PATIENT).disk)
    guest.run(f"rm {installed}; depmod")
    assert finding(guest, "module-differs").endswith("but the stock module is installed")
    guest.run("isertctl reload")
    assert health.loaded_module(guest) == "stock"
    traffic.flows()
    traffic.stop()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("s/vermagic=6/vermagic=5/; s/modversions/modverzions/", "cannot load"),
        ("s/rdma_accept\\x00/rdma_reject\\x00/g", "built for another rdma_cm"),
    ],
    ids=["kernel", "symbols"],
)
def test_reload_changes_nothing_for_a_module_that_cannot_load(
    guest, wire, disk, installed, change, words
):
    session = wire.login()
    guest.run(f"LC_ALL=C sed -i '{change}' {installed}")
    result = guest.attempt("isertctl reload")
    assert (result.status, words in result.stderr) == (2, True), result
    wire.assert_serves(session)


def test_reload_restores_service_if_loading_fails(guest, wire, disk, installed):
    guest.run("echo options ib_isert max_send_wr=x >/etc/modprobe.d/lab.conf")
    result = guest.attempt("isertctl reload")
    assert (result.status, result.stdout.split(":")[0]) == (2, "Failed")
    wire.assert_serves(wire.login())


def test_reload_restores_service_if_it_is_interrupted(guest, wire, gate):
    session = wire.login()
    with gate.shut() as reached:
        session.start(session.block_write(0, fresh(4 * KIB)))
        reached(1)
        job = guest.spawn("exec isertctl reload")
        guest.wait_until(f"grep -qx closed {CONNECTIONS}/*/state")
        job.kill(signal.SIGINT)
        guest.wait_until("[ -e /sys/kernel/isert/portals/* ]")
        job.kill(signal.SIGINT)
        result = job.wait(check=False)
    assert (result.status, "interrupted" in result.stderr) == (2, True)
    wire.assert_serves(wire.login())
