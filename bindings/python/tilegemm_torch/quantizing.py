"""Rounds a model's linear layers to four bits."""

from collections import Counter
from collections.abc import Collection
from typing import Any, TypeVar

import torch
from torch import Tensor

from tilegemm.words import require

from .dispatch import PLAIN_TYPES
from .forwards import CONV1D, LINEAR, is_bare, name_of, stored
from .four_bits import QuantizedLinear
from .tensors import REAL

Model = TypeVar("Model", bound=torch.nn.Module)

# The shares of a group's range that its codes may cover. Clipping a few large weights makes the rest finer.
COVERED_SHARES = (1.0, 0.95, 0.9, 0.85, 0.8)


def rounded(weight: Tensor, size: int) -> tuple[Tensor, Tensor, Tensor]:
    """Of outputs x inputs weights: the codes, scales and zero points, with the least squared error in each group."""
    inputs = weight.shape[1]
    groups = torch.nn.functional.pad(weight.float(), (0, -inputs % size)).unflatten(1, (-1, size))
    low, high = groups.amin(-1, keepdim=True).clamp(max=0), groups.amax(-1, keepdim=True).clamp(min=0)

    def codes_for(scales: Tensor, zeros: Tensor) -> Tensor:
        return ((groups / scales).round() + zeros).clamp(0, 15)

    def attempt(share: float) -> Tensor:
        scales = (share * (high / 15 - low / 15)).clamp(min=torch.finfo(weight.dtype).tiny).to(weight.dtype).float()
        zeros = (-share * low / scales).round().clamp(0, 15)
        errors = ((codes_for(scales, zeros) - zeros) * scales - groups).square().sum(-1, keepdim=True)
        return torch.stack((errors, scales, zeros))

    best = attempt(COVERED_SHARES[0])
    for share in COVERED_SHARES[1:]:
        other = attempt(share)
        best = torch.where(other[0] < best[0], other, best)
    _, scales, zeros = best
    codes = codes_for(scales, zeros).to(torch.uint8).flatten(1)[:, :inputs]
    return codes.mT, scales[..., 0].mT.to(weight.dtype), zeros[..., 0].mT


def weight_of(layer: Any) -> Tensor:
    weight = layer.weight.detach()
    return weight.mT if name_of(type(layer)) == CONV1D else weight


def quantized(layer: Any, group_size: int) -> QuantizedLinear:
    weight = weight_of(layer)
    size = weight.shape[1] if group_size == -1 else min(group_size, weight.shape[1])
    bias = None if layer.bias is None else layer.bias.detach()
    result = QuantizedLinear(*rounded(weight, size), bias, group_size=size)
    result.train(layer.training)
    return result


def quantize(model: Model, group_size: int = 128, *, exclude: Collection[str] = ()) -> Model:
    """Replaces the model's linear layers by QuantizedLinear ones, and returns it. One layer gives a new one.

    `group_size` inputs share a scale: a multiple of 16, or -1 for all. `exclude` names modules to keep as they are,
    with all that is in them. A language model's output layer is kept too, and so is one whose weight is shared.
    """
    require(group_size == -1 or (group_size > 0 and group_size % 16 == 0), "a group has a multiple of 16 inputs, or -1")
    modules = dict(model.named_modules(remove_duplicate=False))
    names = [exclude] if isinstance(exclude, str) else list(exclude)
    for name in names:
        require(name in modules, f"the model has no module named {name!r} to exclude")
    kept = {id(module) for name in names for module in modules[name].modules()}
    if hasattr(model, "get_output_embeddings"):
        kept.add(id(model.get_output_embeddings()))
    owners = Counter(id(parameter) for module in model.modules() for parameter in module.parameters(recurse=False))

    layers = []
    for name, module in modules.items():
        if name_of(type(module)) not in (LINEAR, CONV1D) or id(module) in kept or owners[id(module.weight)] > 1:
            continue
        what = f"the layer {name!r} cannot be quantised, so exclude it"
        weight = stored(module, "weight")
        require(is_bare(module, LINEAR, CONV1D), f"{what}: it is hooked or wrapped")
        is_ordinary = type(weight) in PLAIN_TYPES and not weight.is_meta and weight.dtype in REAL[:3]
        require(is_ordinary, f"{what}: its weight is not an ordinary tensor of float, half or bfloat16")
        require(weight.numel() > 0 and weight_of(module).shape[1] % 2 == 0, f"{what}: its inputs are none, or odd")
        require(bool(weight.isfinite().all()), f"{what}: its weight has Inf or NaN")
        layers.append(name)

    # Each float layer is freed as soon as it has been replaced.
    del modules
    replacements: dict[int, Any] = {}
    identities = {name: id(model.get_submodule(name)) for name in layers}
    for name, identity in identities.items():
        if identity not in replacements:
            replacements[identity] = quantized(model.get_submodule(name), group_size)
        if name:
            model.set_submodule(name, replacements[identity])
    result: Model = replacements.get(id(model), model)
    return result
