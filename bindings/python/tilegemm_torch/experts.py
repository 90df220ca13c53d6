"""A mixture of gated experts, as two grouped products."""

from typing import Any

import torch
from torch import Tensor

from .gating import gate_op
from .grouped import grouped_matmul


class Spread(torch.autograd.Function):
    """Row i of the result is row tokens[i] of the input, and places[t] lists the rows that token t goes to.

    Each of this and Collect is the other's gradient. Indexing's own would sort the indices again, or add atomically.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, tokens: Tensor, places: Tensor) -> Tensor:
        ctx.save_for_backward(tokens, places)
        return x.index_select(0, tokens)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return Collect.apply(grad, *ctx.saved_tensors), None, None


class Collect(torch.autograd.Function):
    """Adds up each token's rows."""

    @staticmethod
    def forward(ctx: Any, y: Tensor, tokens: Tensor, places: Tensor) -> Tensor:
        ctx.save_for_backward(tokens, places)
        return torch.nn.functional.embedding_bag(places, y, mode="sum")

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return Spread.apply(grad, *ctx.saved_tensors), None, None


def mixture(x: Tensor, choices: Tensor, shares: Tensor, gate_up: Tensor, down: Tensor) -> Tensor:
    """Each row of x goes to the experts in its row of `choices`. A choice past the last expert adds nothing."""
    experts, order = choices.flatten().sort(stable=True)
    ends = torch.searchsorted(experts, torch.arange(len(down), dtype=experts.dtype, device=x.device), right=True)
    places = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=x.device)).view(choices.shape)
    routing = order // choices.shape[1], places
    inner = gate_op(*grouped_matmul(Spread.apply(x, *routing), gate_up.mT, ends).chunk(2, -1))
    # The shares are applied where the rows are shortest.
    weighted = inner * shares.flatten().gather(0, order).unsqueeze(1).to(inner.dtype)
    return Collect.apply(grouped_matmul(weighted, down.mT, ends), *routing).to(x.dtype)
