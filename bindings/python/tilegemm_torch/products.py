"""matmul, with masks and with epilogues written in C++."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tilegemm._native import Link, MaskOption, gemm
from tilegemm.epilogue import Epilogue, link_of
from tilegemm.operators import batch_of, check_inner
from tilegemm.words import MASKS, MATHS, require

from .dispatch import define
from .tensors import NUMBERS, allocate, as_batches, autocast, check_types, has_rows, matrix, require_tensors

TRANSPOSED = {"": "", "lower": "upper", "upper": "lower"}


def empty_product(a: Tensor, b: Tensor, *_: Any) -> Tensor:
    check_inner(a, b)
    batch = () if a.dim() == b.dim() == 2 else batch_of(a, b)
    return a.new_empty((*batch, a.shape[-2], b.shape[-1]))


def multiply(a: Tensor, b: Tensor, a_mask: str, b_mask: str, out_mask: str, math: str, *links: Link) -> Tensor:
    check_types(NUMBERS, a, b, math=math)
    out = empty_product(a, b)
    if out.dim() > 2:
        a, b = as_batches(a, out.shape[:-2]), as_batches(b, out.shape[:-2])
    left, right, result = matrix(a), matrix(b), matrix(out)
    if a_mask or b_mask or out_mask:
        left.masked(MASKS[a_mask], MaskOption.none)
        right.masked(MASKS[b_mask], MaskOption.none)
        result.masked(MASKS[out_mask], MaskOption.zero_rest)
    gemm(left, right, result, allocate, MATHS[math], links)
    return out


def multiply_with_epilogue(
    a: Tensor,
    b: Tensor,
    a_mask: str,
    b_mask: str,
    out_mask: str,
    math: str,
    expression: str,
    _derivative: str,
    names: str,
    *operands: Tensor,
) -> Tensor:
    link = link_of(expression, names.split(), [operand.contiguous() for operand in operands])
    return multiply(a, b, a_mask, b_mask, out_mask, math, link)


def product(a: Tensor, b: Tensor, math: str = "native", masks: tuple[str, str, str] = ("", "", "")) -> Tensor:
    return matmul_op(a, b, *masks, math)


def summed_to(like: Tensor, gradient: Tensor) -> Tensor:
    return gradient if gradient.shape == like.shape else gradient.sum_to_size(like.shape)


def gradient_for(like: Tensor, a: Tensor, b: Tensor, math: str, masks: tuple[str, str, str] = ("", "", "")) -> Tensor:
    """a @ b, laid out as `like` so that accumulating it needs no transposition, and summed over what was broadcast."""
    if like.is_contiguous() or has_rows(like) or not has_rows(like.mT):
        return summed_to(like, product(a, b, math, masks))
    left, right, out = (TRANSPOSED[mask] for mask in masks)
    return summed_to(like, product(b.mT, a.mT, math, (right, left, out)).mT)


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
    a, b, *ctx.settings = inputs[:6]
    _, ctx.derivative, ctx.names, *operands = inputs[6:]
    ctx.save_for_backward(a, b, *operands)


def backward_with_epilogue(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
    require(bool(ctx.derivative), "an epilogue has no second derivative")
    a, b, *operands = ctx.saved_tensors
    slopes = epilogue_op(a, b, *ctx.settings, ctx.derivative, "", ctx.names, *operands)
    return *gradients(ctx, a, b, grad * slopes.conj()), *[None] * (3 + len(operands))


def as_one_batch(operator: Callable[..., Any], dimensions: tuple[int | None, ...], inputs: tuple[Any, ...]) -> Any:
    """vmap's dimension goes before all that the two matrices broadcast."""
    pairs = zip(inputs[:2], dimensions, strict=False)
    both = [x.unsqueeze(0) if at is None else x.movedim(at, 0) for x, at in pairs]
    rank = max(x.dim() for x in both)
    return operator(*(x[(slice(None), *[None] * (rank - x.dim()))] for x in both), *inputs[2:])


SETTINGS = "Tensor a, Tensor b, str a_mask, str b_mask, str out_mask, str math"
matmul_op = define(f"matmul({SETTINGS}) -> Tensor", multiply, empty_product, save, backward, as_one_batch)
epilogue_op = define(
    f"matmul_with_epilogue({SETTINGS}, str expression, str derivative, str names, Tensor[] operands) -> Tensor",
    multiply_with_epilogue,
    empty_product,
    save_with_epilogue,
    backward_with_epilogue,
)


def product_with(epilogue: Epilogue, a: Tensor, b: Tensor, math: str, masks: tuple[str, str, str]) -> Tensor:
    operands = list(epilogue.tensors.values())
    require_tensors(*operands)
    if torch.is_grad_enabled():
        has_gradient = bool(epilogue.derivative) or not (a.requires_grad or b.requires_grad)
        require(has_gradient, "an input needs a gradient, but the epilogue has no derivative")
        require(not any(t.requires_grad for t in operands), "an epilogue's tensors get no gradient, so detach them")
    names = " ".join(epilogue.tensors)
    require(len(names.split()) == len(operands), f"an epilogue's tensors cannot be named {list(epilogue.tensors)}")
    return epilogue_op(a, b, *masks, math, epilogue.expression, epilogue.derivative, names, *operands)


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
    require_tensors(a, b)
    require(a.dim() > 0 and b.dim() > 0, "matmul takes no scalars")
    masks = (a_mask, b_mask, out_mask)
    left = autocast(a if a.dim() > 1 else a.unsqueeze(0))
    right = autocast(b if b.dim() > 1 else b.unsqueeze(1))
    given = Epilogue(epilogue) if isinstance(epilogue, str) else epilogue
    if given is not None and given.expression:
        out = product_with(given, left, right, math, masks)
    elif left.dim() > 2 and right.dim() == 2 and not a_mask and not out_mask and left.is_contiguous():
        # As one tall product, B's gradient needs no sum over the batches.
        out = product(left.flatten(0, -2), right, math, masks).unflatten(0, left.shape[:-1])
    else:
        out = product(left, right, math, masks)
    if a.dim() == 1:
        out = out.squeeze(-2)
    return out.squeeze(-1) if b.dim() == 1 else out
