"""Linear layers with four-bit weights, from GPTQ's and AWQ's tensors."""

from typing import Any

import torch
from torch import Tensor

from .dispatch import define
from .launch import REAL, Call, autocast, check_types, require
from .layers import as_matrix, check_bias
from .products import product
from .scaled import block_sums, spread

HALVES = {dtype: REAL[dtype] for dtype in (torch.float16, torch.bfloat16)}
BLOCKS = (128, 64, 32, 16)
# The nibble of a word that holds each of eight outputs.
AWQ_NIBBLES = (0, 4, 1, 5, 2, 6, 3, 7)


def empty_result(x: Tensor, codes: Tensor, scales: Tensor, zeros: Tensor, bias: Tensor | None, block: int) -> Tensor:
    require(codes.dim() == 2 and codes.dtype == torch.uint8, "the codes must be a matrix of bytes")
    require(block in (*BLOCKS, 0), "a block has 16, 32, 64 or 128 inputs, or is 0 for all")
    if x.shape[1] != 2 * codes.shape[1]:
        raise ValueError(f"tilegemm: the input has {x.shape[1]} features, but the layer takes {2 * codes.shape[1]}")
    check_bias(bias, codes.shape[0])
    return x.new_empty((x.shape[0], codes.shape[0]))


def multiply(x: Tensor, codes: Tensor, scales: Tensor, zeros: Tensor, bias: Tensor | None, block: int) -> Tensor:
    """The codes are outputs x inputs / 2, low half first. The scales and zero points are blocks x outputs."""
    check_types(HALVES, x)
    check_types(HALVES | {torch.float32: "float"}, scales, zeros)
    out = empty_result(x, codes, scales, zeros, bias, block)
    call = Call("linear_4bit")
    inputs, result = call.view(x), call.view(out)
    packed = call.tensor(codes.contiguous())
    values = f"tg::col_major(data<const tg::u4>({packed}), 2 * {packed}->shape[1], {packed}->shape[0])"
    weights = f"tg::scaled<{block or 'tg::whole'}, 1>({values}, {call.view(scales)}, {call.view(zeros)})"
    epilogue = "" if bias is None else f", ep::col_bias({call.data(bias)})"
    call.run(f"gemm({inputs}, {weights}, {result}{epilogue})")
    return out


def save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, codes, scales, zeros, _, ctx.block = inputs
    ctx.save_for_backward(x if scales.requires_grad or zeros.requires_grad else None, codes, scales, zeros)


def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    """The products are of the dequantised weights."""
    x, codes, scales, zeros = ctx.saved_tensors
    block, needs = (ctx.block, 1), ctx.needs_input_grad
    values = torch.stack((codes & 15, codes >> 4), -1).flatten(1).mT
    centred = values - spread(zeros.float(), block, values.shape)
    factors = spread(scales.float(), block, values.shape)
    of_x = product(grad, (centred * factors).to(grad.dtype).mT.contiguous()) if needs[0] else None
    of_scales = of_zeros = None
    if x is not None:
        of_weights = product(x.mT, grad).float()
        of_scales = block_sums(of_weights * centred, block).to(scales.dtype)
        of_zeros = -block_sums(of_weights * factors, block).to(zeros.dtype)
    return of_x, None, of_scales, of_zeros, grad.sum(0) if needs[4] else None, None


linear_4bit_op = define("linear_4bit", multiply, empty_result, save, backward)


def nibbles(words: Tensor, dim: int, order: tuple[int, ...] = tuple(range(8))) -> Tensor:
    require(words.dim() == 2 and words.dtype == torch.int32, "qweight and qzeros must be matrices of int32")
    return torch.stack([(words >> 4 * i & 15).to(torch.uint8) for i in order], dim + 1).flatten(dim, dim + 1)


class QuantizedLinear(torch.nn.Module):
    """A linear layer whose weights are (codes - zeros) * scales."""

    codes: Tensor
    scales: Tensor
    zeros: Tensor
    bias: Tensor | None
    order: Tensor | None

    def __init__(
        self,
        codes: Tensor,
        scales: Tensor,
        zeros: Tensor,
        bias: Tensor | None = None,
        order: Tensor | None = None,
        *,
        group_size: int | None = None,
    ) -> None:
        """The codes are inputs x outputs, from 0 to 15, and the scales and zeros are groups x outputs.

        Row i of the codes is for input order[i].
        """
        super().__init__()
        self.in_features, self.out_features = codes.shape
        groups = scales.shape[0]
        if zeros.shape != scales.shape or scales.shape != (groups, self.out_features):
            raise ValueError(
                f"tilegemm: the weights are {tuple(codes.shape)}, but the scales are {tuple(scales.shape)} "
                f"and the zero points {tuple(zeros.shape)}"
            )
        check_bias(bias, self.out_features)
        size = checked_group_size(self.in_features, groups, group_size)
        self.block = 0 if groups == 1 else next(block for block in BLOCKS if size % block == 0)
        blocks = -(-self.in_features // self.block) if self.block else 1
        repeats = size // self.block if self.block else 1
        self.register_buffer("codes", (codes[0::2] | codes[1::2] << 4).to(torch.uint8).mT.contiguous())
        self.register_buffer("scales", scales.repeat_interleave(repeats, 0)[:blocks])
        self.register_buffer("zeros", zeros.to(scales.dtype).repeat_interleave(repeats, 0)[:blocks])
        self.register_buffer("bias", bias)
        self.register_buffer("order", order)

    @classmethod
    def from_gptq(
        cls,
        qweight: Tensor,
        qzeros: Tensor,
        scales: Tensor,
        g_idx: Tensor | None = None,
        bias: Tensor | None = None,
        *,
        version: int = 1,
        group_size: int | None = None,
    ) -> "QuantizedLinear":
        """Version 1, the usual format, stores each zero point less one. Version 2 stores it as it is."""
        require(version in (1, 2), "the GPTQ format's version is 1 or 2")
        codes, order = nibbles(qweight, 0), None
        if g_idx is not None:
            groups, order = g_idx.sort(stable=True)
            places = torch.arange(codes.shape[0], device=g_idx.device)
            if group_size is None:
                group_size = int((groups == 0).sum())
            even = places // checked_group_size(codes.shape[0], scales.shape[0], group_size)
            require(
                torch.equal(groups.long(), even), "g_idx must put each input in a group, and fill the groups evenly"
            )
            codes, order = codes[order], None if torch.equal(order, places) else order
        zeros = zero_points_of_version_1(qzeros) if version == 1 else nibbles(qzeros, 1)
        return cls(codes, scales, zeros, bias, order, group_size=group_size)

    @classmethod
    def from_awq(
        cls,
        qweight: Tensor,
        qzeros: Tensor,
        scales: Tensor,
        bias: Tensor | None = None,
        *,
        group_size: int | None = None,
    ) -> "QuantizedLinear":
        """The tensors are those of AWQ's GEMM format."""
        codes, zeros = nibbles(qweight, 1, AWQ_NIBBLES), nibbles(qzeros, 1, AWQ_NIBBLES)
        return cls(codes, scales, zeros, bias, group_size=group_size)

    def forward(self, x: Tensor) -> Tensor:
        matrix = as_matrix(autocast(x))
        if self.order is not None and matrix.shape[1] == self.in_features:
            matrix = matrix[:, self.order]
        out = linear_4bit_op(matrix, self.codes, self.scales, self.zeros, self.bias, self.block)
        return out.view(*x.shape[:-1], self.out_features)


def zero_points_of_version_1(qzeros: Tensor) -> Tensor:
    """GPTQModel subtracts 0x11111111 from each word, so a zero point of 0 borrows from the next.

    AutoGPTQ and its ancestors write a 0 as fifteens from there to the end of the word, over the later zero points.
    """
    fifteens = nibbles(qzeros, 1).unflatten(1, (-1, 8)) == 15
    run_to_the_end = torch.equal(fifteens, fifteens.cumsum(-1) > 0)
    require(
        not (run_to_the_end and bool(fifteens[..., -2].any())),
        "qzeros looks as if AutoGPTQ had saved a zero point of 0, which destroys the next ones. "
        "If it comes from GPTQModel, pass qzeros + 0x11111111 with version=2",
    )
    return nibbles(qzeros + 0x11111111, 1)


def checked_group_size(inputs: int, groups: int, given: int | None) -> int:
    """Without a given size the shapes must leave only one usual size: a divisor of the inputs, or a power of two."""
    require(inputs % 2 == 0, f"{inputs} inputs must be even")
    if groups == 1 and (given is None or given == -1 or given >= inputs):
        return inputs
    fitting = [size for size in range(16, inputs, 16) if -(-inputs // size) == groups]
    if given is not None:
        require(
            given in fitting,
            f"{inputs} inputs in {groups} groups cannot have {given} each, or that is no multiple of 16",
        )
        return given
    require(bool(fitting), f"{inputs} inputs must be in {groups} groups of a multiple of 16")
    usual = [size for size in fitting if inputs % size == 0 or size.bit_count() == 1] or fitting
    sizes = " or ".join(map(str, usual))
    require(len(usual) == 1, f"{inputs} inputs in {groups} groups may have {sizes} each: give group_size")
    return usual[0]
