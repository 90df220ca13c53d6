"""Linear layers with four-bit weights."""

from typing import Any

import torch
from torch import Tensor

from tilegemm._native import Link, Math, apply_four_bit_layer
from tilegemm.words import require

from .dispatch import by_rows, define_pair
from .layers import as_matrix, empty_output, linear_op
from .packing import AWQ_NIBBLES, BLOCKS, checked_group_size, in_whole_blocks, nibbles, zero_points_of_version_1
from .products import product
from .scaled import block_sums, spread
from .tensors import HALVES, allocate, autocast, check_types, require_tensors


def empty_result(x: Tensor, codes: Tensor, scales: Tensor, zeros: Tensor, bias: Tensor | None, block: int) -> Tensor:
    return empty_output(x, 2 * codes.shape[1], codes.shape[0], bias)


def multiply(
    math: Math, x: Tensor, codes: Tensor, scales: Tensor, zeros: Tensor, bias: Tensor | None, block: int
) -> Tensor:
    check_types(HALVES, x)
    links = () if bias is None else (Link.bias(bias.contiguous()),)
    return apply_four_bit_layer(x, codes, scales, zeros, block, allocate, math, links)


def centred_and_factors(codes: Tensor, scales: Tensor, zeros: Tensor, block: int) -> tuple[Tensor, Tensor]:
    """The weights are their product, as inputs x outputs."""
    values = torch.stack((codes & 15, codes >> 4), -1).flatten(1).mT
    return values - spread(zeros.float(), (block, 1), values.shape), spread(scales.float(), (block, 1), values.shape)


def save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, codes, scales, zeros, _, ctx.block = inputs
    ctx.save_for_backward(x if scales.requires_grad or zeros.requires_grad else None, codes, scales, zeros)


def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    """The products are of the dequantised weights."""
    x, codes, scales, zeros = ctx.saved_tensors
    block, needs = (ctx.block, 1), ctx.needs_input_grad
    centred, factors = centred_and_factors(codes, scales, zeros, ctx.block)
    of_x = linear_op(grad, (centred * factors).to(grad.dtype), None, "", "native") if needs[0] else None
    of_scales = of_zeros = None
    if x is not None:
        of_weights = product(as_matrix(x).mT, as_matrix(grad)).float()
        of_scales = block_sums(of_weights * centred, block).to(scales.dtype)
        of_zeros = -block_sums(of_weights * factors, block).to(zeros.dtype)
    return of_x, None, of_scales, of_zeros, as_matrix(grad).sum(0) if needs[4] else None, None


linear_4bit_op, invariant_op = define_pair(
    "linear_4bit(Tensor x, Tensor codes, Tensor scales, Tensor zeros, Tensor? bias, int block) -> Tensor",
    multiply,
    empty_result,
    save,
    backward,
    by_rows,
)


class QuantizedLinear(torch.nn.Module):
    """A linear layer whose weights are (codes - zeros) * scales."""

    codes: Tensor
    scales: Tensor
    zeros: Tensor
    bias: Tensor | None
    order: Tensor | None
    batch_invariant = False  # `convert` sets it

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
        if bias is not None and bias.shape != (self.out_features,):
            raise ValueError(
                f"tilegemm: the bias is {tuple(bias.shape)}, but the layer has {self.out_features} outputs"
            )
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
    def _from_groups(
        cls,
        codes: Tensor,
        scales: Tensor,
        zeros: Tensor,
        bias: Tensor | None,
        g_idx: Tensor | None,
        group_size: int | None,
    ) -> "QuantizedLinear":
        if g_idx is None:
            return cls(codes, scales, zeros, bias, group_size=group_size)
        inputs = len(codes)
        order, groups, size = in_whole_blocks(g_idx, inputs, len(scales), group_size)
        require(
            zeros.shape == scales.shape,
            f"the scales are {tuple(scales.shape)}, but the zero points {tuple(zeros.shape)}",
        )
        if len(order) > inputs:
            codes = torch.nn.functional.pad(codes, (0, 0, 0, 1))
        is_in_order = len(order) == inputs and torch.equal(order, torch.arange(inputs, device=order.device))
        layer = cls(codes[order], scales[groups], zeros[groups], bias, None if is_in_order else order, group_size=size)
        layer.in_features = inputs
        return layer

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
        zeros = zero_points_of_version_1(qzeros) if version == 1 else nibbles(qzeros, 1)
        return cls._from_groups(nibbles(qweight, 0), scales, zeros, bias, g_idx, group_size)

    @classmethod
    def from_awq(
        cls,
        qweight: Tensor,
        qzeros: Tensor,
        scales: Tensor,
        bias: Tensor | None = None,
        *,
        group_size: int | None = None,
        g_idx: Tensor | None = None,
    ) -> "QuantizedLinear":
        """The tensors are those of AWQ's GEMM format. A shard that begins inside a group needs each input's group."""
        codes, zeros = nibbles(qweight, 1, AWQ_NIBBLES), nibbles(qzeros, 1, AWQ_NIBBLES)
        return cls._from_groups(codes, scales, zeros, bias, g_idx, group_size)

    @property
    def weight(self) -> Tensor:
        """A new outputs x inputs matrix of the scales' type, for code that reads a weight and skips its layer."""
        centred, factors = centred_and_factors(self.codes, self.scales, self.zeros, self.block)
        weights = (centred * factors).to(self.scales.dtype)
        return (weights if self.order is None else weights[self.order.argsort()[: self.in_features]]).mT

    def extra_repr(self) -> str:
        return f"in_features={self.in_features}, out_features={self.out_features}, bias={self.bias is not None}"

    def forward(self, x: Tensor) -> Tensor:
        require_tensors(x)
        x = autocast(x)
        if x.dtype == torch.float32:
            # Rounding x costs far less accuracy than the weights' four bits did.
            return self.forward(x.bfloat16()).float()
        # A module's attributes are slow to find, so first its own tables are tried.
        own = self._buffers
        if (order := own["order"]) is not None:
            require(x.shape[-1:] == (self.in_features,), f"the layer takes {self.in_features} features")
            x = (x if len(order) == self.in_features else torch.nn.functional.pad(x, (0, 1))).index_select(-1, order)
        try:
            tensors = own["codes"], own["scales"], own["zeros"], own["bias"]
        except KeyError:
            tensors = self.codes, self.scales, self.zeros, self.bias
        return (invariant_op if self.batch_invariant else linear_4bit_op)(x, *tensors, self.block)
