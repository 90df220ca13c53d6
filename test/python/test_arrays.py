"""`import tilegemm`, on each library's arrays. NumPy in double is the reference."""

import os

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import tilegemm

pytestmark = pytest.mark.gpu
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
generator = np.random.default_rng(1)


def on_gpu(library, values):
    if library == "torch":
        return torch.tensor(values, device="cuda")
    return pytest.importorskip("jax.numpy" if library == "jax" else library).asarray(values)


def on_host(array):
    return np.asarray(
        array.cpu() if isinstance(array, torch.Tensor) else array.get() if hasattr(array, "get") else array
    )


def random(*shape):
    return generator.standard_normal(shape, np.float32)


def check(found, expected, like):
    assert type(found) is type(like) and tuple(found.shape) == expected.shape
    assert_allclose(on_host(found), expected, rtol=1e-5, atol=1e-5)


every_library = pytest.mark.parametrize("library", ["torch", "cupy", "jax"])
mutable_library = pytest.mark.parametrize("library", ["torch", "cupy"])


@every_library
def test_matmul_has_numpys_shapes(library):
    for left, right in [
        ((33, 17), (17, 65)),
        ((17,), (17,)),
        ((17,), (3, 17, 5)),
        ((2, 3, 4, 17), (17,)),
        ((2, 1, 4, 6), (3, 6, 5)),
        ((1, 4, 6), (2, 3, 6, 5)),
        ((4, 0), (0, 5)),
        ((0, 3), (3, 5)),
    ]:
        a, b = random(*left), random(*right)
        check(tilegemm.matmul(x := on_gpu(library, a), on_gpu(library, b)), np.asarray(a.astype(float) @ b), x)


@every_library
def test_masks_and_epilogues(library):
    a, b, bias = random(40, 40), random(40, 40), random(40)
    poisoned = on_gpu(library, a + np.triu(np.full_like(a, np.nan), 1))
    y, vector = on_gpu(library, b), on_gpu(library, bias)
    check(tilegemm.matmul(poisoned, y, a_mask="lower", out_mask="upper"), np.triu(np.tril(a).astype(float) @ b), y)
    epilogue = tilegemm.Epilogue("x - w[at.row]", {"w": vector})
    found = tilegemm.matmul(y, y, alpha=-0.5, bias=vector, activation="relu", epilogue=epilogue, math="emulated")
    check(found, np.maximum(b.astype(float) @ b / -2 + bias, 0) - bias[:, None], y)


@every_library
@pytest.mark.parametrize("left", [True, False])
def test_solves(library, left):
    a = np.triu(random(9, 9)) + 6 * np.eye(9, dtype=np.float32)
    inverse = np.linalg.inv(a.astype(float))
    for b in (random(9), random(2, 9, 9)):
        y = on_gpu(library, b)
        check(
            tilegemm.solve_triangular(on_gpu(library, a), y, upper=True, left=left),
            inverse @ b if left else b @ inverse,
            y,
        )
        assert (on_host(y) == b).all()


@mutable_library
def test_out_and_strides(library):
    a, b, c = random(20, 12), random(6, 14), random(16, 12)
    x, y, z = (on_gpu(library, values) for values in (a, b, c))
    out = z[1:15, 1:11].T
    assert tilegemm.matmul(x[::2, ::2], y, out=out, beta=2) is out
    c = c.astype(float)
    c[1:15, 1:11] = 2 * c[1:15, 1:11] + (a[::2, ::2].astype(float) @ b).T
    square = x[:6, :6]
    for refused, cause in [(z[:6, :6:1].T[:5], "result is"), (z[:12:2, ::2], "contiguous"), (square, "overlap")]:
        with pytest.raises(ValueError, match=f"tilegemm: .*{cause}"):
            tilegemm.matmul(square, square, out=refused)
    check(z, c, x)
    assert tilegemm.solve_triangular(square, y, upper=False, unitriangular=True, out=y) is y
    assert_allclose((np.tril(a[:6, :6], -1) + np.eye(6)) @ on_host(y), b, atol=1e-4)


def test_conjugates_and_gradients_are_not_lost():
    a = torch.randn(5, 5, dtype=torch.complex64, device="cuda")
    torch.testing.assert_close(tilegemm.matmul(a.mH, a), a.mH @ a)
    with pytest.raises(ValueError, match=r"tilegemm: .*gradient"):
        tilegemm.matmul(a.requires_grad_(), a)


def test_a_jax_array_is_never_written():
    x = on_gpu("jax", random(4, 4))
    with pytest.raises(ValueError, match="tilegemm: JAX's arrays"):
        tilegemm.matmul(x + 1, x + 2, out=x)


@mutable_library
@pytest.mark.parametrize("other", ["torch", "cupy", "jax"])
def test_a_call_follows_the_callers_stream(library, other):
    """So long a sum also needs scratch memory."""
    a = np.sign(random(8, 1 << 16))
    x, y = on_gpu(library, a), on_gpu(other, a.T)
    tilegemm.matmul(x * 2, y)
    torch.cuda.synchronize()
    stream = torch.cuda.Stream()
    own = (
        pytest.importorskip("cupy").cuda.ExternalStream(stream.cuda_stream)
        if library == "cupy"
        else torch.cuda.stream(stream)
    )
    with torch.cuda.stream(stream):
        torch.cuda._sleep(1 << 28)
    with own:
        found = tilegemm.matmul(x * 2, y)
        assert stream.query() == (library != other)
        check(found, 2 * a @ a.T, x)
