"""Makes a function an operator of PyTorch's. Eager code calls it without the dispatcher, which would cost more than it.

`tilegemm::_NAME` only computes. An autograd.Function around it has the gradient, which torch.func can transform.
`tilegemm::NAME` applies that, so that a traced or exported graph has a gradient too.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import torch
from torch import Tensor
from torch.autograd import Function, forward_ad
from torch.compiler import is_compiling

from tilegemm._native import DIRECT, WITH_GRADIENT, Math, Router
from tilegemm.words import require

Result = TypeVar("Result")
Plain = TypeVar("Plain", bound=Callable[..., Any])
Save = Callable[[Any, tuple[Any, ...], Any], None]
# Takes the operator, vmap's dimension of each input, and the inputs. Returns results whose first dimension is vmap's,
# or None if each sample must be a call.
Batching = Callable[[Callable[..., Any], tuple[int | None, ...], tuple[Any, ...]], Any]

LIBRARY = torch.library.Library("tilegemm", "DEF")
PLAIN_TYPES = (Tensor, torch.nn.Parameter)
# What traces or transforms the operators that run, other than the compiler.
WATCHERS = (
    torch._C._is_tracing,
    torch._C._len_torch_dispatch_stack,
    torch._C._are_functorch_transforms_active,
    lambda: forward_ad._current_level >= 0,
)
ROUTER = Router(*PLAIN_TYPES, WATCHERS, torch.is_grad_enabled)
route, is_plain, is_observed = ROUTER.route, ROUTER.is_plain, ROUTER.is_observed


def constant_when_compiled(function: Plain) -> Plain:
    """As torch.compiler.assume_constant_result, without the second that importing the compiler takes."""
    cast(Any, function)._dynamo_marked_constant = True
    return function


@constant_when_compiled
def is_exporting() -> bool:
    """Traced by PyTorch 2.10's compiler, its own function always says yes."""
    return bool(torch.compiler.is_exporting())


def refuse_tangents(*_: Any) -> None:
    raise RuntimeError("tilegemm: the operators have no forward-mode derivatives")


def refuse_gradients(*_: Any) -> None:
    raise RuntimeError("tilegemm: this operator has no gradient")


def by_rows(operator: Callable[..., Any], dimensions: tuple[int | None, ...], inputs: tuple[Any, ...]) -> Any:
    """The Batching of an operator whose first input may have any number of leading dimensions."""
    first, *others = dimensions
    if first is None or any(other is not None for other in others):
        return None
    return operator(inputs[0].movedim(first, 0), *inputs[1:])


def define(
    schema: str,
    compute: Callable[..., Result],
    empty: Callable[..., Result],
    save: Save = lambda *_: None,
    backward: Callable[..., Any] = refuse_gradients,
    batching: Batching | None = None,
) -> Callable[..., Result]:
    """`empty` makes the results without computing them. If the schema ends with a list, that is given spread out."""
    name = schema.partition("(")[0]
    LIBRARY.define(schema)
    LIBRARY.define(f"_{schema}")
    with_gradient = getattr(torch.ops.tilegemm, name).default
    bare = getattr(torch.ops.tilegemm, f"_{name}").default
    count = len(bare._schema.arguments)
    has_list = "Tensor[]" in schema

    def gathered(inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*inputs[: count - 1], list(inputs[count - 1 :])) if has_list else inputs

    def spreading(function: Callable[..., Any]) -> Callable[..., Any]:
        return (lambda *inputs: function(*inputs[:-1], *inputs[-1])) if has_list else function

    def call_bare(*inputs: Any) -> Any:
        return bare(*gathered(inputs))

    def map_samples(info: Any, dimensions: tuple[Any, ...], *inputs: Any) -> tuple[Any, int]:
        if has_list:
            dimensions, inputs = (*dimensions[:-1], *dimensions[-1]), (*inputs[:-1], *inputs[-1])
        if batching is not None and (results := batching(call_bare, dimensions, inputs)) is not None:
            return results, 0
        pairs = list(zip(inputs, dimensions, strict=True))
        each = [call_bare(*(x if at is None else x.select(at, i) for x, at in pairs)) for i in range(info.batch_size)]
        return torch.stack(each) if isinstance(each[0], Tensor) else tuple(map(torch.stack, zip(*each, strict=True))), 0

    def forward_and_save(ctx: Any, *inputs: Any) -> Result:
        output = compute(*inputs)
        save(ctx, inputs, output)
        return output

    def function_of(**methods: Callable[..., Any]) -> Any:
        members = {key: staticmethod(method) for key, method in methods.items()}
        return type(f"tilegemm_{name}", (Function,), members | {"generate_vmap_rule": True})

    transformable = function_of(forward=call_bare, setup_context=save, backward=backward, jvp=refuse_tangents)
    # Function.apply only looks for transforms before it calls this.
    apply_directly = cast(Any, super(Function, function_of(forward=forward_and_save, backward=backward))).apply

    LIBRARY.impl(name, spreading(transformable.apply), "CompositeImplicitAutograd")
    LIBRARY.impl(f"_{name}", spreading(compute), "CompositeExplicitAutograd")
    LIBRARY.impl(f"_{name}", torch.library.fallthrough_kernel, "Autograd")
    torch.library.register_fake(bare, spreading(empty), lib=LIBRARY)
    torch.library.register_vmap(bare, map_samples, lib=LIBRARY)

    def call(*inputs: Any) -> Any:
        if not is_compiling():
            way = route(inputs)
            if way == DIRECT:
                return compute(*inputs)
            if way == WITH_GRADIENT:
                return apply_directly(*inputs)
            if not torch._C._is_tracing():
                return transformable.apply(*inputs)
        return with_gradient(*gathered(inputs))

    return call


def define_pair(schema: str, compute: Callable[..., Result], *rest: Any) -> tuple[Callable[..., Result], ...]:
    """An operator without a math among its arguments, and its batch-invariant twin. `compute` takes the math first."""
    return (
        define(schema, partial(compute, Math.native), *rest),
        define(f"invariant_{schema}", partial(compute, Math.batch_invariant), *rest),
    )


def is_invariant(math: str) -> bool:
    """Which of such a pair runs."""
    require(math in ("native", "batch_invariant"), f"the math is 'native' or 'batch_invariant' here, and not {math!r}")
    return math != "native"
