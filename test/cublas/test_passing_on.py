"""With no GPU, what the drop-in passes on must reach a stand-in for cuBLAS unchanged. The wheel must be installed."""

import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import stand_in

from tilegemm.launch import DROP_IN, LIBRARIES

DECLARED = stand_in.routines(Path(shutil.which("nvcc")).resolve().parents[1] / "include" / "cublas_api.h")
PRODUCTS = [name for name in DECLARED if re.fullmatch(stand_in.SERVED, name)]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return stand_in.build_library(tmp_path_factory.mktemp("cublas"), 13, DECLARED)


def run(client, *options, **variables):
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""} | variables
    command = ["tilegemm", "run", *options, "--", client]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def printed(calls):
    return [" ".join([name, *map(str, arguments)]) for name, arguments in calls]


def reasons(report):
    rows = re.findall(r"^(cublas\w+) +(\d+) +([\d.]+)  (.*)$", report, flags=re.M)
    return {(name, reason): (int(calls), float(work)) for name, calls, work, reason in rows}


def valid_arguments(name, size):
    real_type, compute = (4 if name.startswith("cublasC") else 0), 68
    values = {"m": size, "n": size, "k": size, "batchCount": 1, "computeType": compute, "algo": -1}
    values |= dict.fromkeys(["lda", "ldb", "ldc"], size) | dict.fromkeys(["Atype", "Btype", "Ctype"], real_type)
    return [values.get(word, (i + 1) << 36 if wide else 0) for i, (word, wide) in enumerate(DECLARED[name])]


def test_the_drop_in_exports_the_level_3_routines_and_nothing_else():
    symbols = subprocess.run(["nm", "-D", "--defined-only", LIBRARIES / DROP_IN], capture_output=True, text=True)
    exported = set(re.findall(r" T (\S+)", symbols.stdout))
    assert len(PRODUCTS) > 100
    assert exported == {f"{name}@libcublas.so.13" for name in DECLARED} | {"cublasLtMatmul@libcublasLt.so.13"}


@pytest.mark.parametrize("by_dlsym", [False, True])
def test_any_arguments_arrive_unchanged(library, tmp_path, by_dlsym):
    draw = random.Random(1).randrange
    calls = [(name, valid_arguments(name, 4096)) for name in PRODUCTS]
    for _ in range(3):
        for name, parameters in DECLARED.items():
            calls.append((name, [draw(-(2**62), 2**62) if wide else draw(-5, 2**31) for _, wide in parameters]))
    client = stand_in.build_client(tmp_path / "client", library, DECLARED, calls, by_dlsym=by_dlsym)
    for variables in [{}, {"TILEGEMM_SERVE": "all"}]:
        result = run(client, "--report", "--emulate", **variables)
        assert result.stdout.splitlines() == printed(calls)
        assert sum(count for count, _ in reasons(result.stderr).values()) == 4 * len(PRODUCTS)


@pytest.mark.parametrize(
    ("size", "math", "reason"),
    [
        (4096, 0, "tilegemm has no timings for this GPU"),
        (64, 0, "it would not be faster"),
        (0, 0, "arguments that tilegemm does not take"),
        (4096, 2, "pedantic math, or math that rounds its inputs"),
        (4096, 3, "pedantic math, or math that rounds its inputs"),
    ],
)
def test_the_report_gives_the_reason_and_the_work(library, tmp_path, size, math, reason):
    calls = [("cublasSgemm_v2", valid_arguments("cublasSgemm_v2", size))] * 2
    client = stand_in.build_client(tmp_path / "client", library, DECLARED, calls, math)
    found = reasons(run(client, "--report").stderr)
    assert found == {("cublasSgemm_v2", f"passed on: {reason}"): (2, round(4 * size**3 / 1e9, 3))}
    assert run(client).stderr == ""


def test_a_call_that_is_not_batch_invariant_is_told_once(library, tmp_path):
    calls = [("cublasSgemm_v2", valid_arguments("cublasSgemm_v2", 64))] * 2
    client = stand_in.build_client(tmp_path / "client", library, DECLARED, calls, math=2)
    (warning,) = run(client, "--batch-invariant").stderr.splitlines()
    assert "cublasSgemm_v2 is not batch-invariant" in warning
    assert "pedantic math" in warning


@pytest.mark.parametrize("by_dlsym", [False, True])
def test_a_user_of_another_major_version_is_left_alone(tmp_path, by_dlsym):
    older = stand_in.build_library(tmp_path, 12, DECLARED)
    calls = [("cublasSgemm_v2", valid_arguments("cublasSgemm_v2", 4096))]
    result = run(stand_in.build_client(tmp_path / "client", older, DECLARED, calls, by_dlsym=by_dlsym), "--report")
    assert (result.stdout.splitlines(), result.stderr) == (printed(calls), "")


def test_a_program_without_cublas_does_not_seem_to_have_it(tmp_path):
    source = '#include <dlfcn.h>\nint main() { return dlsym(0, "cublasSgemm_v2") != 0; }'
    stand_in.compile_c(source, tmp_path / "client")
    assert run(tmp_path / "client", "--report").stderr == ""
