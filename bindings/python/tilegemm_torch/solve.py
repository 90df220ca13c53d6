"""Triangular solves."""

from typing import Any

from torch import Tensor

from tilegemm import _native
from tilegemm._native import MaskOption
from tilegemm.operators import check_inner
from tilegemm.words import MASKS, MATHS, require

from .dispatch import define
from .products import as_one_batch, empty_product, gradient_for
from .tensors import NUMBERS, allocate, as_batches, check_types, matrix, require_tensors

SOLVED = NUMBERS[2:]


def solve(a: Tensor, b: Tensor, upper: bool, unit: bool, math: str) -> Tensor:
    check_types(SOLVED, a, b, math=math)
    x = empty_product(a, b).copy_(b)
    triangle = matrix(as_batches(a, x.shape[:-2]))
    triangle.masked(MASKS["upper" if upper else "lower"], MaskOption.unit_diagonal if unit else MaskOption.none)
    _native.solve(triangle, matrix(x), allocate, MATHS[math])
    return x


def save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    a, b, ctx.upper, ctx.unit, ctx.math = inputs
    ctx.b_shape = b.shape
    ctx.save_for_backward(a, output)


def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    a, x = ctx.saved_tensors
    of_b = solve_op(a.mH, grad, not ctx.upper, ctx.unit, ctx.math)
    of_a = None
    if ctx.needs_input_grad[0]:
        of_a = -gradient_for(a, of_b, x.mH, ctx.math, ("", "", "upper" if ctx.upper else "lower"))
        if ctx.unit:
            of_a = of_a.triu(1) if ctx.upper else of_a.tril(-1)
    return of_a, of_b.sum_to_size(ctx.b_shape), None, None, None


solve_op = define(
    "solve_triangular(Tensor a, Tensor b, bool upper, bool unit, str math) -> Tensor",
    solve,
    empty_product,
    save,
    backward,
    as_one_batch,
)


def solve_triangular(
    a: Tensor, b: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False, math: str = "native"
) -> Tensor:
    """As torch.linalg.solve_triangular."""
    require_tensors(a, b)
    require(a.dim() >= 2 and b.dim() >= 2 and a.shape[-1] == a.shape[-2], "A must be square, and B a matrix")
    if not left:
        check_inner(b, a)
        return solve_triangular(a.mT, b.mT, upper=not upper, unitriangular=unitriangular, math=math).mT
    return solve_op(a, b, upper, unitriangular, math)
