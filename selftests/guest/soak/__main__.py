# SPDX-License-Identifier: GPL-2.0
"""The command line. The seed fixes the order of the faults, but not their timing."""

import argparse
import random
import sys
import time

from tools.lab import Guest, Options, health, kernels
from wire.harness import fresh
from workloads import KIB

from . import faults
from .scene import Scene

PROGRESS_SECONDS = 30
SLOW_SECONDS = 5
FAULTS_BETWEEN_CHECKS = 20
FAULTS = {fault.__name__: fault for fault in faults.WEIGHTS}


class Progress:
    def __init__(self):
        self.began = self._last = time.monotonic()

    @property
    def seconds(self):
        return time.monotonic() - self.began

    def say(self, message):
        if time.monotonic() - self._last > PROGRESS_SECONDS:
            self._last = time.monotonic()
            print(f"{self.seconds:6.0f} s: {message}", flush=True)


def strike(scene, fault):
    victim, other = scene.dice.sample(scene.clients, 2)
    other.start(3)
    victim.start(6)
    victim.wire.idle(scene.dice.choice([0, 0, 0.01, 0.04, 0.1]))
    exposed = fault(scene, victim)

    for client in scene.clients:
        client.settle(may_fail=client in exposed)
    for client in exposed:
        if not (client.connected and client.session.survives()):
            assert fault not in faults.KEEP_CONNECTIONS, f"{client.name} lost its connection"
            client.log_in()
    for client in scene.clients:
        client.read_back()


def run_faults(scene, minutes, kinds):
    scene.start_open_iscsi()
    for client in scene.clients:
        client.log_in()

    progress, recent = Progress(), []
    # Apart from the other choices, which depend on how races turn out.
    fault_dice = random.Random(scene.dice.getrandbits(64))
    while progress.seconds < minutes * 60:
        (fault,) = fault_dice.choices(kinds, [faults.WEIGHTS[kind] for kind in kinds])
        scene.counts["faults"] += 1
        scene.counts[f"faults: {fault.__name__.replace('_', ' ')}"] += 1
        recent.append(fault)
        try:
            began = progress.seconds
            strike(scene, fault)
            if (seconds := progress.seconds - began) > SLOW_SECONDS:
                print(f"{began:6.0f} s: {fault.__name__} took {seconds:.0f} s", flush=True)
            scene.check_log()
            if len(recent) == FAULTS_BETWEEN_CHECKS:
                scene.check_open_iscsi(may_fail=any(f in faults.INJECTED for f in recent))
                recent.clear()
                for client in scene.clients:
                    client.read_back(everything=True)
        except BaseException as error:
            error.add_note(f"the latest faults: {' '.join(f.__name__ for f in recent)}")
            raise
        progress.say(f"{scene.counts['faults']} faults")

    scene.check_open_iscsi(may_fail=any(f in faults.INJECTED for f in recent))
    scene.stop_open_iscsi()
    for client in scene.clients:
        client.read_back(everything=True)
        client.session.logout()
    scene.counts["seconds of faults"] = round(progress.seconds)


def run_cycles(scene, cycles):
    progress = Progress()
    for cycle in range(cycles):
        session = scene.wires[cycle % 2].login()
        data = fresh(12 * KIB)
        session.clear_unit_attentions(lun=1)
        session.write(0, data, lun=1)
        assert session.reads_back(0, data, lun=1), f"wrong data in cycle {cycle}"
        session.logout()
        scene.check_log()
        scene.counts["login and logout cycles"] += 1
        progress.say(f"{cycle + 1} of {cycles} cycles")
    scene.counts["seconds of cycles"] = round(progress.seconds)


def soak(guest, arguments):
    """Return the problems that teardown and the leak scan find."""
    scene = Scene(guest, random.Random(arguments.seed))
    try:
        run_cycles(scene, arguments.cycles)
        if arguments.minutes:
            run_faults(scene, arguments.minutes, [FAULTS[name] for name in arguments.faults])
    except Exception:
        if guest.alive:
            guest.run("echo w >/proc/sysrq-trigger")
            print(guest.dmesg())
        else:
            print(guest.console())
        raise
    finally:
        for name, count in sorted(scene.counts.items()):
            print(f"{count:14,} {name}")
    problems, _ = health.reset(guest)
    return problems or health.finish(guest)


def main():
    parser = argparse.ArgumentParser(prog="python3 -m soak")
    parser.add_argument("--minutes", type=float, default=30, help="of I/O under faults")
    parser.add_argument("--cycles", type=int, default=2000, help="of login and logout, first")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=FAULTS, help="only these")
    parser.add_argument("--parallel", action="store_true", help="a host thread for each guest CPU")
    arguments = parser.parse_args()

    print(f"seed {arguments.seed}", flush=True)
    with Guest(Options(kernels.DEBUG, strict=True, parallel=arguments.parallel)) as guest:
        problems = soak(guest, arguments)
    print(*problems or ["no kernel report, leak, stuck task or wrong byte"], sep="\n")
    return bool(problems)


sys.exit(main())
