"""The PyTorch package as release 0.2.0 documents it, and a layer's state dict that it saved."""

from pathlib import Path

import pytest
import torch
from torch.nn import functional

import tilegemm_torch as tg

SAVED = Path(__file__).with_name("quantized_linear.pt")
INPUTS, OUTPUTS, GROUP = 64, 8, 32
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def pattern(rows, cols, low, count):
    return (torch.arange(rows)[:, None] * 5 + torch.arange(cols) * 3) % count + low


def words(nibbles):
    """Packs each eight columns, the first in the lowest bits."""
    return (nibbles.unflatten(1, (-1, 8)) << 4 * torch.arange(8)).sum(-1).int()


CODES, ZEROS = pattern(INPUTS, OUTPUTS, 0, 16), pattern(2, OUTPUTS, 1, 15)
SCALES, BIAS = (pattern(2, OUTPUTS, 1, 7) / 8).half(), pattern(1, OUTPUTS, -2, 5)[0].half()
GROUPS = (torch.arange(INPUTS) // 2 % 2).int()
WEIGHTS = (CODES - ZEROS[GROUPS]) * SCALES[GROUPS].float()


def gptq_layer():
    """The saved file is this layer's state dict."""
    return tg.QuantizedLinear.from_gptq(words(CODES.mT).mT, words(ZEROS - 1), SCALES, GROUPS, BIAS, version=1)


def loaded_layer():
    blank = torch.zeros(INPUTS // 8, OUTPUTS, dtype=torch.int32), torch.zeros(2, 1, dtype=torch.int32)
    layer = tg.QuantizedLinear.from_gptq(*blank, torch.zeros_like(SCALES), 1 - GROUPS, torch.zeros_like(BIAS))
    layer.load_state_dict(torch.load(SAVED))
    return layer


def test_the_saved_layer_opens_whole():
    torch.testing.assert_close(loaded_layer().state_dict(), gptq_layer().state_dict(), rtol=0, atol=0)


def test_convert_keeps_classes_parameters_and_results():
    model, x = torch.nn.Sequential(torch.nn.Linear(4, 4)), torch.ones(2, 4)
    before, names = model(x), list(model.state_dict())
    assert tg.convert(model) is model
    assert type(model[0]) is torch.nn.Linear
    assert list(model.state_dict()) == names
    assert torch.equal(model(x), before)


@needs_gpu
def test_four_bit_layers():
    x = pattern(3, INPUTS, -1, 3).half()
    assert torch.equal(loaded_layer().cuda()(x.cuda()).cpu(), (x.float() @ WEIGHTS + BIAS).half())
    order = [0, 2, 4, 6, 1, 3, 5, 7]
    awq = tg.QuantizedLinear.from_awq(words(CODES[:, order]), words(ZEROS[:, order]), SCALES, BIAS).cuda()
    weights = (CODES - ZEROS.repeat_interleave(GROUP, 0)) * SCALES.repeat_interleave(GROUP, 0).float()
    assert torch.equal(awq(x.cuda()).cpu(), (x.float() @ weights + BIAS).half())


@needs_gpu
def test_products():
    a, b = pattern(4, 4, -3, 7).float().cuda(), pattern(4, 4, -2, 5).float().cuda()
    shifted = tg.Epilogue("x + shift[at.col]", {"shift": b[0]}, derivative="1")
    result = tg.matmul(a, b, a_mask="lower", b_mask="upper", out_mask="lower", math="native", epilogue=shifted)
    assert torch.equal(result, (a.tril() @ b.triu() + b[0]).tril())
    assert torch.equal(tg.linear(a, b, b[0], "relu", math="native"), functional.linear(a, b, b[0]).relu())
    torch.testing.assert_close(tg.swiglu(a, a, b), functional.silu(a @ a.T) * (a @ b.T))


@needs_gpu
def test_groups_scales_and_solves():
    a, b = pattern(4, 4, -3, 7).float().cuda(), pattern(4, 4, -2, 5).float().cuda()
    ends = torch.tensor([1, 4], dtype=torch.int32).cuda()
    assert torch.equal(tg.grouped_matmul(a, torch.stack([b, -b]), ends), torch.cat([a[:1] @ b, -a[1:] @ b]))
    two = torch.full((1, 1), 2.0).cuda()
    assert torch.equal(tg.scaled_matmul(a.char(), b.char(), two, two, torch.float32), 4 * a @ b)
    solved = tg.solve_triangular(a, a.triu(1) @ b + b, upper=True, left=True, unitriangular=True, math="native")
    assert torch.equal(solved, b)
