"""Bad input, and the wheel itself. None of this needs a GPU."""

import subprocess
import sys

import pytest
import torch

import tilegemm
import tilegemm_torch as tg

ONES = torch.ones(4, 4)


class Foreign:
    """An array on a GPU, of a library that is not PyTorch."""

    shape, ndim = (4, 4), 2

    def __dlpack__(self, **_):
        raise AssertionError("a refused call exports nothing")

    def __dlpack_device__(self):
        return 2, 0


@pytest.mark.parametrize("name", ["my bias", "", "2x", "x", "at", "w; int y", "w\n", 3])
def test_a_name_never_becomes_code(name):
    with pytest.raises(ValueError, match="tilegemm: an epilogue's tensor cannot be named"):
        tg.Epilogue("x", {name: ONES})
    changed = tg.Epilogue("x", {})
    changed.tensors[str(name) + "?"] = ONES
    with pytest.raises(ValueError, match=r"tilegemm: .*cannot be named"):
        tg.matmul(ONES, ONES, epilogue=changed)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: tg.matmul(ONES, ONES), "GPU"),
        (lambda: tg.matmul(Foreign(), ONES), "not a Foreign"),
        (lambda: tg.linear(ONES, ONES, Foreign()), "not a Foreign"),
        (lambda: tg.matmul(ONES, ONES[:3]), "inner sizes"),
        (lambda: tg.matmul(ONES.expand(2, 4, 4), ONES.expand(3, 4, 4)), "batches differ"),
        (lambda: tg.matmul(ONES, ONES.double()), "one type"),
        (lambda: tg.matmul(ONES.half(), ONES.half(), math="emulated"), "no math"),
        (lambda: tg.linear(ONES, ONES, activation="tanh"), "activation"),
        (lambda: tg.linear(ONES.to("meta"), ONES.to("meta"), ONES[0, :3].to("meta")), "bias"),
        (lambda: tg.convert(torch.nn.Linear(2, 2), math="fast"), "the math is one of"),
        (lambda: tilegemm.matmul(ONES, ONES), "GPU"),
        (lambda: tilegemm.matmul([[1.0]], ONES), "a list is not an array"),
        (lambda: tilegemm.matmul(Foreign(), Foreign(), beta=1), "there is none"),
        (lambda: tilegemm.matmul(Foreign(), Foreign()), "cannot be made"),
        (lambda: tilegemm.solve_triangular(Foreign(), Foreign(), upper=True, math="fast"), "the math is one of"),
    ],
)
def test_a_refusal_names_its_cause(call, cause):
    with pytest.raises((ValueError, TypeError), match=f"^tilegemm: .*{cause}"):
        call()


def test_the_base_package_imports_no_array_library():
    program = "import sys, tilegemm; assert not {'torch', 'numpy', 'cupy', 'jax'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_wheel_leaves_the_choice_of_libstdcxx_to_other_packages():
    program = "import tilegemm; assert 'libstdc++' not in open('/proc/self/maps').read()"
    subprocess.run([sys.executable, "-m", "tilegemm", "run", "--", sys.executable, "-c", program], check=True)
