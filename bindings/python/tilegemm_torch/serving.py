"""FP8 activations for inference: a layer that makes them, and their product with four-bit weights."""

import torch
from torch import Tensor

from tilegemm._native import FourBits, Link, Math, clear_past_groups, gemm
from tilegemm.words import ACTIVATIONS, Words, require

from .dispatch import define, define_pair, is_invariant
from .layers import empty_linear
from .packing import BLOCKS
from .scaled import CODES, block_of
from .tensors import HALVES, REAL, allocate, autocast, check_types, matrix, require_tensors

KINDS = Words("the kind of code", {kind.name: kind for kind in FourBits})


def empty_codes(x: Tensor, weight: Tensor, bias: Tensor | None, _: str) -> tuple[Tensor, Tensor]:
    require(x.dim() == 2, "the input must be a matrix")
    rows, outputs = len(x), empty_linear(x[:0], weight, bias).shape[1]
    codes = x.new_empty((rows, outputs), dtype=torch.float8_e4m3fn)
    return codes, x.new_empty((-(-outputs // 128), rows), dtype=torch.float32).mT


def quantize_output(x: Tensor, weight: Tensor, bias: Tensor | None, activation: str) -> tuple[Tensor, Tensor]:
    check_types(REAL[:3], x, weight, bias)
    codes, scales = empty_codes(x, weight, bias, activation)
    links = (*(() if bias is None else (Link.bias(bias.contiguous()),)), *ACTIVATIONS[activation])
    result = matrix(codes).scaled(1, 128, matrix(scales)).autoscaled()
    gemm(matrix(x), matrix(weight).transposed(), result, allocate, Math.native, links)
    return codes, scales


to_fp8_op = define(
    "linear_to_fp8(Tensor x, Tensor weight, Tensor? bias, str activation) -> (Tensor, Tensor)",
    quantize_output,
    empty_codes,
)


def linear_to_fp8(x: Tensor, weight: Tensor, bias: Tensor | None = None, activation: str = "") -> tuple[Tensor, Tensor]:
    """activation(x @ weight.T + bias) as codes of e4m3, and a float scale for each 128 entries of a row."""
    require_tensors(x, weight, x if bias is None else bias)
    return to_fp8_op(autocast(x), autocast(weight), None if bias is None else autocast(bias), activation)


def empty_product(
    a: Tensor,
    a_scales: Tensor,
    codes: Tensor,
    scales: Tensor,
    zeros: Tensor | None,
    ends: Tensor | None,
    kind: str,
    group_size: int,
    dtype: torch.dtype,
) -> Tensor:
    require(a.dim() == 2 and a_scales.dim() == 2, "the activations and their scales must be matrices")
    require(
        codes.dim() == scales.dim() == (2 if ends is None else 3),
        "the codes and the scales must be matrices, or with `ends` batches",
    )
    require(codes.dtype == torch.uint8, "the codes must be bytes")
    require(dtype in REAL[:3], "the result is float16, bfloat16 or float32")
    inputs = 2 * codes.shape[-1]
    require(a.shape[1] == inputs, f"the activations are {tuple(a.shape)}, but the codes are for {inputs} inputs")
    require(group_size in BLOCKS or group_size >= inputs, "the group size is 16, 32, 64, 128 or all the inputs")
    return a.new_empty((a.shape[0], codes.shape[-2]), dtype=dtype)


def multiply(
    math: Math,
    a: Tensor,
    a_scales: Tensor,
    codes: Tensor,
    scales: Tensor,
    zeros: Tensor | None,
    ends: Tensor | None,
    kind: str,
    group_size: int,
    dtype: torch.dtype,
) -> Tensor:
    out = empty_product(a, a_scales, codes, scales, zeros, ends, kind, group_size, dtype)
    check_types(CODES[:2], a)
    check_types(REAL[:3], a_scales)
    check_types((*HALVES, torch.float32, torch.float8_e4m3fn), scales, zeros)
    weights = matrix(codes.contiguous()).transposed().four_bits(KINDS[kind])
    weights.scaled(group_size if group_size < a.shape[1] else 0, 1, matrix(scales))
    if zeros is not None:
        weights.with_zeros(matrix(zeros))
    activations, result = matrix(a).scaled(*block_of(a, a_scales), matrix(a_scales)), matrix(out)
    if ends is not None:
        ends = ends.contiguous()
        activations.grouped(ends, False)
        result.grouped(ends, False)
    gemm(activations, weights, result, allocate, math)
    if ends is not None:
        clear_past_groups(result)
    return out


four_bit_op, invariant_op = define_pair(
    "four_bit_matmul(Tensor a, Tensor a_scales, Tensor codes, Tensor scales, Tensor? zeros, Tensor? ends, str kind, "
    "int group_size, ScalarType dtype) -> Tensor",
    multiply,
    empty_product,
)


def four_bit_matmul(
    a: Tensor,
    a_scales: Tensor,
    codes: Tensor,
    scales: Tensor,
    zeros: Tensor | None = None,
    *,
    kind: str = "u4",
    group_size: int = 128,
    ends: Tensor | None = None,
    dtype: torch.dtype = torch.bfloat16,
    math: str = "native",
) -> Tensor:
    """The product of FP8 activations a * a_scales and the weights (codes - zeros) * scales.

    Args:
        a, a_scales: as in scaled_matmul.
        codes: outputs x inputs / 2 bytes, low half first.
        scales, zeros: groups x outputs, for each `group_size` inputs.
        kind: "u4", "s4" or "e2m1".
        ends: as in grouped_matmul. The codes, scales and zeros then have a batch for each group of A's rows.
    """
    require_tensors(a, a_scales, codes, scales, *(t for t in (zeros, ends) if t is not None))
    a_scales = a_scales.reshape(1, 1) if a_scales.dim() == 0 else a_scales
    operator = invariant_op if is_invariant(math) else four_bit_op
    return operator(a, a_scales, codes, scales, zeros, ends, kind, group_size, dtype)
