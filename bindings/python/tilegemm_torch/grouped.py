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


def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    a, b, ends = ctx.saved_tensors
    of_a = of_b = None
    if ctx.needs_input_grad[0]:
        of_a = grouped_matmul(grad, b.mT, ends)
    if ctx.needs_input_grad[1]:
        # Weights are usually stored as outputs x inputs.
        is_transposed = b.dim() == 3 and b.stride(1) == 1
        of_b = grouped_op(grad.mT, a, ends).mT if is_transposed else grouped_op(a.mT, grad, ends)
    return of_a, of_b, None


grouped_op, invariant_op = define_pair(
    "grouped_matmul(Tensor a, Tensor b, Tensor ends) -> Tensor", multiply, empty_result, save, backward
)


def grouped_matmul(a: Tensor, b: Tensor, ends: Tensor, *, math: str = "native") -> Tensor:
    """Group i runs from ends[i - 1] to ends[i], and what lies past the last end is zero.

    The groups cut A's rows if B is a batch, B's columns if A is, and otherwise the inner size.
    """
    require_tensors(a, b, ends)
    require(a.dim() >= 2 and b.dim() >= 2, "the operands must be two matrices, or a matrix and a batch")
    a, b = autocast(a), autocast(b)
    operator = invariant_op if is_invariant(math) else grouped_op
    return operator(b.mT, a.mT, ends).mT if a.dim() == 3 else operator(a, b, ends)
