"""These need nvcc, and no GPU."""

import os
import re
import subprocess
import sys
from importlib.metadata import version

import pytest
import torch

import tilegemm_torch as tg
from tilegemm_torch.compiler import PACKAGE

# The same call as matmul makes for two matrices of doubles.
PROGRAM = """
from tilegemm_torch.compiler import kernel_set
call = "gemm<tg::Math::native>(rows<double>(t0), rows<double>(t1), rows<double>(t2))"
assert callable(kernel_set("matmul", call, 3, (9, 0), ""))
"""


def test_processes_share_one_compilation(tmp_path):
    environment = os.environ | {"TILEGEMM_CACHE": str(tmp_path)}

    def start():
        return subprocess.Popen([sys.executable, "-c", PROGRAM], env=environment, stderr=subprocess.PIPE, text=True)

    first = [start(), start()]
    said = [process.communicate()[1] for process in first]
    assert [process.returncode for process in first] == [0, 0], said
    assert any("compiling matmul kernels" in words for words in said)
    (log,) = tmp_path.glob("*/.ninja_log")
    assert log.read_text().count("cuda_0.o") == 1
    later = start()
    assert "compiling" not in later.communicate()[1]
    assert later.returncode == 0


def test_version_is_the_headers():
    header = (PACKAGE / "include/tilegemm/core/version.hpp").read_text()
    assert version("tilegemm-torch") == ".".join(re.findall(r"VERSION_(?:MAJOR|MINOR|PATCH) (\d+)\n", header))


def test_shapes_and_gradients_trace_without_a_gpu():
    a = torch.empty(2, 1, 5, 3, device="meta", requires_grad=True)
    b = torch.empty(4, 3, 7, device="meta", requires_grad=True)
    out = tg.matmul(a, b, a_mask="lower")
    assert out.shape == (2, 4, 5, 7)
    out.sum().backward()
    assert (a.grad.shape, b.grad.shape) == (a.shape, b.shape)


def test_refusals_need_no_kernels():
    x = torch.ones(4, 4)
    with pytest.raises(ValueError, match="must be on a GPU"):
        tg.matmul(x, x)
    with pytest.raises(ValueError, match="inner sizes differ"):
        tg.matmul(x, x[:3])
    with pytest.raises(TypeError, match="one type"):
        tg.matmul(x, x.double())
    with pytest.raises(ValueError, match="no math 'tf32'"):
        tg.matmul(x.double(), x.double(), math="tf32")
    with pytest.raises(ValueError, match="a mask is"):
        tg.matmul(x, x, a_mask="left")
    with pytest.raises(ValueError, match="the bias is"):
        tg.linear(x, x, x[0, :3])


@pytest.mark.parametrize(
    "operator",
    [
        tg.matmul,
        tg.linear,
        lambda x, w: tg.linear(w, w, x[0], "gelu"),
        lambda x, w: tg.swiglu(x, w, w),
        lambda x, w: tg.matmul(w, w, epilogue=tg.Epilogue("x + shift[0]", {"shift": x})),
        lambda x, w: tg.solve_triangular(w, x, upper=True),
    ],
)
def test_forward_mode_is_refused_and_not_zero(operator):
    x, w = torch.empty(2, 4, 4, device="meta")
    with pytest.raises(RuntimeError, match="tilegemm: the operators have no forward-mode"):
        torch.func.jvp(lambda x: operator(x, w), (x,), (x,))
    # The operator is fine where it is a constant.
    assert torch.func.jvp(lambda y: y * operator(x, w), (x,), (x,))[1].shape == (4, 4)


def test_a_converted_model_still_runs_on_the_cpu():
    model = torch.nn.Sequential(torch.nn.Linear(3, 2))
    x = torch.randn(5, 3)
    expected = model(x)
    assert torch.equal(tg.convert(model)(x), expected)
    assert list(model.state_dict()) == ["0.weight", "0.bias"]
