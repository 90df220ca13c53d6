"""The `tilegemm` command."""

import argparse

from tilegemm import info, launch


def parser() -> argparse.ArgumentParser:
    whole = argparse.ArgumentParser(prog="tilegemm", allow_abbrev=False)
    commands = whole.add_subparsers(dest="command", required=True)
    run = commands.add_parser(
        "run",
        usage="tilegemm run [--emulate] [--batch-invariant] [--report] [--check] -- PROGRAM [ARGUMENT ...]",
        help="run a program, with tilegemm serving the calls of cuBLAS that it can speed up",
        allow_abbrev=False,
    )
    run.add_argument("--emulate", action="store_true", help="permit emulated float and double, on the tensor cores")
    run.add_argument(
        "--batch-invariant", action="store_true", help="serve every product so that no row's bits depend on the others"
    )
    run.add_argument("--report", action="store_true", help="list what was served and passed on, and why, at exit")
    run.add_argument("--check", action="store_true", help="run served calls on cuBLAS too, and report the difference")
    run.add_argument("program", nargs=argparse.REMAINDER, help="and its arguments")
    commands.add_parser("info", help="show the GPUs, the libraries that were found and the cache")
    return whole


def main() -> None:
    arguments = parser().parse_args()
    if arguments.command == "info":
        print(*info.lines(), sep="\n")
        return
    program = arguments.program[1:] if arguments.program[:1] == ["--"] else arguments.program
    if not program:
        parser().error("run needs a program")
    launch.become(
        program,
        emulate=arguments.emulate,
        batch_invariant=arguments.batch_invariant,
        report=arguments.report,
        check=arguments.check,
    )
