"""Starts a program under the drop-in for cuBLAS."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

LIBRARIES = Path(__file__).parent / "lib"
DROP_IN = "libtilegemm_cublas.so"
AUDIT = "libtilegemm_audit.so"


def inherited_environment() -> dict[bytes, bytes]:
    """As this process was given it. Python adds to os.environ, such as a locale of its own choice."""
    entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    return {name: value for name, equals, value in (entry.partition(b"=") for entry in entries) if name and equals}


def add_libraries(environment: dict[bytes, bytes]) -> None:
    folder = os.fsencode(LIBRARIES)
    if any(mark in folder for mark in b":;$"):
        sys.exit(f"tilegemm: the loader cannot be given a path with ':', ';' or '$', so move {LIBRARIES}")
    drop_in = folder + b"/" + DROP_IN.encode()
    additions = {b"LD_PRELOAD": drop_in, b"LD_AUDIT": folder + b"/" + AUDIT.encode()}
    # A space separates the entries of LD_PRELOAD, but not those of the library path.
    if b" " in folder:
        additions |= {b"LD_PRELOAD": DROP_IN.encode(), b"LD_LIBRARY_PATH": folder}
    for name, entry in additions.items():
        entries = environment[name].split(b":") if environment.get(name) else []
        environment[name] = b":".join(entries if entry in entries else [*entries, entry])


def become(program: list[str], *, emulate: bool, batch_invariant: bool, report: bool, check: bool) -> NoReturn:
    """The program takes this process's place, and so gets its signals and gives its exit status."""
    environment = inherited_environment()
    add_libraries(environment)
    for wanted, name, value in [
        (emulate, b"TILEGEMM_MATH", b"emulated"),
        (batch_invariant, b"TILEGEMM_BATCH_INVARIANT", b"1"),
        (report, b"TILEGEMM_REPORT", b"1"),
        (check, b"TILEGEMM_CHECK", b"1"),
    ]:
        if wanted:
            environment[name] = value
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(program[0], program, environment)
    except (OSError, ValueError) as error:
        print(f"tilegemm: cannot run {program[0]!r}: {error}", file=sys.stderr)
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)
