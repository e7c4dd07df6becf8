# SPDX-License-Identifier: GPL-2.0
"""The faults. Each strikes while its victim and one other client have commands in flight.

Each returns the clients whose commands or connections it may cost.
"""

import contextlib
from dataclasses import replace

from initiator import pdu, scsi
from initiator.agent import ClosedError
from initiator.pdu import Stag, Tmf, TmfResult
from initiator.session import RefusedError
from tools.lab import strict
from tools.lab.failing_allocations import failing
from wire.harness import OVERDUE

from .client import LUNS


def drop_connection(scene, victim):
    victim.session.connection.destroy()
    return [victim]


def fall_silent_and_log_in_again(scene, victim):
    victim.session.connection.halt()
    victim.forget_unanswered(victim.tasks)
    victim.settle(may_fail=True)
    victim.log_in()
    return [victim]


def log_out(scene, victim):
    victim.session.logout()
    return [victim]


def abort_task(scene, victim):
    task = scene.dice.choice(victim.tasks)
    if victim.session.ask(pdu.tmf(Tmf.ABORT_TASK, task=task.command)).code == TmfResult.COMPLETE:
        victim.forget_unanswered([task])
    return [victim]


def reset_lun(scene, victim):
    lun = scene.dice.choice(victim.tasks).extent.lun
    victim.session.ask(pdu.tmf(Tmf.LUN_RESET, lun=lun))
    victim.forget_unanswered([task for task in victim.tasks if task.extent.lun == lun])
    return scene.clients


def send_garbage(scene, victim):
    victim.session.connection.send(scene.dice.randbytes(scene.dice.randrange(1, 70)))
    victim.session.survives()
    return [victim]


def give_a_wrong_key(scene, victim):
    """A read that meets a unit attention has no data, and so does not use its key."""
    with contextlib.suppress(ClosedError):
        while True:
            command = victim.session.block_read(0, 4096)
            wrong = Stag(command.region.key ^ 0xFF, command.region.address)
            response = victim.session.ask(replace(command, read_stag=wrong))
            assert response.sense[0] == scsi.UNIT_ATTENTION
    return [victim]


def drop_connection_with_the_backend_stalled(scene, victim):
    victim.settle(may_fail=False)
    with scene.gate.shut():
        victim.start(8)
        victim.session.ping()
        return drop_connection(scene, victim)


def reset_lun_with_the_backend_stalled(scene, victim):
    victim.settle(may_fail=False)
    with scene.gate.shut():
        victim.start(8)
        reset = victim.session.send(pdu.tmf(Tmf.LUN_RESET))
        victim.session.ping()
    victim.session.reply(reset)
    victim.forget_unanswered([task for task in victim.tasks if task.extent.lun == 0])
    return scene.clients


def stall_one_lun(scene, victim):
    """The others must serve every client meanwhile."""
    for client in scene.clients:
        client.settle(may_fail=False)
    victim.clear_unit_attentions()
    others = set(range(LUNS)) - {scene.freezer.lun}
    with scene.freezer.frozen():
        victim.write([extent for extent in victim.extents if extent.lun == scene.freezer.lun])
        stalled = victim.tasks
        for client in scene.clients:
            client.start(4, others)
            client.settle(may_fail=False)
    victim.tasks = stalled
    return []


@contextlib.contextmanager
def _holding_old_writes(scene):
    """Yields a function to call once they are on their way."""
    if scene.dice.random() < 0.5:
        with scene.overtaker.holding() as let_others_pass:
            yield scene.overtaker.lun, let_others_pass
    else:
        with scene.freezer.frozen() as asleep:
            yield scene.freezer.lun, lambda: asleep(1)


def fail_over_to_a_second_path(scene, victim):
    """The first has writes on a stalled LUN and on others. All are written anew on the second."""
    for client in scene.clients:
        client.settle(may_fail=False)
    victim.clear_unit_attentions()
    with _holding_old_writes(scene) as (stalled, on_their_way):
        extents = scene.dice.sample([e for e in victim.extents if e.lun == stalled], 3)
        extents += scene.dice.sample([e for e in victim.extents if e.lun != stalled], 4)
        victim.write(extents)
        on_their_way()
        if scene.dice.random() < 0.3:
            victim.session.connection.halt()
            victim.wire.idle(OVERDUE)
        else:
            victim.session.connection.destroy()
            victim.wire.wait_for_ended(1)
        left = victim.fail_over(next(wire for wire in scene.wires if wire is not victim.wire))
        victim.clear_unit_attentions()
        victim.write(extents)
        victim.wire.idle(0.2)
    victim.settle(may_fail=False)
    left.connection.destroy()
    # Whatever the first path still had has landed by then, if it is going to.
    victim.wire.wait_for_ended(0)
    scene.counts["writes repeated on a second path"] += len(extents)
    return []


def disable_portal_group(scene, victim):
    scene.target.set_enabled(False)
    scene.target.set_enabled(True)
    for client in scene.clients:
        if client.connected:
            client.session.connection.wait_closed()
    return scene.clients


def switch_iser_off_and_on(scene, victim):
    scene.guest.run("""
        for value in 0 1; do
            for portal in /sys/kernel/config/target/iscsi/*/tpgt_1/np/*; do
                echo $value >$portal/iser
            done
        done
    """)
    return []


def delete_device(scene, victim):
    """The deletion also waits for the processes that have the device open, which is both."""
    fabric = victim.wire.target.fabric
    deleting = scene.guest.spawn(f"rdma link delete {fabric.device}")
    victim.wire.idle(0.5)
    for wire in scene.wires:
        wire.agent.job.kill()
    deleting.wait()
    fabric.add_device()
    for wire in scene.wires:
        scene.restart_agent(wire)
    return scene.clients


def run_short_of_memory(scene, victim):
    """Commands of every client wait for it, and the victim leaves some of those."""
    limit = "/sys/module/ib_isert/parameters/max_memory_mib"
    reserved = int(scene.guest.run("cat /sys/kernel/isert/memory/reserved_bytes"))
    scene.guest.run(f"echo {reserved // 2**20 + 1} >{limit}")
    for client in scene.clients:
        if not client.tasks:
            client.start(8)
    victim.wire.idle(0.3)
    victim.session.connection.destroy()
    victim.wire.idle(0.3)
    scene.guest.run(f"echo 0 >{limit}")
    return [victim]


def shrink_caches(scene, victim):
    scene.guest.run("echo 2 >/proc/sys/vm/drop_caches")
    return []


def _log_in_and_work(client):
    client.settle(may_fail=True)
    with contextlib.suppress(ClosedError, RefusedError):
        client.log_in()
        client.start(6)
    client.settle(may_fail=True)


def fail_a_verb(scene, victim):
    verb = scene.dice.choice(list(VERB_CALLS))
    strict.fail(scene.guest, verb, scene.dice.randint(1, VERB_CALLS[verb]))
    on_strict = (c for c in [victim, *scene.clients] if c.wire.target.fabric is scene.rxe)
    _log_in_and_work(next(on_strict, victim))
    scene.counts["injected failures that struck"] += strict.stop_failing(scene.guest)
    return scene.clients


def fail_an_allocation(scene, victim):
    with failing(scene.guest, scene.dice.choice(scene.allocation_sites)) as failures:
        _log_in_and_work(victim)
        scene.counts["injected failures that struck"] += bool(failures())
    return scene.clients


# The calls of each verb that a login and some I/O are sure to make.
VERB_CALLS = {
    "alloc_pd": 1,
    "create_cq": 1,
    "create_qp": 1,
    "modify_qp": 3,
    "dma_map": 60,
    "post_recv": 20,
    "post_send": 6,
}

KEEP_CONNECTIONS = abort_task, reset_lun, reset_lun_with_the_backend_stalled
INJECTED = fail_a_verb, fail_an_allocation
WEIGHTS = {
    drop_connection: 6,
    fall_silent_and_log_in_again: 3,
    log_out: 3,
    abort_task: 6,
    reset_lun: 5,
    send_garbage: 2,
    give_a_wrong_key: 2,
    drop_connection_with_the_backend_stalled: 3,
    reset_lun_with_the_backend_stalled: 2,
    stall_one_lun: 3,
    fail_over_to_a_second_path: 5,
    disable_portal_group: 1,
    switch_iser_off_and_on: 1,
    delete_device: 0.4,
    shrink_caches: 0.5,
    run_short_of_memory: 3,
    fail_a_verb: 2,
    fail_an_allocation: 2,
}
