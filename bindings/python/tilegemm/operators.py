"""matmul, matmul_list and solve_triangular."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, TypeVar, cast

from . import _native
from ._native import Link, MaskOption
from .call import call_for, check_out
from .epilogue import Epilogue, link_of
from .libraries import gpu_of, library_of
from .words import ACTIVATIONS, MASKS, MATHS, require

Array = TypeVar("Array")


def batch_of(a: Any, b: Any) -> tuple[int, ...]:
    """Broadcasts the dimensions before the last two."""
    pairs = list(zip_longest(reversed(a.shape[:-2]), reversed(b.shape[:-2]), fillvalue=1))
    are_alike = all(x == y or 1 in (x, y) for x, y in pairs)
    require(are_alike, f"A is {tuple(a.shape)} but B is {tuple(b.shape)}: the batches differ")
    return tuple(y if x == 1 else x for x, y in reversed(pairs))


def check_inner(a: Any, b: Any) -> None:
    if a.shape[-1] != b.shape[max(b.ndim - 2, 0)]:
        raise ValueError(f"tilegemm: A is {tuple(a.shape)} but B is {tuple(b.shape)}: the inner sizes differ")


def matmul(
    a: Array,
    b: Any,
    *,
    out: Array | None = None,
    alpha: complex = 1,
    beta: complex = 0,
    a_mask: str = "",
    b_mask: str = "",
    out_mask: str = "",
    math: str = "native",
    bias: Any = None,
    activation: str = "",
    epilogue: Epilogue | str | None = None,
) -> Array:
    """Returns epilogue(activation(alpha * a @ b + beta * out + bias)), with NumPy's rules for vectors and batches.

    Args:
        a, b: GPU arrays of one floating-point or complex type.
        out: the array to write and return. Without it the result is new, and of a's kind and type.
        alpha, beta: numbers. A beta other than 0 needs `out`.
        a_mask, b_mask: "lower" or "upper" if the other half counts as zeros. It is then not read.
        out_mask: the same, and the result's other half is set to zeros.
        math: "native", "tf32", "emulated" or "batch_invariant".
        bias: a vector with an entry for each column of the result.
        activation: "relu", "gelu", "gelu_tanh" or "silu".
        epilogue: a C++ expression of each entry `x` and its place `at`.
    """
    left: Any = a
    for array in (a, b):
        gpu_of(array)
    require(left.ndim > 0 and b.ndim > 0, "matmul takes no scalars")
    check_inner(a, b)
    batch = batch_of(a, b)
    rows, cols = tuple(left.shape[-2:-1]), tuple(b.shape[-1:]) if b.ndim > 1 else ()
    require(out is not None or beta == 0, "beta multiplies `out`, but there is none")
    if out is not None:
        check_out(out, (*batch, *rows, *cols))
    given = Epilogue(epilogue) if isinstance(epilogue, str) else epilogue

    with call_for(a if out is None else out) as call:
        result: Any = call.library.empty(a, (*batch, *rows, *cols)) if out is None else out
        links = []
        if bias is not None:
            links.append(Link.bias(call.vector(bias)))
        links += ACTIVATIONS[activation]
        if given is not None and given.expression:
            links.append(link_of(given.expression, list(given.tensors), list(map(call.vector, given.tensors.values()))))
        right = call.input(b, batch)
        _native.gemm(
            call.input(a, batch).masked(MASKS[a_mask], MaskOption.none),
            (right if cols else right.transposed()).masked(MASKS[b_mask], MaskOption.none),
            call.output(result, bool(rows), bool(cols)).masked(MASKS[out_mask], MaskOption.zero_rest),
            call.library.allocator(),
            MATHS[math],
            links,
            complex(alpha),
            complex(beta),
            call.stream,
        )
    return cast(Array, result)


def matmul_list(
    a: Sequence[Array],
    b: Sequence[Any],
    *,
    out: Sequence[Array] | None = None,
    alpha: float = 1,
    beta: float = 0,
    math: str = "native",
) -> list[Array]:
    """Returns alpha * a[i] @ b[i] + beta * out[i] for each i, in a few launches however many they are.

    Args:
        a, b: matrices of any sizes, but all of one real type.
        out: the matrices to write and return. None may overlap another matrix of the call.
        math: "native", "tf32" or "emulated". Only a product that is large enough to run alone takes it.
    """
    lefts: Sequence[Any] = a
    require(len(a) == len(b) == len(a if out is None else out), "the lists must have one length")
    require(out is not None or beta == 0, "beta multiplies `out`, but there is none")
    kind = MATHS[math]
    for i, (left, right) in enumerate(zip(lefts, b, strict=True)):
        for array in (left, right):
            gpu_of(array)
        require(left.ndim == 2 and right.ndim == 2, "a list has matrices, and no vectors or batches")
        check_inner(left, right)
        if out is not None:
            check_out(out[i], (left.shape[0], right.shape[1]))
    if not a:
        return []

    with call_for((a if out is None else out)[0]) as call:
        results = list(out or (call.library.empty(x, (x.shape[0], y.shape[1])) for x, y in zip(lefts, b, strict=True)))
        _native.gemm_list(
            [call.input(x, ()) for x in a],
            [call.input(y, ()) for y in b],
            [call.output(result, True, True) for result in results],
            call.library.allocator(),
            kind,
            float(alpha),
            float(beta),
            call.stream,
        )
    return results


def solve_triangular(
    a: Any,
    b: Array,
    *,
    upper: bool,
    left: bool = True,
    unitriangular: bool = False,
    out: Array | None = None,
    math: str = "native",
) -> Array:
    """Returns x such that a @ x = b, or if not `left` x @ a = b.

    Args:
        a: a triangular matrix of 32 bits or more, or a batch. Its other half is not read.
        b: a vector, a matrix or a batch, of the same type.
        upper: whether the upper half of `a` is the triangle.
        unitriangular: whether the diagonal counts as ones. It is then not read.
        out: the array to write and return, which may be `b`. Without it the result is new, and of b's kind.
        math: "native", "tf32" or "emulated".
    """
    right: Any = b
    for array in (a, b):
        gpu_of(array)
    require(a.ndim >= 2 and a.shape[-1] == a.shape[-2] and right.ndim > 0, "A must be square, and B no scalar")
    check_inner(*((a, b) if left else (b, a)))
    batch = batch_of(a, b)
    shape = (*batch, *right.shape[-2:])
    kind = MATHS[math]
    if out is not None:
        check_out(out, shape)
        require(type(out) is type(b) and cast(Any, out).dtype == right.dtype, "`out` must be of B's kind and type")

    with call_for(b) as call:
        # A refusal must leave `out` as it was, and it may overlap B or A.
        x: Any = out if out is b else library_of(b).copy(b, shape)
        triangle = call.input(a, batch)
        # x @ a = b is the transpose of a solve from the left, and a vector is a column of that.
        is_vector = right.ndim == 1
        columns = call.output(x, True, not is_vector)
        if not left:
            triangle, columns = triangle.transposed(), columns if is_vector else columns.transposed()
        diagonal = MaskOption.unit_diagonal if unitriangular else MaskOption.none
        half = MASKS["upper" if bool(upper) == bool(left) else "lower"]
        _native.solve(triangle.masked(half, diagonal), columns, call.library.allocator(), kind, call.stream)
        if out is not None and out is not x:
            cast(Any, out)[...] = x
    return cast(Array, x if out is None else out)
