"""Makes a function an operator of PyTorch's, which eager code calls without the dispatcher."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .launch import needs_gradient

Result = TypeVar("Result")
Save = Callable[[Any, tuple[Any, ...], Any], None]


def is_plain(tensor: Tensor) -> bool:
    """Whether its memory holds its values, on a GPU."""
    return (
        type(tensor) in (Tensor, torch.nn.Parameter)
        and tensor.is_cuda
        and torch._C._has_storage(tensor)
        and not (tensor.is_conj() or tensor.is_neg() or tensor._is_zerotensor())
    )


def is_observed() -> bool:
    """Whether something traces or transforms the operators that run."""
    return bool(
        torch.compiler.is_compiling()
        or torch._C._is_tracing()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
    )


def refuse_tangents(tensors: list[Tensor]) -> None:
    """PyTorch would take a custom operator's result for a constant."""
    if forward_ad._current_level >= 0 and any(forward_ad.unpack_dual(t).tangent is not None for t in tensors):
        raise RuntimeError("tilegemm: the operators have no forward-mode derivatives")


def define(
    name: str,
    compute: Callable[..., Result],
    empty: Callable[..., Result],
    save: Save | None = None,
    backward: Callable[..., tuple[Any, ...]] | None = None,
) -> Callable[..., Result]:
    """Registers torch.ops.tilegemm.<name>. `empty` makes the results without computing them."""
    registered = torch.library.custom_op(f"tilegemm::{name}", compute, mutates_args=())
    registered.register_fake(empty)
    with_gradient: Callable[..., Any] = registered
    if save is not None and backward is not None:
        registered.register_autograd(backward, setup_context=save)

        def forward(ctx: Any, *inputs: Any) -> Result:
            output = compute(*inputs)
            save(ctx, inputs, output)
            return output

        methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
        with_gradient = cast(Any, type(f"tilegemm_{name}", (torch.autograd.Function,), methods)).apply

    def call(*inputs: Any) -> Result:
        tensors = [x for x in inputs if isinstance(x, Tensor)]
        # Only the dispatcher's autograd looks into a list.
        lists = [x for x in inputs if isinstance(x, list)]
        refuse_tangents(sum(lists, tensors))
        if lists or is_observed() or not all(map(is_plain, tensors)):
            return cast(Result, registered(*inputs))
        # The dispatcher would only pass the call on, and take longer over it than the call does.
        return cast(Result, with_gradient(*inputs)) if needs_gradient(*tensors) else compute(*inputs)

    return call
