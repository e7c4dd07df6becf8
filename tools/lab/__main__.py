# SPDX-License-Identifier: GPL-2.0
"""The command line: python3 -m tools.lab."""

import argparse
import sys
from pathlib import Path

from . import apt, coverage, demo, health, kernels, modules, rootfs
from .backstores import Backstores
from .fabric import DRIVERS, Fabric
from .guest import Guest, Options
from .host import LabError
from .openiscsi import Initiator
from .target import Target


def _environment(guest: Guest, arguments: argparse.Namespace) -> str:
    """Set up what was asked for, and return shell variables that describe it."""
    fabric = Fabric(guest, arguments.fabric).up()
    variables = f"ADDRESS={fabric.address}"
    if arguments.target or arguments.login:
        target = Target(fabric).up()
        backstores = Backstores(guest)
        target.add_lun(backstores.iblock(backstores.brd(256)))
        variables += f" IQN={target.iqn} TPG={target.tpg}"
        if arguments.login:
            session = Initiator(guest).login(target)
            variables += f" DISK={session.disk} SG={session.sg}"
    return variables


def _run(arguments: argparse.Namespace) -> int:
    script = arguments.script.read_text()
    options = Options(arguments.kernel, arguments.module, command_line=arguments.append)
    with Guest(options) as guest:
        status = 1
        try:
            script = f"export {_environment(guest, arguments)}; exec 2>&1; set +e\n{script}"
            result = guest.attempt(script, arguments.timeout)
            print(result.stdout, end="")
            status = result.status
        except LabError as error:
            print(error)
        problems, log = health.reset(guest)
        problems = problems or health.finish(guest)
    print("--- kernel log", log, *problems, sep="\n")
    return status or bool(problems)


def _build(arguments: argparse.Namespace) -> None:
    print(modules.build_isert(kernels.get(arguments.kernel), *arguments.variables))


def _prepare(arguments: argparse.Namespace) -> None:
    kernel = kernels.get(arguments.kernel)
    rootfs.image(kernel.architecture)
    modules.for_guest(kernel)
    if arguments.module == "ours":
        modules.build_isert(kernel)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m tools.lab")
    parser.add_argument("--kernel", default=kernels.DEFAULT, choices=kernels.KERNELS)
    parser.add_argument("--module", default="ours", choices=["ours", "stock"])
    commands = parser.add_subparsers(required=True)

    run = commands.add_parser("run", help="run a shell script in a guest with a fabric up")
    run.add_argument("script", type=Path, nargs="?", default=Path("/dev/stdin"))
    run.add_argument("--fabric", default="rxe", choices=DRIVERS)
    run.add_argument("--target", action="store_true", help="with a target: $IQN, $TPG")
    run.add_argument("--login", action="store_true", help="and a session too: $DISK, $SG")
    run.add_argument("--append", default="", help="more of the kernel's command line")
    run.add_argument("--timeout", type=float, default=120, metavar="SECONDS")
    run.set_defaults(action=_run)

    show = commands.add_parser("demo", help="move verified data, and show each step")
    show.set_defaults(action=lambda given: demo.run(Options(given.kernel, given.module)))

    prepare = commands.add_parser("prepare", help="fill the cache and build the module")
    prepare.set_defaults(action=_prepare)

    build = commands.add_parser("build", help="build the module and print its path")
    build.add_argument("variables", nargs="*", help="for kbuild, such as W=1")
    build.set_defaults(action=_build)

    headers = commands.add_parser("headers", help="print the kernel's build directory")
    headers.set_defaults(action=lambda given: print(kernels.get(given.kernel).headers))

    source = commands.add_parser("source", help="extract kernel sources and print their place")
    source.add_argument("paths", nargs="*")
    source.set_defaults(action=lambda given: print(kernels.source(given.kernel, *given.paths)))

    lines = commands.add_parser("coverage", help="report the lines that ran on the debug kernel")
    lines.set_defaults(action=lambda _: print(coverage.report()))

    install = commands.add_parser("install", help="install the Debian packages that are missing")
    install.add_argument("packages", nargs="+")
    install.set_defaults(action=lambda given: apt.install(given.packages))
    return parser


def main() -> None:
    arguments = _parser().parse_args()
    try:
        sys.exit(arguments.action(arguments))
    except LabError as error:
        sys.exit(f"lab: {error}")


main()
