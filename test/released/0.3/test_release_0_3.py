"""The Python names that release 0.3.0 added, as its manual shows them."""

import subprocess

import pytest
import torch

import tilegemm
import tilegemm_torch as tg

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def on_gpu(rows, dtype=torch.float32):
    return torch.tensor(rows, device="cuda").to(dtype)


def test_the_command_passes_on_a_status():
    assert subprocess.run(["tilegemm", "run", "--emulate", "--", "sh", "-c", "exit 3"], check=False).returncode == 3


def test_a_model_explains_itself():
    model = tg.convert(torch.nn.Sequential(torch.nn.Linear(4, 4)), math="emulated")
    assert tg.explain(model)["0"].startswith("left alone: ")


@needs_gpu
def test_arrays():
    a = on_gpu([[1, -2], [3, 4]])
    assert tilegemm.matmul(a, a, activation="relu", math="batch_invariant").tolist() == [[0, 0], [15, 10]]
    assert tilegemm.matmul(a, a, a_mask="lower", epilogue="x + at.col").tolist() == [[1, -1], [15, 11]]
    assert [x.tolist() for x in tilegemm.matmul_list([a, a[:1]], [a[:, :1], a])] == [[[-5], [15]], [[-5, -10]]]
    assert tilegemm.solve_triangular(a, a, upper=False).tolist() == [[1, -2], [0, 2.5]]


@needs_gpu
def test_operators_for_serving():
    a, rows = on_gpu([[1, -2], [3, 4]]), on_gpu([1, 1], torch.int32)
    assert tg.grouped_matmul(a, a[None], rows[:1], rows=rows).tolist() == [[15, 10], [0, 0]]
    codes, scales = tg.linear_to_fp8(on_gpu([[896, -448]]), torch.eye(2, device="cuda"))
    assert (codes.float().tolist(), scales.tolist()) == ([[448, -224]], [[2]])
    found = tg.four_bit_matmul(codes, scales, on_gpu([[0xE1]], torch.uint8), on_gpu([[0.5]]), kind="s4")
    assert found.tolist() == [[896]]
