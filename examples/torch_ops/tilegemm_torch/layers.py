"""linear and swiglu."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .dispatch import define
from .launch import REAL, Call, autocast, check_inner, check_types, needs_gradient, require
from .products import gradient_for, product

aten = torch.ops.aten

# Each activation's functor, and the gradient of its input from that of its output and from the input.
ACTIVATIONS: dict[str, tuple[str, Callable[[Tensor, Tensor], Tensor]]] = {
    "": ("", lambda grad, _: grad),
    "relu": ("ep::Relu{}", lambda grad, x: aten.threshold_backward(grad, x, 0)),
    "gelu": ("ep::Gelu{}", aten.gelu_backward),
    "gelu_tanh": ("ep::GeluTanh{}", lambda grad, x: aten.gelu_backward(grad, x, approximate="tanh")),
    "silu": ("ep::Silu{}", aten.silu_backward),
}


def as_matrix(x: Tensor) -> Tensor:
    require(x.dim() > 0, "the input is a scalar")
    return x.flatten(0, -2) if x.dim() > 1 else x.unsqueeze(0)


def check_bias(bias: Tensor | None, outputs: int) -> None:
    if bias is not None and bias.shape != (outputs,):
        raise ValueError(f"tilegemm: the bias is {tuple(bias.shape)}, but the layer has {outputs} outputs")


def empty_outputs(
    x: Tensor, weight: Tensor, bias: Tensor | None, _: str, saves: bool, __: str
) -> tuple[Tensor, Tensor]:
    require(weight.dim() == 2, "a weight is a matrix of outputs x inputs")
    check_inner(x, weight.mT)
    check_bias(bias, weight.shape[0])
    shape = (x.shape[0], weight.shape[0])
    return x.new_empty(shape), x.new_empty(shape if saves else (0,))


def run_linear(
    x: Tensor, weight: Tensor, bias: Tensor | None, activation: str, saves: bool, math: str
) -> tuple[Tensor, Tensor]:
    """The second result is the activation's input, if that is to be saved."""
    check_types(REAL, x, weight, bias, math=math)
    out, saved = empty_outputs(x, weight, bias, activation, saves, math)
    call = Call("linear")
    arguments = [call.view(x), call.view(weight.mT), call.view(out)]
    links = [f"ep::col_bias({call.data(bias)})"] if bias is not None else []
    links += [f"ep::store({call.view(saved)})"] if saves else []
    links += [ACTIVATIONS[activation][0]] if activation else []
    call.run(f"gemm<tg::Math::{math}>({', '.join(arguments)}, ep::chain({', '.join(links)}))")
    return out, saved


def save_linear(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    x, weight, _, ctx.activation, saves, ctx.math = inputs
    require(saves or ctx.activation in ("", "relu"), "this activation's gradient needs its input to be saved")
    ctx.set_materialize_grads(False)
    # ReLU's output has the sign of its input.
    ctx.save_for_backward(x, weight, output[1] if saves else output[0] if ctx.activation else None)


def linear_backward(ctx: Any, grad: Tensor | None, of_saved: Tensor | None) -> tuple[Tensor | None, ...]:
    x, weight, saved = ctx.saved_tensors
    if grad is not None:
        grad = ACTIVATIONS[ctx.activation][1](grad, saved)
    if of_saved is not None and of_saved.dim() == 2:
        grad = of_saved if grad is None else grad + of_saved
    if grad is None:
        return (None,) * 6
    needs = ctx.needs_input_grad
    of_x = product(grad, weight, ctx.math) if needs[0] else None
    of_weight = gradient_for(weight, grad.mT, x, ctx.math) if needs[1] else None
    return of_x, of_weight, grad.sum(0) if needs[2] else None, None, None, None


linear_op = define("linear", run_linear, empty_outputs, save_linear, linear_backward)


def linear(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, activation: str = "", *, math: str = "native"
) -> Tensor:
    """activation(x @ weight.T + bias), where that is "relu", "gelu", "gelu_tanh", "silu" or none."""
    require(activation in ACTIVATIONS, 'the activation is "relu", "gelu", "gelu_tanh", "silu" or ""')
    require(weight.dim() == 2, "a weight is a matrix of outputs x inputs")
    matrix, weight = as_matrix(autocast(x)), autocast(weight)
    if bias is None and not activation:
        out = product(matrix, weight.mT, math)
    else:
        saves = activation not in ("", "relu") and needs_gradient(x, weight, bias)
        out, _ = linear_op(matrix, weight, None if bias is None else autocast(bias), activation, saves, math)
    return out.view(*x.shape[:-1], weight.shape[0])


def empty_gated(x: Tensor, gate: Tensor, up: Tensor, saves: bool) -> tuple[Tensor, Tensor, Tensor]:
    require(gate.dim() == 2 and gate.shape == up.shape, "the gate and up weights must be matrices of one size")
    check_inner(x, gate.mT)
    shape = (x.shape[0], gate.shape[0])
    return x.new_empty(shape), x.new_empty(shape if saves else (0,)), x.new_empty(shape if saves else (0,))


def run_swiglu(x: Tensor, gate: Tensor, up: Tensor, saves: bool) -> tuple[Tensor, Tensor, Tensor]:
    """The other results are the two products, if those are to be saved."""
    check_types(REAL, x, gate, up)
    out, *saved = empty_gated(x, gate, up, saves)
    call = Call("swiglu")
    if saves:
        # Storing three matrices from one product's epilogue would leave the tensor cores idle for longer than this.
        saved = [product(x, gate.mT), product(x, up.mT)]
        pointers = ", ".join(call.data(tensor) for tensor in (*saved, out))
        call.run(f"gate(Gating<{REAL[x.dtype]}>{{{pointers}}}, t0)")
    else:
        halves = ", ".join(f"{call.view(weight.contiguous())}.transposed()" for weight in (gate, up))
        call.run(f"gemm({call.view(x)}, tg::interleaved({halves}), {call.view(out)}, ep::SwiGlu{{}})")
    return out, saved[0], saved[1]


def empty_gradients(_: Tensor, gated: Tensor, __: Tensor, x: Tensor, *___: Any) -> tuple[Tensor, Tensor, Tensor]:
    return x.new_empty(x.shape), gated.new_empty(gated.shape), gated.new_empty(gated.shape)


def run_swiglu_backward(
    grad: Tensor, gated: Tensor, raised: Tensor, x: Tensor, gate: Tensor, up: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of x and of the two products."""
    of_x, of_gated, of_raised = empty_gradients(grad, gated, raised, x)
    call = Call("swiglu")
    pointers = ", ".join(call.data(tensor) for tensor in (gated, raised, of_gated, grad, of_raised))
    call.run(f"gate(Gating<{REAL[x.dtype]}>{{{pointers}}}, t0)")
    call = Call("swiglu")
    call.run(f"gemm_twice({', '.join(call.view(tensor) for tensor in (of_gated, gate, of_raised, up, of_x))})")
    return of_x, of_gated, of_raised


def save_swiglu(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor, Tensor]) -> None:
    require(inputs[3], "swiglu's gradient needs its products to be saved")
    ctx.mark_non_differentiable(*output[1:])
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*output[1:], *inputs[:3])


def swiglu_backward(ctx: Any, grad: Tensor | None, *_: Tensor | None) -> tuple[Tensor | None, ...]:
    if grad is None:
        return (None,) * 4
    gated, raised, x, *weights = ctx.saved_tensors
    of_x, *of_products = swiglu_backward_op(grad, gated, raised, x, *weights)
    of_weights = [
        gradient_for(weight, of_product.mT, x, "native") if needed else None
        for weight, of_product, needed in zip(weights, of_products, ctx.needs_input_grad[1:3], strict=True)
    ]
    return of_x, *of_weights, None


swiglu_op = define("swiglu", run_swiglu, empty_gated, save_swiglu, swiglu_backward)
swiglu_backward_op = define("swiglu_backward", run_swiglu_backward, empty_gradients)


def swiglu(x: Tensor, gate: Tensor, up: Tensor) -> Tensor:
    """silu(x @ gate.T) * (x @ up.T)"""
    out = swiglu_op(as_matrix(autocast(x)), autocast(gate), autocast(up), needs_gradient(x, gate, up))[0]
    return out.view(*x.shape[:-1], gate.shape[0])
