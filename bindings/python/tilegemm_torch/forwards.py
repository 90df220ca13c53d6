"""What a converted module of each class does. Each function returns None where the module's own forward is better."""

from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling
from torch.nn.functional import gelu
from torch.nn.modules import module as modules
from torch.utils._device import DeviceContext

from tilegemm._native import DIRECT

from . import advice
from .dispatch import PLAIN_TYPES, is_exporting, is_observed, is_plain, route
from .experts import mixture
from .gating import gate_op, run_swiglu
from .layers import linear
from .tensors import HALVES, REAL, autocast, autocast_type, needs_gradient

# Classes go by name, so that Hugging Face's transformers need not be installed.
LINEAR = "torch.nn.modules.linear.Linear"
CONV1D = "transformers.pytorch_utils.Conv1D"
SILUS = ("torch.nn.modules.activation.SiLU", "transformers.activations.SiLUActivation")
# These take eight kernels.
SLOW_GELUS = ("transformers.activations.NewGELUActivation",)
OWN_EXPERTS = (None, "auto", "eager", "batched_mm", "grouped_mm")


def name_of(kind: type) -> str:
    return f"{kind.__module__}.{kind.__name__}"


def stored(module: Any, name: str) -> Any:
    """Reading a parametrised weight computes it, which may change its module, so that is not stored."""
    found = module._parameters.get(name)
    return found if found is not None else module.__dict__.get(name)


def may_take(*tensors: Any) -> bool:
    """Whatever watches, transforms or exports a model is to see PyTorch's own operators, and so is a subclass."""
    if is_compiling():
        is_seen = is_exporting() or torch._C._are_functorch_transforms_active()
        return not is_seen and all(type(t) in PLAIN_TYPES and t.is_cuda and not t.is_nested for t in tensors)
    if torch._C._len_torch_function_stack() and not all(
        isinstance(mode, DeviceContext) for mode in torch.overrides._get_current_function_mode_stack()
    ):
        return False
    return not is_observed() and all(map(is_plain, tensors))


def type_of(x: Tensor, *weights: Tensor) -> torch.dtype | None:
    """In which they multiply, or None if PyTorch is to refuse them."""
    dtype, device = autocast_type(x.dtype), x.device
    for weight in weights:
        if weight.device != device or (weight.dtype != dtype and autocast_type(weight.dtype) != dtype):
            return None
    return dtype


def is_bare(module: Any, *classes: str) -> bool:
    """Fusing skips a module's call, so nothing may have replaced, wrapped or hooked it."""
    return (
        name_of(type(module)) in classes
        and "forward" not in module.__dict__
        and not (
            module._forward_hooks or module._forward_pre_hooks or module._backward_hooks or module._backward_pre_hooks
        )
        and not (modules._global_forward_hooks or modules._global_forward_pre_hooks)
        and not (modules._global_backward_hooks or modules._global_backward_pre_hooks)
    )


def parameters_of(layer: Any, x: Tensor, is_transposed: bool) -> tuple[Tensor, Tensor | None, torch.dtype] | None:
    """The weight as outputs x inputs, the bias, and the type of their product with x, if tilegemm can take them."""
    weight, bias = stored(layer, "weight"), stored(layer, "bias")
    tensors = (weight,) if bias is None else (weight, bias)
    if (bias is None and layer.bias is not None) or not may_take(x, *tensors) or weight.dim() != 2 or x.dim() == 0:
        return None
    outputs, inputs = weight.shape[::-1] if is_transposed else weight.shape
    dtype = type_of(x, *tensors)
    if dtype is None or x.shape[-1] != inputs or (bias is not None and bias.shape != (outputs,)):
        return None
    return weight.mT if is_transposed else weight, bias, dtype


def dense_layer(layer: Any, x: Tensor, is_transposed: bool = False) -> Tensor | None:
    # Most calls leave here, so that a model which waits for its host loses nothing.
    if type(x) not in PLAIN_TYPES or x.dtype in layer._tilegemm.left_types:
        return None
    if layer._tilegemm.math == "batch_invariant":
        found = parameters_of(layer, x, is_transposed)
        return None if found is None or found[2] not in REAL else linear(x, found[0], found[1], math="batch_invariant")
    if is_compiling():
        # The compiler pads unaligned matrices itself. A look at a size would make a graph depend on it.
        if autocast_type(x.dtype) in HALVES or not may_take(x):
            return None
    elif torch._C._is_tracing() or x.numel() < advice.LEAST_ROWS * advice.LEAST_SIDE:
        return None
    weight = stored(layer, "weight")
    if type(weight) not in PLAIN_TYPES or weight.dim() != 2:
        return None
    dtype = autocast_type(x.dtype)
    if (dtype in HALVES and advice.is_aligned(*weight.shape)) or not weight.is_cuda:
        return None
    math = advice.math_for(dtype, layer._tilegemm.math)
    outputs, inputs = weight.shape[::-1] if is_transposed else weight.shape
    least = advice.least_rows(int(outputs), int(inputs), dtype, math, weight.device.index)
    if isinstance(least, str) or x.numel() < least * inputs:
        return None
    found = parameters_of(layer, x, is_transposed)
    return None if found is None else linear(x, found[0], found[1], math=math)


def conv1d(layer: Any, x: Tensor) -> Tensor | None:
    """GPT-2's layer, whose weight is inputs x outputs."""
    return dense_layer(layer, x, True)


def fuses_on(dtype: torch.dtype | None, x: Tensor) -> bool:
    return dtype in HALVES and advice.has_timings(x.device.index)


def gpt2_mlp(mlp: Any, x: Tensor) -> Tensor | None:
    if is_compiling() or not is_bare(mlp.c_fc, CONV1D) or not is_bare(mlp.act, *SLOW_GELUS):
        return None
    found = parameters_of(mlp.c_fc, x, True)
    if found is None or not fuses_on(found[2], x):
        return None
    weight, bias, _ = found
    # A gradient needs the activation's input. Storing that from the product's epilogue costs more than one more kernel.
    is_trained = needs_gradient(x, weight, bias)
    inner = gelu(mlp.c_fc(x), approximate="tanh") if is_trained else linear(x, weight, bias, "gelu_tanh")
    out: Tensor = mlp.dropout(mlp.c_proj(inner))
    return out


def weight_if_fusable(layer: Any) -> Any:
    own = layer._parameters if is_bare(layer, LINEAR) else {}
    return own.get("weight") if own.get("bias", False) is None else None


def gated_mlp(mlp: Any, x: Tensor) -> Tensor | None:
    # A module's attributes are slow to find, unlike the entries of its own tables.
    parts = mlp._modules
    if is_compiling() or not is_bare(parts.get("act_fn"), *SILUS) or not may_take(x):
        return None
    gate, up = weight_if_fusable(parts.get("gate_proj")), weight_if_fusable(parts.get("up_proj"))
    if (
        gate is not None
        and up is not None
        and route((x, gate, up)) == DIRECT
        and fuses_on(type_of(x, gate, up), x)
        and gate.shape == up.shape
        and gate.shape[1:] == x.shape[-1:]
    ):
        inner = run_swiglu(autocast(x), autocast(gate), autocast(up))
    else:
        gated, raised = mlp.gate_proj(x), mlp.up_proj(x)
        is_large = is_plain(gated) and gated.numel() >= advice.LEAST_GATED_ENTRIES and is_plain(raised)
        fits = is_large and gated.dtype in REAL and gated.dtype == raised.dtype and gated.shape == raised.shape
        inner = gate_op(gated, raised) if fits else mlp.act_fn(gated) * raised
    out: Tensor = mlp.down_proj(inner)
    return out


def experts(module: Any, x: Tensor, choices: Tensor, shares: Tensor) -> Tensor | None:
    if is_compiling() or module.config._experts_implementation not in OWN_EXPERTS or not is_bare(module.act_fn, *SILUS):
        return None
    weights = stored(module, "gate_up_proj"), stored(module, "down_proj")
    if not may_take(x, choices, shares, *weights) or choices.numel() < advice.LEAST_ROUTED_ROWS:
        return None
    fits = x.dim() == choices.dim() == 2 and choices.shape == shares.shape and len(x) == len(choices)
    return mixture(x, choices, shares, *weights) if fits and fuses_on(type_of(x, *weights), x) else None
