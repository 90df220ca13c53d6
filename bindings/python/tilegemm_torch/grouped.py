"""Products in groups whose ends are on the GPU."""

from typing import Any

import torch
from torch import Tensor

from tilegemm._native import Math, clear_past_groups, gemm
from tilegemm.operators import check_inner
from tilegemm.words import require

from .dispatch import define_pair, is_invariant
from .tensors import REAL, allocate, autocast, check_types, matrix, require_tensors


def empty_result(a: Tensor, b: Tensor, ends: Tensor) -> Tensor:
    require(a.dim() == 2 and b.dim() in (2, 3), "the operands must be two matrices, or a matrix and a batch")
    require(ends.dim() == 1 and ends.dtype in (torch.int32, torch.int64), "the ends must be a vector of int32 or int64")
    require(b.dim() == 2 or b.shape[0] == ends.shape[0], "the batch must have a matrix for each group")
    check_inner(a, b)
    return a.new_empty((*(ends.shape if b.dim() == 2 else ()), a.shape[0], b.shape[-1]))


def multiply(math: Math, a: Tensor, b: Tensor, ends: Tensor) -> Tensor:
    check_types(REAL, a, b)
    out = empty_result(a, b, ends)
    ends = ends.contiguous()
    if b.dim() == 3:
        result = matrix(out).grouped(ends, False)
        gemm(matrix(a).grouped(ends, False), matrix(b), result, allocate, math)
        clear_past_groups(result)
    else:
        gemm(matrix(a).grouped(ends, True), matrix(b).grouped(ends, False), matrix(out), allocate, math)
    return out


def save(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs)


def gradients(ctx: Any, grad: Tensor, a: Tensor, b: Tensor, ends: Tensor) -> tuple[Tensor | None, Tensor | None]:
    of_a = of_b = None
    if ctx.needs_input_grad[0]:
        of_a = grouped_matmul(grad, b.mT, ends)
    if ctx.needs_input_grad[1]:
        # Weights are usually stored as outputs x inputs.
        is_transposed = b.dim() == 3 and b.stride(1) == 1
        of_b = grouped_op(grad.mT, a, ends).mT if is_transposed else grouped_op(a.mT, grad, ends)
    return of_a, of_b


def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    return *gradients(ctx, grad, *ctx.saved_tensors), None


grouped_op, invariant_op = define_pair(
    "grouped_matmul(Tensor a, Tensor b, Tensor ends) -> Tensor", multiply, empty_result, save, backward
)


def empty_gathered(a: Tensor, b: Tensor, ends: Tensor, rows: Tensor) -> Tensor:
    require(rows.dim() == 1 and rows.dtype in (torch.int32, torch.int64), "the rows must be a vector of int32 or int64")
    require(a.dim() == 2 and b.dim() == 3, "with `rows` the operands must be a matrix and a batch")
    return empty_result(a.new_empty(1).expand(len(rows), a.shape[1]), b, ends)


def multiply_gathered(math: Math, a: Tensor, b: Tensor, ends: Tensor, rows: Tensor) -> Tensor:
    check_types(REAL, a, b)
    out = empty_gathered(a, b, ends, rows)
    ends = ends.contiguous()
    result = matrix(out).grouped(ends, False)
    gemm(matrix(a).gathered(rows.contiguous(), False).grouped(ends, False), matrix(b), result, allocate, math)
    clear_past_groups(result)
    return out


def backward_gathered(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    a, b, ends, rows = ctx.saved_tensors
    # An index out of range stands for one more row, of zeros.
    rows = rows.where((rows >= 0) & (rows < len(a)), len(a))
    padded = torch.nn.functional.pad(a, (0, 0, 0, 1))
    of_picked, of_b = gradients(ctx, grad, padded[rows] if ctx.needs_input_grad[1] else a, b, ends)
    return None if of_picked is None else torch.zeros_like(padded).index_add(0, rows, of_picked)[:-1], of_b, None, None


gathered_op, invariant_gathered_op = define_pair(
    "gathered_matmul(Tensor a, Tensor b, Tensor ends, Tensor rows) -> Tensor",
    multiply_gathered,
    empty_gathered,
    save,
    backward_gathered,
)


def grouped_matmul(a: Tensor, b: Tensor, ends: Tensor, *, rows: Tensor | None = None, math: str = "native") -> Tensor:
    """Group i runs from ends[i - 1] to ends[i], and what lies past the last end is zero.

    The groups cut A's rows if B is a batch, B's columns if A is, and otherwise the inner size. With `rows`, A stands
    for a[rows], which the kernel gathers as it loads. An index out of range is a row of zeros.
    """
    require_tensors(a, b, ends)
    require(a.dim() >= 2 and b.dim() >= 2, "the operands must be two matrices, or a matrix and a batch")
    a, b = autocast(a), autocast(b)
    if rows is not None:
        require_tensors(rows)
        return (invariant_gathered_op if is_invariant(math) else gathered_op)(a, b, ends, rows)
    operator = invariant_op if is_invariant(math) else grouped_op
    return operator(b.mT, a.mT, ends).mT if a.dim() == 3 else operator(a, b, ends)
