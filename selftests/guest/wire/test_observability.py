# SPDX-License-Identifier: GPL-2.0
"""What sysfs, LIO's counters, the tracepoints and the log say about known traffic."""

import itertools
import re

import pytest

import guide
from initiator import pdu, scsi
from initiator.pdu import Op, Tmf
from tools.lab import Target, host
from workloads import KIB, MIB, connection_values, round_trip

from . import states
from .harness import CHAP, CONNECTIONS, NAME, OTHER_NAME, case, fresh, logged, refusal

PORTALS = "/sys/kernel/isert/portals"
TRACING = "/sys/kernel/tracing"

rxe_only = pytest.mark.fabrics("rxe")


def files(guest, directory):
    lines = guest.run(f"cd {directory}; grep '' *").splitlines()
    return dict(line.split(":", 1) for line in lines)


def assert_shows(guest, directory, **expected):
    found = files(guest, directory)
    assert {name: found[name] for name in expected} == {k: str(v) for k, v in expected.items()}


def wait_for_no_connection(guest):
    guest.wait_until(f'[ -z "$(ls {CONNECTIONS})" ]')


@rxe_only
def test_the_abi_document_and_the_guide_match_the_module(guest, wire, disk):
    wire.login().logout()
    wire.assert_serves(wire.login())
    abi = (host.CHECKOUT / "Documentation/ABI/sysfs-kernel-isert").read_text()
    causes = re.findall(r"^\t\t  (\w+)  ", abi, re.MULTILINE)
    kinds, stages = ["read", "write", "other"], ["total", "waiting", "backend", "fabric"]
    documented = {
        (
            directory,
            name.replace("<cause>", cause).replace("<kind>", kind).replace("<stage>", stage),
        )
        for directory, name in re.findall(r"What:\s+/sys/kernel/isert/(\w+)(?:/<\w+>)?/(\S+)", abi)
        for cause, kind, stage in itertools.product(causes, kinds, stages)
    }
    lines = guest.run("cd /sys/kernel/isert; grep -rc '' *").splitlines()
    assert {re.fullmatch(r"(\w+)(?:/.*)?/(\w+):1", line).groups() for line in lines} == documented
    assert guest.run("find /sys/kernel/isert -type f ! -perm 444 -printf %f") == "disconnect"

    parameters = files(guest, "/sys/module/ib_isert/parameters")
    terms = {f"{name} (default {value})" for name, value in parameters.items()}
    assert terms == set(guide.terms("Module parameters").values())


def test_a_connection_shows_its_ends_and_what_it_negotiated(guest, fabric, target, wire, disk):
    target.set_params(InitialR2T="No", FirstBurstLength=32768)
    wire.add_acl(depth=20)
    session = wire.connect(TargetRecvDataSegmentLength=16384, InitiatorRecvDataSegmentLength=4096)
    session.connection.wait_established()
    guest.wait_until(f"grep -qx connected {CONNECTIONS}/*/state")
    assert_shows(guest, f"{CONNECTIONS}/*", initiator_name="", session_type="", window=0)
    assert_shows(guest, f"{PORTALS}/*", state="listening", reason="", pending_logins=1)

    session.login().ping()
    assert_shows(guest, f"{PORTALS}/*", address="0.0.0.0:3260", pending_logins=0)
    assert_shows(
        guest,
        f"{CONNECTIONS}/*",
        state="full-feature",
        portal="0.0.0.0:3260",
        local_address=target.portal,
        peer_address=f"{fabric.address}:{session.connection.local_port}",
        device=fabric.device,
        port=1,
        initiator_name=NAME,
        target_name=target.iqn,
        session_type="normal",
        remote_invalidation=0,
        queue_depth=20,
        window=20,
        recv_segment_length=16384,
        send_segment_length=4096,
        first_burst_length=32768,
        immediate_data=1,
        initial_r2t=0,
        protection=0,
        recv_buffers=20 * 3 + 8,
    )


@rxe_only
def test_counters_count_exactly(guest, target, wire, disk):
    target.set_params(InitialR2T="No")
    acl = wire.add_acl()
    session = wire.login()
    # Immediate data, then Data-Out too, then an RDMA Read too.
    sizes = [512, 32 * KIB, MIB]
    for size in sizes:
        data = fresh(size)
        session.write(0, data)
        assert session.reads_back(0, data)
    session.finish(session.start(session.block_read(0, 4 * KIB)))
    # None of these moves data.
    session.run(session.command(scsi.TEST_UNIT_READY))
    assert session.run(session.block_read(states.PAST_THE_END, 4 * KIB)).sense
    session.ping(b"ping")

    read, written = sum(sizes) + 4 * KIB, sum(sizes)
    assert_shows(
        guest, f"{CONNECTIONS}/*", commands=9, read_bytes=read, write_bytes=written, errors=0
    )
    statistics = f"{acl}/fabric_statistics/iscsi_sess_stats"
    assert_shows(guest, statistics, txdata_octs=read, rxdata_octs=written)


@rxe_only
def test_queue_use_rises_and_falls_and_the_peak_stays(guest, wire, gate):
    session = wire.login()
    with gate.shut() as arrived:
        writes = [session.start(session.block_write(8 * n, fresh(4 * KIB))) for n in range(12)]
        arrived(12)
        # The backend has been lent the buffers that hold the data.
        assert_shows(guest, f"{CONNECTIONS}/*", commands_active=12, recv_buffers_used=12)
    for write in writes:
        session.finish(write)
    wire.assert_at_rest()
    assert_shows(guest, f"{CONNECTIONS}/*", commands_peak=12, recv_buffers_peak=12)
    assert 1 <= connection_values(guest, "send_queue_peak")[0] <= 12


@rxe_only
def test_the_guides_table_of_memory(guest, target, wire):
    acl = wire.add_acl()
    for depth, segment, initial_r2t, buffers, memory in guide.table("Tuning"):
        guest.run(f"echo {depth} >{acl}/cmdsn_depth")
        segment_length = int(segment.removesuffix(" KiB")) * KIB
        target.set_params(InitialR2T=initial_r2t, FirstBurstLength=max(segment_length, 64 * KIB))
        session = wire.login(TargetRecvDataSegmentLength=segment_length)
        count, length, total = connection_values(
            guest, "recv_buffers", "recv_segment_length", "memory_bytes"
        )
        assert (buffers, memory) == (str(count), f"{count * length / MIB:.1f} MiB")
        assert count * length < total < count * (length + 4 * KIB)
        session.logout()
        wait_for_no_connection(guest)


@rxe_only
def test_the_guides_bound_on_memory_under_load(guest, wire, gate):
    depth, size, rounded, cache = 40, 520 * KIB, MIB, 32 * MIB
    wire.add_acl(depth=depth)
    session = wire.login()
    sink = session.buffer(size)
    with gate.shut() as arrived:
        cdb = scsi.read(0, size // scsi.BLOCK)
        reads = [session.start(session.reading(cdb, sink)) for _ in range(depth)]
        arrived(depth)
        (loaded,) = connection_values(guest, "memory_bytes")
    for read in reads:
        session.finish(read)
    wire.assert_at_rest()

    at_login = (depth + 8) * (8 * KIB + 4 * KIB)
    assert depth * size < loaded <= at_login + depth * rounded
    assert connection_values(guest, "memory_bytes")[0] <= at_login + cache


@rxe_only
def test_connections_spread_over_the_completion_vectors(guest, wire):
    sessions = [wire.login() for _ in range(2 * guest.options.cpus)]
    vectors = sorted(wire.attribute(session, "completion_vector") for session in sessions)
    assert vectors == sorted(2 * list(range(guest.options.cpus)))


@pytest.fixture
def trace(guest):
    """A function that returns the events since its last call, as (name, fields)."""
    guest.run(f"mount -t tracefs trace {TRACING}; : >{TRACING}/trace")
    guest.run(guide.example("trace"))

    def events():
        text = guest.run(f"cat {TRACING}/trace; : >{TRACING}/trace")
        found = re.findall(r": isert_(\w+): (.*)", text)
        return [(name, dict(field.split("=") for field in rest.split())) for name, rest in found]

    yield events
    guest.run(f"echo 0 >{TRACING}/events/isert/enable; umount {TRACING}")


@rxe_only
def test_tracepoints_follow_commands_and_the_connection(guest, wire, gate, trace):
    listed = {row[0] for row in guide.table("Tracepoints")}
    assert listed == set(guest.run(f"cd {TRACING}/events/isert; echo isert_*").split())

    session = wire.login()
    number = guest.run(f"ls {CONNECTIONS}")
    write = session.block_write(0, fresh(64 * KIB))
    read = session.block_read(0, 4 * KIB)
    for command in write, read:
        session.finish(session.start(command))
    with gate.shut() as arrived:
        aborted = states.read_at_backend(session).task
        arrived(1)
        abort = states.start_abort(session, aborted, session, Tmf.ABORT_TASK)
    session.reply(abort)
    session.logout()
    wait_for_no_connection(guest)

    events = trace()
    assert {fields["conn"] for _, fields in events} == {number}
    reached = [fields["state"] for name, fields in events if name == "conn_state"]
    assert reached == ["connected", "login", "full-feature", "closing", "closed"]

    def story(command):
        # The tag is printed as the CPU reads the bytes from the wire.
        tag = int.from_bytes(command.itt.to_bytes(4), "little")
        return [
            (name, int(fields.get("opcode") or fields["len"], 0))
            for name, fields in events
            if int(fields.get("itt", "-1"), 0) == tag
        ]

    received, end = ("pdu_receive", Op.COMMAND), [("pdu_send", Op.SCSI_RESPONSE), ("task_free", 0)]
    fetched = [("task_fetch", 56 * KIB), ("task_execute", 64 * KIB)]
    assert story(write) == [received, *fetched, ("task_respond", 0), *end]
    assert story(read) == [received, ("task_execute", 4 * KIB), ("task_respond", 4 * KIB), *end]
    executed = [fields for name, fields in events if name == "task_execute"]
    assert [(f["lun"], int(f["scsi_opcode"], 0)) for f in executed[:2]] == [
        ("0", command.bytes_32_47[0]) for command in (write, read)
    ]
    assert story(aborted)[2:] == [("task_abort", 0), ("task_free", 0)]


def test_ordinary_work_logs_nothing(guest, target, disk, initiator):
    assert initiator.discover(target.portal)
    session = initiator.login(target)
    round_trip(session)
    guest.run(f"sg_reset --device --no-escalate {session.sg}")
    session.logout()
    wait_for_no_connection(guest)
    guest.run("lab-clear")
    assert logged(guest) == []


@rxe_only
def test_each_refusal_and_disconnect_logs_one_line(guest, fabric, target, wire, disk):
    def unknown_target():
        session = wire.connect()
        session.identity["TargetName"] += "x"
        return session, refusal(session)

    def without_iser():
        session = wire.connect(RDMAExtensions="No")
        return session, refusal(session)

    def second_connection():
        session = wire.connect()
        session.tsih = 1
        return session, refusal(session)

    def vanishing():
        session = wire.login()
        session.ping()
        return session, session.connection.destroy()

    def disabled():
        session = wire.login()
        session.ping()
        target.set_enabled(False)
        return session, target.set_enabled(True)

    def stranger():
        target.set_attribs(generate_node_acls=0)
        session = wire.connect(name=OTHER_NAME)
        return session, refusal(session)

    def wrong_secret():
        session = wire.connect(name=NAME + "2")
        target.add_acl(NAME + "2", userid=CHAP[0], password=CHAP[1])
        target.set_attribs(authentication=1)
        return session, refusal(session, (CHAP[0], "not-the-secret"))

    causes = {
        unknown_target: "login refused: no enabled target of that name has iSER on this portal",
        without_iser: "login refused: a normal session needs RDMAExtensions=Yes",
        second_connection: "login refused: an iSER connection cannot join an existing session",
        vanishing: "closed: (the peer disconnected|the connection was lost)",
        disabled: "closed: ended by the administrator or by a new login",
        stranger: "login refused: authorization failure: no ACL admits this initiator",
        wrong_secret: "login refused: authentication failed",
    }
    for before, (act, cause) in enumerate(causes.items()):
        with case(act):
            session, _ = act()
            wait_for_no_connection(guest)
            (line,) = logged(guest)[before:]
            peer = f"{fabric.address}:{session.connection.local_port}"
            name = session.identity["InitiatorName"]
            assert re.fullmatch(f"0.0.0.0:3260: peer {peer} {name}: {cause}", line)


@rxe_only
def test_a_fault_that_is_survived_is_counted_and_a_flood_is_not_logged(guest, wire):
    session = wire.login()
    for _ in range(100):
        session.send(pdu.logout(reason=9))
        session.ping()
    assert connection_values(guest, "errors") == [100]
    assert 20 <= len(logged(guest)) < 100


@rxe_only
def test_a_waiting_portal_says_why_once_and_then_that_it_listens(guest, fabric):
    fabric.delete_device()
    target = Target(fabric).up(fabric.address)
    reason = "no RDMA device has this address"
    assert_shows(guest, f"{PORTALS}/*", address=target.portal, state="waiting", reason=reason)

    fabric.add_device()
    guest.wait_until(f"grep -qx listening {PORTALS}/*/state")
    lines = [re.sub(r" \(.*", "", line) for line in logged(guest)]
    assert lines == [f"{target.portal}: cannot listen: {reason}", f"{target.portal}: listening"]
