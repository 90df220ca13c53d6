"""How GPTQ and AWQ pack their codes, and put inputs in groups."""

import torch
from torch import Tensor

from tilegemm.words import require

# The inputs that a kernel can give one scale.
BLOCKS = (128, 64, 32, 16)
# The nibble of a word that holds each of eight outputs.
AWQ_NIBBLES = (0, 4, 1, 5, 2, 6, 3, 7)


def nibbles(words: Tensor, dim: int, order: tuple[int, ...] = tuple(range(8))) -> Tensor:
    require(words.dim() == 2 and words.dtype == torch.int32, "qweight and qzeros must be matrices of int32")
    return torch.stack([(words >> 4 * i & 15).to(torch.uint8) for i in order], dim + 1).flatten(dim, dim + 1)


def zero_points_of_version_1(qzeros: Tensor) -> Tensor:
    """GPTQModel subtracts 0x11111111 from each word, so a zero point of 0 borrows from the next.

    AutoGPTQ and its ancestors write a 0 as fifteens from there to the end of the word, over the later zero points.
    """
    fifteens = nibbles(qzeros, 1).unflatten(1, (-1, 8)) == 15
    run_to_the_end = torch.equal(fifteens, fifteens.cumsum(-1) > 0)
    require(
        not (run_to_the_end and bool(fifteens[..., -2].any())),
        "qzeros looks as if AutoGPTQ had saved a zero point of 0, which destroys the next ones. "
        "If it comes from GPTQModel, pass qzeros + 0x11111111 with version=2",
    )
    return nibbles(qzeros + 0x11111111, 1)


def checked_group_size(inputs: int, groups: int, given: int | None) -> int:
    """Without a given size the shapes must leave only one usual size: a divisor of the inputs, or a power of two."""
    require(inputs % 2 == 0, f"{inputs} inputs must be even")
    if groups == 1 and (given is None or given == -1 or given >= inputs):
        return inputs
    fitting = [size for size in range(16, inputs, 16) if -(-inputs // size) == groups]
    if given is not None:
        require(
            given in fitting,
            f"{inputs} inputs in {groups} groups cannot have {given} each, or that is no multiple of 16",
        )
        return given
    require(bool(fitting), f"{inputs} inputs must be in {groups} groups of a multiple of 16")
    usual = [size for size in fitting if inputs % size == 0 or size.bit_count() == 1] or fitting
    sizes = " or ".join(map(str, usual))
    require(len(usual) == 1, f"{inputs} inputs in {groups} groups may have {sizes} each: give group_size")
    return usual[0]


def in_whole_blocks(g_idx: Tensor, inputs: int, groups: int, given: int | None) -> tuple[Tensor, Tensor, int]:
    """Sorts the inputs by their groups, and pads each group to whole blocks, as a shard of a layer needs.

    Returns the input at each place, where `inputs` stands for padding; the group of each block; and the block's size.
    """
    is_valid = (
        g_idx.shape == (inputs,) and not g_idx.is_floating_point() and bool(((g_idx >= 0) & (g_idx < groups)).all())
    )
    require(is_valid, f"g_idx must put each of {inputs} inputs in one of {groups} groups")
    owners, order = g_idx.long().sort(stable=True)
    sizes = owners.bincount(minlength=groups)
    largest, used = int(sizes.max()), sizes.nonzero()[:, 0]
    require(
        given is None or largest <= given or groups == 1 and given == -1,
        f"g_idx has a group of {largest} inputs, but the size is {given}",
    )
    if len(used) == 1 or (largest % BLOCKS[-1] == 0 and bool((sizes[used[:-1]] == largest).all())):
        return order, used, largest

    def blocks_of(size: int) -> Tensor:
        return -(-sizes // size)

    size = next((size for size in BLOCKS if 8 * size * int(blocks_of(size).sum()) <= 9 * inputs), BLOCKS[-1])
    blocks = blocks_of(size)
    padding = blocks * size - sizes
    places = torch.arange(inputs, device=order.device) + (padding.cumsum(0) - padding)[owners]
    padded = order.new_full((size * int(blocks.sum()),), inputs).scatter_(0, places, order)
    return padded, torch.repeat_interleave(blocks), size
