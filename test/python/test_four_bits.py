"""Four-bit layers, from checkpoints' tensors and from float."""

import pytest
import torch
from helpers import AWQ_ORDER, assert_near, packed

import tilegemm_torch as tg


def weights_of(layer):
    return layer.weight.mT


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


@pytest.mark.parametrize(
    ("groups", "rows"),
    [
        (torch.randperm(512, generator=torch.Generator().manual_seed(1)) // 128, slice(0, 256)),
        (torch.arange(512) // 128, slice(192, 384)),
        (torch.arange(512) // 128, slice(136, 200)),
        (torch.arange(512) // 128, slice(248, 264)),
    ],
)
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_shard_loads_even_if_it_cuts_groups(groups, rows, device):
    saved = Checkpoint(512, 128, groups)
    saved.codes, saved.groups = saved.codes[rows], groups[rows]
    x = torch.randn(3, len(saved.codes)).half()
    for layer in (saved.gptq(saved.groups), saved.gptq(saved.groups, group_size=128), saved.awq(g_idx=saved.groups)):
        assert layer.in_features == len(saved.codes)
        assert torch.equal(weights_of(layer), saved.weights())
        if device != "cpu":
            assert_near(layer.to(device)(x.to(device)).cpu(), x.float() @ saved.weights(), 2**-9)


def small_model():
    torch.manual_seed(2)
    return torch.nn.Sequential(torch.nn.Linear(200, 64), torch.nn.ReLU(), torch.nn.Linear(64, 24, bias=False))


@pytest.mark.parametrize("size", [16, 48, 128, -1])
def test_quantising_is_closer_than_rounding_over_the_whole_range(size):
    plain, model = small_model(), tg.quantize(small_model(), size)
    for i in (0, 2):
        weight = plain[i].weight
        steps = [(part.amax(1) - part.amin(1)).square() * part.shape[1] for part in weight.split(size % 1000, 1)]
        assert isinstance(model[i], tg.QuantizedLinear)
        assert 0 < (model[i].weight - weight).square().sum() < 1.15 * sum(steps).sum() / 15**2 / 12
    assert torch.equal(model[0].bias, plain[0].bias)


def test_quantising_keeps_what_is_excluded_or_shared():
    shared, tied = torch.nn.Linear(16, 16), torch.nn.Linear(16, 16)
    embedding = torch.nn.Embedding(16, 16)
    tied.weight = embedding.weight
    model = tg.quantize(torch.nn.Sequential(shared, shared, tied, embedding, small_model()), exclude=["4"])
    assert isinstance(model[0], tg.QuantizedLinear) and model[0] is model[1]
    assert model[2] is tied and type(model[4][0]) is torch.nn.Linear
    zeros = torch.nn.Linear(16, 2, dtype=torch.half)
    torch.nn.init.zeros_(zeros.weight)
    assert not tg.quantize(zeros).weight.any()


def test_a_model_that_cannot_be_quantised_is_left_whole():
    model = small_model()
    model[2].weight.data[3, 3] = torch.inf
    for settings, cause in [({}, "'2' .* Inf"), ({"group_size": 20}, "multiple of 16"), ({"exclude": ["9"]}, "'9'")]:
        with pytest.raises(ValueError, match=f"tilegemm: .*{cause}"):
            tg.quantize(model, **settings)
    assert type(model[0]) is torch.nn.Linear


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_quantised_layer_multiplies_by_its_weight(dtype):
    layer = tg.quantize(torch.nn.Linear(200, 72, device="cuda", dtype=dtype), 64)
    x = torch.randn(2, 5, 200, device="cuda", dtype=dtype)
    assert layer(x).dtype == dtype
    assert_near(layer(x), x.double() @ layer.weight.double().mT + layer.bias)
