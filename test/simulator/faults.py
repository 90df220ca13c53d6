"""Plants faults of the kinds that TMA pipelines really have, and checks that the simulator names each.

`plant INCLUDE COPY` writes a copy of the headers in which a number, given at run time, turns on one fault.
`check PROGRAM` runs faulty_kernels.cpp, built on that copy, with each number.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    file: str
    right: str
    wrong: str  # in which ON is whether the fault is on
    causes: str  # a pattern for what the simulator says; empty if it cannot see the fault


def omitted(name: str, file: str, statement: str, causes: str, before: str = "") -> Fault:
    return Fault(name, file, before + statement, f"{before}if (!ON) {statement}", causes)


KERNEL = "engine/wgmma/kernel.cuh"
LOADER = "tile/tma_loader.cuh"
WRITER = "epilogue/tma_writer.cuh"
EARLY = "read before it is full"
OVERWRITTEN = "overwritten while in use"
TOO_MANY = "gets more than its"

FAULTS = [
    omitted(
        "a consumer does not wait for its stage",
        KERNEL,
        "stages_.wait_until_full();",
        f"{EARLY}|{OVERWRITTEN}|{TOO_MANY}",
    ),
    omitted(
        "a producer does not wait for an empty stage",
        KERNEL,
        "stages.wait_until_empty();",
        f"{OVERWRITTEN}|{TOO_MANY}",
        before="step < end; ++step) {\n      ",
    ),
    Fault(
        "a producer begins with the wrong phase",
        "tile/ring.cuh",
        "phase_ ^ 1U);",
        "phase_ ^ (ON ? 0U : 1U));",
        "deadlock",
    ),
    Fault(
        "the phase does not change at the ring's end",
        "tile/ring.cuh",
        "phase_ ^= 1U;",
        "phase_ ^= ON ? 0U : 1U;",
        f"{OVERWRITTEN}|{TOO_MANY}|{EARLY}",
    ),
    Fault(
        "a stage is released while wgmma reads it",
        KERNEL,
        "arch::wait_for_wgmma_groups<InFlight>();",
        "ON && InFlight == 1 ? arch::wait_for_wgmma_groups<2>() : arch::wait_for_wgmma_groups<InFlight>();",
        OVERWRITTEN,
    ),
    Fault(
        "the epilogue does not wait for the last wgmma",
        KERNEL,
        "release_when_read<0>(previous, to > from);",
        "ON ? release_when_read<1>(previous, to > from) : release_when_read<0>(previous, to > from);",
        f"wgmma is in flight|wgmma on them is in flight|{OVERWRITTEN}",
    ),
    omitted("there is no wgmma.fence", "tile/wgmma_product.cuh", "arch::begin_wgmma_group();", "no wgmma.fence"),
    Fault(
        "a multicast goes to the wrong blocks",
        LOADER,
        "ranks << (sharing.rank",
        "ranks << (ON ? 0 : sharing.rank",
        f"{OVERWRITTEN}|deadlock",
    ),
    Fault(
        "a stage expects too few bytes",
        LOADER,
        "loader.arriving_rows() * RowBytes",
        "loader.arriving_rows() * RowBytes / (ON ? 2 : 1)",
        f"{EARLY}|{TOO_MANY}|deadlock",
    ),
    Fault(
        "a stage waits only for its own block's consumers",
        KERNEL,
        "Tile::consumer_warps * stages.sharers)",
        "Tile::consumer_warps * (ON ? 1 : stages.sharers))",
        f"{OVERWRITTEN}|{TOO_MANY}|deadlock",
    ),
    Fault(
        "a cluster begins before all its barriers exist",
        KERNEL,
        "if (stages.sharers > 1) arch::wait_for_cluster();",
        "if (stages.sharers > 1 && !ON) arch::wait_for_cluster();",
        "before it is initialised",
    ),
    Fault(
        "a block exits before the others have released its stages",
        KERNEL,
        "if (OfA && stages.sharers > 1) {",
        "if (OfA && stages.sharers > 1 && !ON) {",
        "which has exited",
    ),
    omitted("a box is refilled while the TMA stores it", WRITER, "wait_for_staging<buffers - 1>();", OVERWRITTEN),
    omitted(
        "a block exits while the TMA stores from it",
        WRITER,
        "wait_for_staging<0>();",
        "a block that has exited",
        before="send_held(output);\n    ",
    ),
    Fault(
        "a box is stored with no proxy fence",
        WRITER,
        "write_box(buffer, box);\n    publish();",
        "write_box(buffer, box);\n    ON ? Warp::sync() : publish();",
        "no proxy fence",
    ),
    omitted(
        "wgmma reads a stage that other warps still mask",
        "tile/diagonal.cuh",
        "arch::sync_group<Tile::consumers>(consumers_barrier);",
        f"{OVERWRITTEN}|no proxy fence",
    ),
    omitted(
        "a producer loads while its cluster exchanges sums",
        "tile/sum_exchange.cuh",
        "ring_.wait_until_empty();",
        f"{OVERWRITTEN}|{EARLY}",
    ),
    omitted("new barriers have no fence", KERNEL, "arch::publish_barriers();", ""),
    Fault(
        "a stage is released with no proxy fence after it was read",
        WRITER,
        "publish();\n      stages.release",
        "ON ? Warp::sync() : publish();\n      stages.release",
        "",
    ),
    omitted(
        "a producer does not wait for the previous kernel",
        KERNEL,
        "arch::wait_for_previous_kernel();",
        "",
        before="terms_for(work));\n    ",
    ),
]


def plant(include: Path, copy: Path) -> None:
    shutil.copytree(include, copy, dirs_exist_ok=True)
    for number, fault in enumerate(FAULTS, 1):
        file = copy / "tilegemm" / fault.file
        text = file.read_text()
        if text.count(fault.right) != 1:
            sys.exit(f"{fault.file} no longer has one place for this fault: {fault.name}")
        file.write_text(text.replace(fault.right, fault.wrong.replace("ON", f"(::planted == {number})")))


def check(program: str) -> None:
    def first_failure(number: int) -> str:
        return subprocess.run([program, str(number)], capture_output=True, text=True, check=True).stdout.strip()

    if failure := first_failure(0):
        sys.exit(f"with no fault planted: {failure}")
    failures = [first_failure(number) for number in range(1, len(FAULTS) + 1)]
    unexpected = []
    for fault, failure in zip(FAULTS, failures, strict=True):
        print(f"{fault.name}: {failure or 'not seen'}")
        if not (re.search(fault.causes, failure) if fault.causes else failure == ""):
            unexpected.append(fault.name)
    print(f"The simulator caught {sum(map(bool, failures))} of {len(FAULTS)} faults.")
    if unexpected:
        sys.exit("These gave another outcome than expected: " + "; ".join(unexpected))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["plant", include, copy]:
            plant(Path(include), Path(copy))
        case ["check", program]:
            check(program)
        case _:
            sys.exit(__doc__)
