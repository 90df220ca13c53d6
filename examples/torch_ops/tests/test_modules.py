"""Loading four-bit layers and copying converted ones, neither of which needs a GPU."""

import copy
import pickle

import pytest
import torch
from checkpoints import packed

import tilegemm_torch as tg

AWQ_ORDER = (0, 2, 4, 6, 1, 3, 5, 7)


def weights_of(layer):
    codes = torch.stack((layer.codes & 15, layer.codes >> 4), -1).flatten(1).mT
    blocks = torch.arange(layer.in_features) // (layer.block or layer.in_features)
    weights = (codes - layer.zeros[blocks]) * layer.scales[blocks]
    return weights if layer.order is None else weights[layer.order.argsort()]


class Checkpoint:
    def __init__(self, inputs, size, groups=None):
        self.groups = torch.arange(inputs) // size if groups is None else groups
        count = -(-inputs // size)
        self.codes, self.zeros = torch.randint(16, (inputs, 16)), torch.randint(16, (count, 16))
        self.zeros[0, :2] = torch.tensor([0, 5])
        self.scales = torch.rand(count, 16)

    def weights(self):
        return (self.codes - self.zeros[self.groups]) * self.scales[self.groups]

    def gptq(self, *g_idx, **settings):
        stored = packed(self.codes, 0, range(8)), packed(self.zeros, 1, range(8)) - 0x11111111
        return tg.QuantizedLinear.from_gptq(*stored, self.scales, *g_idx, **settings)

    def awq(self, **settings):
        stored = packed(self.codes, 1, AWQ_ORDER), packed(self.zeros, 1, AWQ_ORDER)
        return tg.QuantizedLinear.from_awq(*stored, self.scales, **settings)


@pytest.mark.parametrize(("inputs", "size"), [(192, 128), (192, 96), (448, 128), (768, 512), (3584, 1024)])
def test_an_ambiguous_group_size_is_never_guessed(inputs, size):
    saved = Checkpoint(inputs, size)
    for layer in (saved.gptq(saved.groups), saved.gptq(group_size=size), saved.awq(group_size=size)):
        assert torch.equal(weights_of(layer), saved.weights())
    for load in (saved.gptq, saved.awq):
        with pytest.raises(ValueError, match=r"tilegemm: .* give group_size"):
            load()
    shuffled = Checkpoint(inputs, size, saved.groups[torch.randperm(inputs)])
    assert torch.equal(weights_of(shuffled.gptq(shuffled.groups)), shuffled.weights())


@pytest.mark.parametrize(("inputs", "size"), [(256, 128), (320, 128), (4544, 128), (960, 96), (200, 200), (64, 128)])
def test_shapes_that_leave_one_usual_group_size_need_none(inputs, size):
    saved = Checkpoint(inputs, size)
    for layer in (saved.gptq(), saved.gptq(saved.groups), saved.awq(), saved.awq(group_size=size)):
        assert torch.equal(weights_of(layer), saved.weights())


def test_a_group_size_that_does_not_fit_is_refused():
    saved = Checkpoint(192, 128)
    for size in (64, 100, 192, 0, -1):
        with pytest.raises(ValueError, match="tilegemm: 192 inputs in 2 groups cannot"):
            saved.awq(group_size=size)
    with pytest.raises(ValueError, match="tilegemm: g_idx"):
        saved.gptq(saved.groups, group_size=96)


def test_version_1_borrows_and_autogptq_loses_zero_points():
    def zeros_of(word, version=1):
        qzeros = torch.tensor([[word]]).int()
        layer = tg.QuantizedLinear.from_gptq(torch.zeros(16, 8).int(), qzeros, torch.ones(1, 8), version=version)
        return layer.zeros[0].tolist()

    assert zeros_of(0x4444443F) == [0, 5, 5, 5, 5, 5, 5, 5]
    assert zeros_of(0xF4444444) == [5, 5, 5, 5, 5, 5, 5, 0]
    assert zeros_of(0xEEEEEEEF) == [0] * 8
    assert zeros_of(0xFFFF4444, version=2) == [4, 4, 4, 4, 15, 15, 15, 15]
    with pytest.raises(ValueError, match=r"tilegemm: .*AutoGPTQ"):
        zeros_of(0xFFFF4444)


def replica_of(layer):
    replica = layer._replicate_for_data_parallel()
    replica.bias = None
    return replica


@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x)), replica_of])
def test_a_copy_of_a_converted_layer_uses_its_own_weights(copied):
    layer = tg.convert(torch.nn.Linear(8, 8, bias=False))
    torch.nn.init.ones_(layer.weight)
    other = copied(copied(layer))
    other._parameters = {"weight": torch.full((8, 8), 2.0), "bias": None}
    assert type(other) is torch.nn.Linear
    assert "forward" in vars(other)
    assert (other(torch.ones(8))[0], layer(torch.ones(8))[0]) == (16, 8)
