"""Switches a model's layers over, and says what that changed.

A module is only marked. Its class's forward is wrapped, once, in a function that looks for the mark. Nothing is bound
to a module, so every way of copying one gives a copy that uses its own weights, and dropping one frees it.
"""

import functools
import types
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from tilegemm.words import MATHS

from . import advice, forwards
from .dispatch import PLAIN_TYPES
from .forwards import is_bare, name_of, stored
from .four_bits import QuantizedLinear
from .tensors import HALVES, autocast_type

Model = TypeVar("Model", bound=torch.nn.Module)

# Accelerate keeps a hooked module's bound forward under the second name, and puts it back under the first.
BOUND_FORWARDS = ("forward", "_old_forward")


def why_not_a(weight: Any) -> str:
    """What keeps a weight from tilegemm, or nothing."""
    if weight is None:
        return "its weight is computed at each call"
    if type(weight) not in PLAIN_TYPES:
        return f"its weight is a {type(weight).__name__}"
    if not weight.is_cuda:
        return f"its weight is on {weight.device} for now"
    return "" if advice.has_timings(weight.device.index) else advice.UNKNOWN_GPU


def explain_layer(layer: Any, is_transposed: bool = False) -> str:
    weight = stored(layer, "weight")
    cause = why_not_a(weight)
    if layer._tilegemm.math == "batch_invariant" and cause in ("", advice.UNKNOWN_GPU):
        return "converted: batch-invariant, in every call"
    if cause:
        return f"left alone: {cause}"
    dtype = autocast_type(weight.dtype)
    math = advice.math_for(dtype, layer._tilegemm.math)
    outputs, inputs = weight.shape[::-1] if is_transposed else weight.shape
    least = advice.least_rows(outputs, inputs, dtype, math, weight.device.index)
    if isinstance(least, str):
        return f"left alone: {least}"
    if dtype in layer._tilegemm.left_types:
        return "left alone: its size has changed, so it must go through `convert` again"
    return f"converted: {math} math, from {least} rows on"


def why_not_fused(weight: Any, activation: Any, classes: tuple[str, ...]) -> str:
    if not is_bare(activation, *classes):
        return "its activation is hooked, or is not one that gains from fusing"
    return why_not_a(weight) or ("" if autocast_type(weight.dtype) in HALVES else "only 16-bit products are fused")


def explain_gpt2_mlp(mlp: Any) -> str:
    if not is_bare(mlp.c_fc, forwards.CONV1D):
        return "left alone: its first layer is hooked or replaced"
    cause = why_not_fused(stored(mlp.c_fc, "weight"), mlp.act, forwards.SLOW_GELUS)
    fused = "converted: its activation is one kernel, and without a gradient its first layer is in it"
    return f"left alone: {cause}" if cause else fused


def explain_gated_mlp(mlp: Any) -> str:
    if not is_bare(mlp.act_fn, *forwards.SILUS):
        return "left alone: its activation is hooked, or is not SiLU"
    gate = "converted: a large gate is one kernel"
    if any(forwards.weight_if_fusable(layer) is None for layer in (mlp.gate_proj, mlp.up_proj)):
        return f"{gate}. Its layers stay apart, since they have a bias, or are hooked or replaced"
    cause = why_not_fused(stored(mlp.gate_proj, "weight"), mlp.act_fn, forwards.SILUS)
    return (
        f"{gate}. Its layers stay apart, since {cause}"
        if cause
        else f"{gate}, and without a gradient its two layers are in it"
    )


def explain_experts(module: Any) -> str:
    if module.config._experts_implementation not in forwards.OWN_EXPERTS:
        return "left alone: its config names an implementation of its own"
    cause = why_not_fused(stored(module, "gate_up_proj"), module.act_fn, forwards.SILUS)
    return (
        f"left alone: {cause}"
        if cause
        else f"converted: grouped products, from {advice.LEAST_ROUTED_ROWS} routed rows on"
    )


class Recipe(NamedTuple):
    forward: Callable[..., Tensor | None]
    explain: Callable[[Any], str]
    arguments: int = 1


def in_transformers(folder: str, name: str) -> str:
    return f"transformers.models.{folder}.modeling_{folder}.{name}"


RECIPES = {
    forwards.LINEAR: Recipe(forwards.dense_layer, explain_layer),
    forwards.CONV1D: Recipe(forwards.conv1d, functools.partial(explain_layer, is_transposed=True)),
    in_transformers("gpt2", "GPT2MLP"): Recipe(forwards.gpt2_mlp, explain_gpt2_mlp),
    in_transformers("mixtral", "MixtralExperts"): Recipe(forwards.experts, explain_experts, 3),
    in_transformers("qwen3_moe", "Qwen3MoeExperts"): Recipe(forwards.experts, explain_experts, 3),
} | {
    in_transformers(family.lower(), f"{family}MLP"): Recipe(forwards.gated_mlp, explain_gated_mlp)
    for family in ("Llama", "Mistral", "Qwen2", "Qwen3")
}


def wrap_forward(kind: Any) -> None:
    if "_tilegemm" in vars(kind):
        return
    plain, (ours, _, count), length = kind.forward, RECIPES[name_of(kind)], len

    def forward(self: Any, *args: Any, **kwargs: Any) -> Any:
        if self._tilegemm is not None and not kwargs and length(args) == count:
            result = ours(self, *args)
            if result is not None:
                return result
        return plain(self, *args, **kwargs)

    # TorchScript compiles the source that is wrapped, but looks its names up in the wrapper's globals. The compiler
    # counts recompilations by code object, so each class has its own.
    wrapper = types.FunctionType(forward.__code__.replace(), plain.__globals__, closure=forward.__closure__)
    kind._tilegemm = None
    kind.forward = functools.update_wrapper(wrapper, plain)


class Mark:
    """A pickled one wraps its class again in the process that loads it."""

    def __init__(self, kind: type, math: str, left_types: tuple[torch.dtype, ...]) -> None:
        wrap_forward(kind)
        self.kind, self.math, self.left_types = kind, math, left_types

    def __reduce__(self) -> tuple[Any, ...]:
        return Mark, (self.kind, self.math, self.left_types)


def owner_of_forward(module: torch.nn.Module) -> Any:
    return next(kind for kind in type(module).__mro__ if "forward" in vars(kind))


def convert(model: Model, math: str = "native") -> Model:
    """Changes the model in place, and returns it. Its classes, parameters and their names stay as they are.

    Each call of a layer then runs on tilegemm if that is faster, and otherwise as it did. `math` is what float layers
    may use: "native", "tf32" or "emulated", which double layers may use too. With "batch_invariant", every call of
    every linear layer runs on tilegemm, however slowly, and nothing is fused.
    """
    MATHS[math]
    is_invariant = math == "batch_invariant"
    for module in model.modules():
        if isinstance(module, QuantizedLinear):
            module.batch_invariant = is_invariant
        kind = owner_of_forward(module)
        if name_of(kind) not in RECIPES:
            continue
        attributes = vars(module)
        weight = stored(module, "weight")
        if is_invariant and name_of(kind) not in (forwards.LINEAR, forwards.CONV1D):
            # Whether these fuse depends on the number of rows.
            attributes["_tilegemm"] = None
            continue
        may_leave = not is_invariant and type(weight) in PLAIN_TYPES and weight.dim() == 2
        attributes["_tilegemm"] = Mark(kind, math, advice.types_that_never_gain(*weight.shape) if may_leave else ())
        for name in BOUND_FORWARDS:
            bound = attributes.get(name)
            if isinstance(bound, types.MethodType) and bound.__func__ is kind.forward.__wrapped__:
                attributes[name] = types.MethodType(kind.forward, bound.__self__)
    return model


def explanation_of(module: Any) -> str:
    """Nothing for a module that has no product for tilegemm to take."""
    kind, attributes = owner_of_forward(module), vars(module)
    if isinstance(module, QuantizedLinear):
        return "converted: four-bit weights" + ", batch-invariant" * module.batch_invariant
    if name_of(kind) not in RECIPES:
        is_related = any(name_of(base) in RECIPES for base in kind.__mro__)
        has_matrices = any(parameter.dim() > 1 for parameter in module.parameters(recurse=False))
        if is_related or (has_matrices and not isinstance(module, torch.nn.Embedding)):
            return f"left alone: {kind.__name__} has a forward that tilegemm does not know"
        return ""
    if attributes.get("_tilegemm") is None:
        is_unfused = "_tilegemm" in attributes
        return "left alone: " + (
            "batch invariance fuses nothing" if is_unfused else "it has not been through `convert`"
        )
    bound = [getattr(attributes[name], "__func__", None) for name in BOUND_FORWARDS if name in attributes]
    if bound and kind.forward not in bound:
        return "left alone, unless that calls the class's forward: other code has replaced its own"
    return RECIPES[name_of(kind)].explain(module)


def explain(model: torch.nn.Module) -> dict[str, str]:
    """For each layer's name, "converted: …" or "left alone: …", with how or why.

    It holds for eager calls, with the model's present types and devices, and with autocast as it is now.
    """
    return {name: words for name, module in model.named_modules() if (words := explanation_of(module))}
