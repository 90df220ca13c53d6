"""Switches a model's linear layers over."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

from .layers import linear, swiglu

Model = TypeVar("Model", bound=torch.nn.Module)
Forward = Callable[[Any, Tensor], Tensor]

# Classes go by name, so that Hugging Face's transformers need not be installed. Subclasses may compute something else.
LINEAR = "torch.nn.modules.linear.Linear"
CONV1D = "transformers.pytorch_utils.Conv1D"
ACTIVATIONS = {
    "torch.nn.modules.activation.ReLU": "relu",
    "torch.nn.modules.activation.SiLU": "silu",
    "transformers.activations.SiLUActivation": "silu",
    "transformers.activations.GELUActivation": "gelu",
    "transformers.activations.GELUTanh": "gelu_tanh",
    "transformers.activations.NewGELUActivation": "gelu_tanh",
}


def takes(x: Tensor) -> bool:
    return bool(x.is_cuda and not x.is_nested and x.is_floating_point() and x.layout == torch.strided)


def plain_linear(module: Any, x: Tensor) -> Tensor:
    return linear(x, module.weight, module.bias)


def conv1d(module: Any, x: Tensor) -> Tensor:
    """GPT-2's layer, whose weight is inputs x outputs."""
    return linear(x, module.weight.mT, module.bias)


def gated_mlp(module: Any, x: Tensor) -> Tensor:
    layers = (module.gate_proj, module.up_proj)
    are_plain = all(is_bare(layer, LINEAR) and layer.bias is None for layer in layers)
    if not are_plain or activation_of(module.act_fn) != "silu":
        return original(module, x)
    out: Tensor = module.down_proj(swiglu(x, module.gate_proj.weight, module.up_proj.weight))
    return out


def gpt2_mlp(module: Any, x: Tensor) -> Tensor:
    activation = activation_of(module.act)
    if not is_bare(module.c_fc, CONV1D) or activation is None:
        return original(module, x)
    out: Tensor = module.dropout(module.c_proj(linear(x, module.c_fc.weight.mT, module.c_fc.bias, activation)))
    return out


def class_of(module: torch.nn.Module) -> str:
    return f"{type(module).__module__}.{type(module).__name__}"


def is_bare(module: Any, class_name: str) -> bool:
    """Fusing skips a module's call, so nothing may have replaced, wrapped or hooked it."""
    is_wrapped = "forward" in vars(module) and not is_bound_to(module, module.forward)
    hooks = module._forward_hooks, module._forward_pre_hooks, module._backward_hooks, module._backward_pre_hooks
    return class_of(module) == class_name and not is_wrapped and not any(hooks)


def activation_of(module: Any) -> str | None:
    """What `linear` calls it, if it can be fused."""
    name = class_of(module)
    return ACTIVATIONS[name] if name in ACTIVATIONS and is_bare(module, name) else None


def original(module: Any, x: Tensor) -> Tensor:
    out: Tensor = type(module).forward(module, x)
    return out


FORWARDS: dict[str, Forward] = {
    LINEAR: plain_linear,
    CONV1D: conv1d,
    "transformers.models.gpt2.modeling_gpt2.GPT2MLP": gpt2_mlp,
    **{
        f"transformers.models.{family.lower()}.modeling_{family.lower()}.{family}MLP": gated_mlp
        for family in ("Llama", "Mistral", "Qwen2", "Qwen3")
    },
}


def forward(ours: Forward, module: Any, x: Tensor) -> Tensor:
    return ours(module, x) if takes(x) else original(module, x)


def attach(ours: Forward, module: torch.nn.Module) -> None:
    """A function in a module's own attributes is bound to that module, so each way of copying it must bind afresh."""
    vars(module).update(
        forward=functools.partial(forward, ours, module),
        __reduce_ex__=functools.partial(reduce, ours, module),
        _replicate_for_data_parallel=functools.partial(replicate, ours, module),
    )


def is_bound_to(module: torch.nn.Module, attribute: object) -> bool:
    is_ours = isinstance(attribute, functools.partial) and attribute.func in (forward, reduce, replicate)
    return is_ours and cast(Any, attribute).args[-1] is module


def blank(ours: Forward, kind: type[torch.nn.Module]) -> torch.nn.Module:
    module = object.__new__(kind)
    attach(ours, module)
    return module


def reduce(ours: Forward, module: torch.nn.Module, _protocol: int) -> tuple[Any, ...]:
    """For copy and pickle."""
    state = {name: value for name, value in cast(Any, module).__getstate__().items() if not is_bound_to(module, value)}
    return blank, (ours, type(module)), state


def replicate(ours: Forward, module: Any) -> torch.nn.Module:
    replica: torch.nn.Module = type(module)._replicate_for_data_parallel(module)
    wrappers = {"forward": module.forward} if not is_bound_to(module, module.forward) else {}
    attach(ours, replica)
    vars(replica).update(wrappers)
    return replica


def convert(model: Model) -> Model:
    """Changes the model in place, and returns it. Its classes, parameters and their names stay as they are."""
    for module in model.modules():
        ours = FORWARDS.get(class_of(module))
        if ours is not None and "forward" not in vars(module):
            attach(ours, module)
    return model
