"""swiglu, and its gate as an operator of its own."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tilegemm._native import Link, LinkKind, apply_layer
from tilegemm.words import MATHS, require

from .dispatch import by_rows, define
from .layers import empty_linear, linear_op, silu_backward
from .tensors import REAL, allocate, autocast, check_types, matrix, needs_gradient, require_tensors

# PyTorch's jiterator compiles these, with float for T if the tensors have 16 bits.
GATE = "template <typename T> T tilegemm_gate(T gate, T up) { return up * gate / (T(1) + ::exp(-gate)); }"
GATE_BACKWARD = """template <typename T> void tilegemm_gate_backward(T grad, T gate, T up, T& of_gate, T& of_up) {
  const T share = T(1) / (T(1) + ::exp(-gate));
  of_gate = grad * up * share * (T(1) + gate * (T(1) - share));
  of_up = grad * gate * share;
}"""
SWIGLU = (Link(LinkKind.swiglu),)


@functools.cache
def kernels() -> tuple[Callable[..., Any], Callable[..., Any]]:
    jiterator = torch.cuda.jiterator
    return jiterator._create_jit_fn(GATE), jiterator._create_multi_output_jit_fn(GATE_BACKWARD, 2)


def empty_like(first: Tensor, *_: Any) -> Tensor:
    return first.new_empty(first.shape)


def run_gate(gate: Tensor, up: Tensor) -> Tensor:
    return kernels()[0](gate, up).contiguous()


def run_gate_backward(grad: Tensor, gate: Tensor, up: Tensor) -> tuple[Tensor, Tensor]:
    of_gate, of_up = kernels()[1](grad, gate, up)
    return of_gate.contiguous(), of_up.contiguous()


def save(ctx: Any, inputs: tuple[Tensor, ...], output: Any) -> None:
    ctx.save_for_backward(*inputs)


def gate_backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
    gate, up = ctx.saved_tensors
    # A gradient that is to have a gradient is made of PyTorch's own operators.
    if torch.is_grad_enabled():
        return silu_backward(grad * up, gate), grad * torch.nn.functional.silu(gate)
    return gate_backward_op(grad, gate, up)


def run_swiglu(x: Tensor, gate: Tensor, up: Tensor) -> Tensor:
    check_types(REAL, x, gate, up)
    require(gate.dim() == 2, "a weight is a matrix of outputs x inputs")
    weights = matrix(gate.contiguous()).transposed().interleaved(matrix(up.contiguous()).transposed())
    return apply_layer(x, weights, allocate, MATHS["native"], SWIGLU)


def swiglu_backward(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
    """For a graph that was traced where nothing needed a gradient."""
    gradients: tuple[Tensor, ...] = torch.func.vjp(swiglu_in_steps, *ctx.saved_tensors)[1](grad)
    return gradients


gate_op = define("gate(Tensor gate, Tensor up) -> Tensor", run_gate, empty_like, save, gate_backward)
gate_backward_op = define(
    "gate_backward(Tensor grad, Tensor gate, Tensor up) -> (Tensor, Tensor)",
    run_gate_backward,
    lambda grad, *_: (empty_like(grad), empty_like(grad)),
)
swiglu_op = define(
    "swiglu(Tensor x, Tensor gate, Tensor up) -> Tensor",
    run_swiglu,
    lambda x, gate, _: empty_linear(x, gate, None),
    save,
    swiglu_backward,
    by_rows,
)


def swiglu_in_steps(x: Tensor, gate: Tensor, up: Tensor) -> Tensor:
    """Storing three matrices from one product's epilogue would leave the tensor cores idle for longer than this."""
    return gate_op(linear_op(x, gate, None, "", "native"), linear_op(x, up, None, "", "native"))


def swiglu(x: Tensor, gate: Tensor, up: Tensor) -> Tensor:
    """silu(x @ gate.T) * (x @ up.T)"""
    require_tensors(x, gate, up)
    require(gate.shape == up.shape, "the gate and up weights must be matrices of one size")
    inputs = autocast(x), autocast(gate), autocast(up)
    return swiglu_in_steps(*inputs) if needs_gradient(x, gate, up) else swiglu_op(*inputs)
