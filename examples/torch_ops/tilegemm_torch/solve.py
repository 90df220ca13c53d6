"""Triangular solves."""

from typing import Any

from torch import Tensor

from .dispatch import define
from .launch import NUMBERS, Call, as_batches, check_inner, check_types, require
from .products import empty_product, gradient_for

SOLVED = {dtype: name for dtype, name in NUMBERS.items() if dtype.itemsize >= 4}


def solve(a: Tensor, b: Tensor, upper: bool, unit: bool, math: str) -> Tensor:
    check_types(SOLVED, a, b, math=math)
    x = empty_product(a, b).copy_(b)
    batch = tuple(x.shape[:-2])
    call = Call("solve_triangular")
    mask = f".{'upper' if upper else 'lower'}({'tg::unit_diagonal' if unit else ''})"
    call.run(f"solve<tg::Math::{math}>({call.view(as_batches(a, batch), mask)}, {call.view(as_batches(x, batch))})")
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


solve_op = define("solve_triangular", solve, empty_product, save, backward)


def solve_triangular(
    a: Tensor, b: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False, math: str = "native"
) -> Tensor:
    """As torch.linalg.solve_triangular."""
    require(a.dim() >= 2 and b.dim() >= 2 and a.shape[-1] == a.shape[-2], "A must be square, and B a matrix")
    if not left:
        check_inner(b, a)
        return solve_triangular(a.mT, b.mT, upper=not upper, unitriangular=unitriangular, math=math).mT
    return solve_op(a, b, upper, unitriangular, math)
