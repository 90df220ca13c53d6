"""Switches a model's linear layers over."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor

from .layers import linear, swiglu

Model = TypeVar("Model", bound=torch.nn.Module)


def takes(x: Tensor) -> bool:
    return bool(x.is_cuda and not x.is_nested and x.is_floating_point() and x.layout == torch.strided)


def plain_linear(module: Any, x: Tensor) -> Tensor:
    return linear(x, module.weight, module.bias)


def conv1d(module: Any, x: Tensor) -> Tensor:
    """GPT-2's layer, whose weight is inputs x outputs."""
    return linear(x, module.weight.mT, module.bias)


def gated_mlp(module: Any, x: Tensor) -> Tensor:
    if not is_plain(module):
        return original(module, x)
    out: Tensor = module.down_proj(swiglu(x, module.gate_proj.weight, module.up_proj.weight))
    return out


def is_plain(mlp: Any) -> bool:
    """Fusing skips the calls of three modules, so nothing may have wrapped or hooked those."""
    layers = (mlp.gate_proj, mlp.up_proj)
    hooked = any(
        part._forward_hooks or part._forward_pre_hooks or part._backward_hooks for part in (*layers, mlp.act_fn)
    )
    are_bare = all(type(layer) is torch.nn.Linear and layer.bias is None for layer in layers)
    return are_bare and not hooked and type(mlp.act_fn).__name__ in ("SiLU", "SiLUActivation")


def original(module: Any, x: Tensor) -> Tensor:
    out: Tensor = type(module).forward(module, x)
    return out


# By name, so that Hugging Face's transformers need not be installed. Subclasses may compute something else.
FORWARDS: dict[str, Callable[[Any, Tensor], Tensor]] = {
    "torch.nn.modules.linear.Linear": plain_linear,
    "transformers.pytorch_utils.Conv1D": conv1d,
    **{
        f"transformers.models.{family.lower()}.modeling_{family.lower()}.{family}MLP": gated_mlp
        for family in ("Llama", "Mistral", "Qwen2", "Qwen3")
    },
}


def forward(ours: Callable[[Any, Tensor], Tensor], module: Any, x: Tensor) -> Tensor:
    return ours(module, x) if takes(x) else original(module, x)


def convert(model: Model) -> Model:
    """Changes the model in place, and returns it. Its classes, parameters and their names stay as they are."""
    for module in model.modules():
        ours = FORWARDS.get(f"{type(module).__module__}.{type(module).__name__}")
        if ours is not None and "forward" not in vars(module):
            module.forward = functools.partial(forward, ours, module)
    return model
