"""matmul, with masks and with epilogues written in C++."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from .dispatch import define
from .launch import ELEMENTS, NUMBERS, Call, as_batches, autocast, check_inner, check_types, has_rows, require

INPUT_MASKS = {"": "", "lower": ".lower()", "upper": ".upper()"}
OUTPUT_MASKS = {"": "", "lower": ".lower(tg::zero_rest)", "upper": ".upper(tg::zero_rest)"}
TRANSPOSED = {"": "", "lower": "upper", "upper": "lower"}

FUNCTOR = """
struct Functor {{
{members}
  template <class Scalar>
  __device__ Scalar operator()([[maybe_unused]] Scalar x, [[maybe_unused]] tg::Coord at) const {{
    return {expression};
  }}
}};
"""


@dataclass(frozen=True)
class Epilogue:
    """A C++ expression of the sum `x`, its place `at`, and a pointer for each of `tensors`.

    `derivative` is that expression's by x, without which the product has no gradient.
    """

    expression: str
    tensors: dict[str, Tensor] = field(default_factory=dict)
    derivative: str = ""


def empty_product(a: Tensor, b: Tensor, *_: Any) -> Tensor:
    check_inner(a, b)
    batch = () if a.dim() == b.dim() == 2 else torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return a.new_empty((*batch, a.shape[-2], b.shape[-1]))


def start_product(a: Tensor, b: Tensor, a_mask: str, b_mask: str, out_mask: str, math: str) -> tuple[Call, str, Tensor]:
    """A call that has the three matrices, their text in it, and the result."""
    check_types(NUMBERS, a, b, math=math)
    out = empty_product(a, b)
    batch = tuple(out.shape[:-2])
    call = Call("matmul")
    left = call.view(as_batches(a, batch), INPUT_MASKS[a_mask])
    right = call.view(as_batches(b, batch), INPUT_MASKS[b_mask])
    return call, f"{left}, {right}, {call.view(as_batches(out, batch), OUTPUT_MASKS[out_mask])}", out


def multiply(a: Tensor, b: Tensor, a_mask: str, b_mask: str, out_mask: str, math: str) -> Tensor:
    call, views, out = start_product(a, b, a_mask, b_mask, out_mask, math)
    call.run(f"gemm<tg::Math::{math}>({views})")
    return out


def multiply_with_epilogue(
    a: Tensor,
    b: Tensor,
    a_mask: str,
    b_mask: str,
    out_mask: str,
    math: str,
    expression: str,
    derivative: str,
    names: str,
    operands: list[Tensor],
) -> Tensor:
    call, views, out = start_product(a, b, a_mask, b_mask, out_mask, math)
    functor = f"Functor{{{', '.join(call.data(operand) for operand in operands)}}}"
    members = (f"  const {ELEMENTS[t.dtype]}* {name};" for name, t in zip(names.split(), operands, strict=True))
    declarations = FUNCTOR.format(members="\n".join(members), expression=expression)
    call.run(f"gemm<tg::Math::{math}>({views}, {functor})", declarations)
    return out


def product(a: Tensor, b: Tensor, math: str = "native", masks: tuple[str, str, str] = ("", "", "")) -> Tensor:
    return matmul_op(a, b, *masks, math)


def gradient_for(like: Tensor, a: Tensor, b: Tensor, math: str, masks: tuple[str, str, str] = ("", "", "")) -> Tensor:
    """a @ b, laid out as `like` so that accumulating it needs no transposition, and summed over what was broadcast."""
    if has_rows(like) or not has_rows(like.mT):
        return product(a, b, math, masks).sum_to_size(like.shape)
    left, right, out = (TRANSPOSED[mask] for mask in masks)
    return product(b.mT, a.mT, math, (right, left, out)).mT.sum_to_size(like.shape)


def save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    a, b, *ctx.settings = inputs
    ctx.save_for_backward(a, b)


def gradients(ctx: Any, a: Tensor, b: Tensor, grad: Tensor) -> tuple[Tensor | None, ...]:
    """Of A, of B and of the settings."""
    a_mask, b_mask, out_mask, math = ctx.settings
    of_a = of_b = None
    if ctx.needs_input_grad[0]:
        of_a = gradient_for(a, grad, b.mH, math, (out_mask, TRANSPOSED[b_mask], a_mask))
    if ctx.needs_input_grad[1]:
        of_b = gradient_for(b, a.mH, grad, math, (TRANSPOSED[a_mask], out_mask, b_mask))
    return of_a, of_b, None, None, None, None


def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    a, b = ctx.saved_tensors
    return gradients(ctx, a, b, grad)


def save_with_epilogue(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    a, b, *ctx.settings, _, ctx.derivative, ctx.names, operands = inputs
    require(bool(ctx.derivative), "an input needs a gradient, but the epilogue has no derivative")
    require(not any(t.requires_grad for t in operands), "an epilogue's tensors get no gradient, so detach them")
    ctx.save_for_backward(a, b, *operands)


def backward_with_epilogue(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
    a, b, *operands = ctx.saved_tensors
    slopes = epilogue_op(a, b, *ctx.settings, ctx.derivative, "", ctx.names, operands)
    return *gradients(ctx, a, b, grad * slopes.conj()), None, None, None, [None] * len(operands)


matmul_op = define("matmul", multiply, empty_product, save, backward)
epilogue_op = define(
    "matmul_with_epilogue", multiply_with_epilogue, empty_product, save_with_epilogue, backward_with_epilogue
)


def matmul(
    a: Tensor,
    b: Tensor,
    *,
    a_mask: str = "",
    b_mask: str = "",
    out_mask: str = "",
    math: str = "native",
    epilogue: Epilogue | str | None = None,
) -> Tensor:
    """As torch.matmul. A mask is "lower" or "upper", and the other half counts as zeros, or is set to them."""
    require(a.dim() > 0 and b.dim() > 0, "matmul takes no scalars")
    masks = (a_mask, b_mask, out_mask)
    require(all(mask in INPUT_MASKS for mask in masks), 'a mask is "lower", "upper" or ""')
    left = autocast(a if a.dim() > 1 else a.unsqueeze(0))
    right = autocast(b if b.dim() > 1 else b.unsqueeze(1))
    given = Epilogue(epilogue) if isinstance(epilogue, str) else epilogue
    if given is not None and given.expression:
        names, operands = " ".join(given.tensors), list(given.tensors.values())
        out = epilogue_op(left, right, *masks, math, given.expression, given.derivative, names, operands)
    elif right.dim() == 2 and not a_mask and not out_mask and left.is_contiguous():
        # As one tall product, B's gradient needs no sum over the batches.
        out = product(left.flatten(0, -2), right, math, masks).unflatten(0, left.shape[:-1])
    else:
        out = product(left, right, math, masks)
    if a.dim() == 1:
        out = out.squeeze(-2)
    return out.squeeze(-1) if b.dim() == 1 else out
