"""Products of FP8 or INT8 codes with a scale for each block."""

from typing import Any

import torch
from torch import Tensor

from tilegemm._native import Math, gemm
from tilegemm.operators import check_inner
from tilegemm.words import require

from .dispatch import define_pair, is_invariant
from .products import product
from .tensors import REAL, allocate, check_types, matrix, require_tensors

CODES = (torch.float8_e4m3fn, torch.float8_e5m2, torch.int8)


def block_side(size: int, scales: int) -> int:
    """0 stands for the whole side."""
    if scales == 1:
        return 0
    if scales not in (size, -(-size // 128)):
        raise ValueError(f"tilegemm: a side of {size} has {scales} scales: it takes one, one each, or one for each 128")
    return 1 if scales == size else 128


def block_of(codes: Tensor, scales: Tensor) -> tuple[int, int]:
    return block_side(codes.shape[0], scales.shape[0]), block_side(codes.shape[1], scales.shape[1])


def spread(scales: Tensor, block: tuple[int, int], shape: torch.Size) -> Tensor:
    """A scale for each entry."""
    for dim, side in enumerate(block):
        if side > 1:
            scales = scales.repeat_interleave(side, dim).narrow(dim, 0, shape[dim])
    return scales


def block_sums(entries: Tensor, block: tuple[int, int]) -> Tensor:
    for dim, side in enumerate(block):
        if side == 0:
            entries = entries.sum(dim, keepdim=True)
        elif side > 1:
            padding = (0, 0) * (1 - dim) + (0, -entries.shape[dim] % side)
            entries = torch.nn.functional.pad(entries, padding).unflatten(dim, (-1, side)).sum(dim + 1)
    return entries


def empty_result(a: Tensor, b: Tensor, a_scales: Tensor, b_scales: Tensor, dtype: torch.dtype) -> Tensor:
    require(all(t.dim() == 2 for t in (a, b, a_scales, b_scales)), "the codes and the scales must be matrices")
    require(dtype in (torch.float16, torch.bfloat16, torch.float32), "the result is float16, bfloat16 or float32")
    check_inner(a, b)
    return a.new_empty((a.shape[0], b.shape[1]), dtype=dtype)


def multiply(math: Math, a: Tensor, b: Tensor, a_scales: Tensor, b_scales: Tensor, dtype: torch.dtype) -> Tensor:
    out = empty_result(a, b, a_scales, b_scales, dtype)
    require((a.dtype == torch.int8) == (b.dtype == torch.int8), "the codes must both be FP8, or both int8")
    views = []
    for codes, scales, inner in ((a, a_scales, 1), (b, b_scales, 0)):
        check_types(CODES, codes)
        check_types(REAL[:3], scales)
        block = block_of(codes, scales)
        require(block[inner] != 1, "along the inner size there is one scale, or one for each 128")
        views.append(matrix(codes).scaled(*block, matrix(scales)))
    gemm(views[0], views[1], matrix(out), allocate, math)
    return out


def save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:4])


def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    """The products are of the dequantised operands, in the result's type."""
    a, b, a_scales, b_scales = ctx.saved_tensors
    codes, scales = (a, b), (a_scales, b_scales)
    blocks = [block_of(codes[i], scales[i]) for i in range(2)]
    factors = [spread(scales[i].float(), blocks[i], codes[i].shape) for i in range(2)]
    gradients: list[Tensor | None] = [None] * 5
    for i in range(2):
        if not ctx.needs_input_grad[i] and not ctx.needs_input_grad[2 + i]:
            continue
        other = (codes[1 - i].float() * factors[1 - i]).to(grad.dtype).mT
        of_values = (product(grad, other) if i == 0 else product(other, grad)).float()
        if ctx.needs_input_grad[i]:
            gradients[i] = (of_values * factors[i]).to(codes[i].dtype)
        if ctx.needs_input_grad[2 + i]:
            gradients[2 + i] = block_sums(of_values * codes[i].float(), blocks[i]).to(scales[i].dtype)
    return tuple(gradients)


scaled_op, invariant_op = define_pair(
    "scaled_matmul(Tensor a, Tensor b, Tensor a_scales, Tensor b_scales, ScalarType dtype) -> Tensor",
    multiply,
    empty_result,
    save,
    backward,
)


def scaled_matmul(
    a: Tensor,
    b: Tensor,
    a_scales: Tensor,
    b_scales: Tensor,
    dtype: torch.dtype = torch.bfloat16,
    *,
    math: str = "native",
) -> Tensor:
    """The product of a * a_scales and b * b_scales.

    The scales' shape gives their blocks: along each side there is one scale, one for each entry, or one for each 128.
    """
    require_tensors(a, b, a_scales, b_scales)
    a_scales, b_scales = (s.reshape(1, 1) if s.dim() == 0 else s for s in (a_scales, b_scales))
    return (invariant_op if is_invariant(math) else scaled_op)(a, b, a_scales, b_scales, dtype)
