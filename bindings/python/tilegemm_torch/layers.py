"""linear."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tilegemm._native import DIRECT, Link, apply_layer, gemm
from tilegemm.words import ACTIVATIONS, MATHS, require

from .dispatch import by_rows, define, route
from .products import gradient_for
from .tensors import REAL, allocate, autocast, check_types, matrix, needs_gradient, require_tensors

aten = torch.ops.aten


def silu_backward(grad: Tensor, x: Tensor) -> Tensor:
    """PyTorch's kernel has no derivative of its own."""
    if not torch.is_grad_enabled():
        return aten.silu_backward(grad, x)
    share = x.sigmoid()
    return grad * share * (1 + x * (1 - share))


# The gradient of each activation's input, from that of its output and from the input.
SLOPES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "": lambda grad, _: grad,
    "relu": lambda grad, x: aten.threshold_backward(grad, x, 0),
    "gelu": aten.gelu_backward,
    "gelu_tanh": lambda grad, x: aten.gelu_backward(grad, x, approximate="tanh"),
    "silu": silu_backward,
}


def as_matrix(x: Tensor) -> Tensor:
    return x if x.dim() == 2 else x.flatten(0, -2) if x.dim() > 2 else x.unsqueeze(0)


def empty_output(x: Tensor, inputs: int, outputs: int, bias: Tensor | None) -> Tensor:
    shape = x.shape
    if not shape or shape[-1] != inputs:
        raise ValueError(f"tilegemm: the input is {tuple(shape)}, but the layer takes {inputs} features")
    if bias is not None and bias.shape != (outputs,):
        raise ValueError(f"tilegemm: the bias is {tuple(bias.shape)}, but the layer has {outputs} outputs")
    return x.new_empty((*shape[:-1], outputs))


def empty_linear(x: Tensor, weight: Tensor, bias: Tensor | None, *_: Any) -> Tensor:
    shape = weight.shape
    require(len(shape) == 2, "a weight is a matrix of outputs x inputs")
    return empty_output(x, shape[1], shape[0], bias)


def run_linear(
    x: Tensor, weight: Tensor, bias: Tensor | None, activation: str, math: str, before: Tensor | None = None
) -> Tensor:
    """Also writes the activation's input to `before`."""
    check_types(REAL, x, weight, bias, math=math)
    require(weight.dim() == 2, "a weight is a matrix of outputs x inputs")
    links = ACTIVATIONS[activation]
    if before is not None:
        links = (Link.store(matrix(before, x.dim() - 1)), *links)
    if bias is not None:
        links = (Link.bias(bias.contiguous()), *links)
    return apply_layer(x, matrix(weight).transposed(), allocate, MATHS[math], links)


def empty_saving(*inputs: Any) -> tuple[Tensor, Tensor]:
    return empty_linear(*inputs), empty_linear(*inputs)


def run_saving(x: Tensor, weight: Tensor, bias: Tensor | None, activation: str, math: str) -> tuple[Tensor, Tensor]:
    before = empty_linear(x, weight, bias)
    return run_linear(x, weight, bias, activation, math, before), before


def save(ctx: Any, inputs: tuple[Any, ...], output: Tensor | tuple[Tensor, Tensor]) -> None:
    x, weight, _, ctx.activation, ctx.math = inputs
    ctx.set_materialize_grads(False)
    # ReLU's output has the sign of its input.
    before = output[1] if isinstance(output, tuple) else output if ctx.activation == "relu" else None
    ctx.save_for_backward(weight, before, x if ctx.needs_input_grad[1] else None)


def backward(ctx: Any, grad: Tensor | None, of_before: Tensor | None = None) -> tuple[Tensor | None, ...]:
    weight, before, x = ctx.saved_tensors
    if grad is not None and ctx.activation:
        require(before is not None, "this graph was traced without a gradient, which its activation must know of")
        grad = SLOPES[ctx.activation](grad, before)
    if of_before is not None:
        grad = of_before if grad is None else grad + of_before
    if grad is None:
        return (None,) * 5
    needs, math = ctx.needs_input_grad, ctx.math
    of_bias = as_matrix(grad).sum(0) if needs[2] else None
    if not torch.compiler.is_compiling() and route((grad, weight, x)) == DIRECT and weight.is_contiguous():
        # The same two products without operators and transposed tensors, which would add half to the host's time.
        of_x = apply_layer(grad, matrix(weight), allocate, MATHS[math], ()) if needs[0] else None
        of_weight = torch.empty_like(weight) if needs[1] else None
        if of_weight is not None:
            rows = x.dim() - 1
            gemm(matrix(grad, rows).transposed(), matrix(x, rows), matrix(of_weight), allocate, MATHS[math])
    else:
        of_x = linear_op(grad, weight.mT, None, "", math) if needs[0] else None
        of_weight = gradient_for(weight, as_matrix(grad).mT, as_matrix(x), math) if needs[1] else None
    return of_x, of_weight, of_bias, None, None


ARGUMENTS = "(Tensor x, Tensor weight, Tensor? bias, str activation, str math)"
linear_op = define(f"linear{ARGUMENTS} -> Tensor", run_linear, empty_linear, save, backward, by_rows)
saving_op = define(f"linear_saving{ARGUMENTS} -> (Tensor, Tensor)", run_saving, empty_saving, save, backward, by_rows)


def linear(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, activation: str = "", *, math: str = "native"
) -> Tensor:
    """activation(x @ weight.T + bias), where that is "relu", "gelu", "gelu_tanh", "silu" or none."""
    require_tensors(x, weight, x if bias is None else bias)
    if torch.is_autocast_enabled("cuda"):
        x, weight, bias = autocast(x), autocast(weight), None if bias is None else autocast(bias)
    if activation not in ("", "relu") and needs_gradient(x, weight, bias):
        return saving_op(x, weight, bias, activation, math)[0]
    return linear_op(x, weight, bias, activation, math)
