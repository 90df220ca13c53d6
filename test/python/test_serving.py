"""Lists of products, gathered rows, and FP8 beside four bits. The wheel must be installed."""

import pytest
import torch
from helpers import assert_near, assert_same_with_gradients, random
from torch.testing import assert_close

import tilegemm
import tilegemm_torch

pytestmark = pytest.mark.gpu

E2M1 = [0, 0.5, 1, 1.5, 2, 3, 4, 6]
VALUES = {"u4": list(range(16)), "s4": [*range(8), *range(-8, 0)], "e2m1": E2M1 + [-x for x in E2M1]}


def integers(*values):
    return torch.tensor(values, device="cuda")


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64])
def test_each_product_of_a_list_is_as_if_alone(dtype):
    sizes = [(5, 7, 3), (0, 4, 4), (4, 4, 0), (1, 1, 1), (300, 130, 77), (1500, 1400, 1300)] + [(17, 33, 9)] * 200
    a = [random(k, m, dtype=dtype, grad=False).mT for m, _, k in sizes]
    b = [random(k, 2 * n, dtype=dtype, grad=False)[:, :: 1 + n % 2][:, :n] for _, n, k in sizes]
    found = tilegemm.matmul_list(a, b)
    for x, y, result in zip(a, b, found, strict=True):
        assert_near(result, x.double() @ y.double())
    again = tilegemm.matmul_list(a, b, out=found, alpha=-2, beta=3)
    for x, y, result, given in zip(a, b, again, found, strict=True):
        assert result is given
        assert_near(result, x.double() @ y.double(), 2**-5)
    assert tilegemm.matmul_list([], []) == []


def test_a_bad_list_writes_nothing():
    x, out = random(4, 4, grad=False), [torch.zeros(4, 4, dtype=torch.float64, device="cuda") for _ in range(2)]
    for a, b, words in [
        ([x, x], [x], "one length"),
        ([x, x], [x, x[:3]], "inner sizes differ"),
        ([x, x], [x, x.float()], "one type"),
        ([x, out[1]], [x, x], "in product 1 of the list, C .* overlaps A"),
    ]:
        with pytest.raises(ValueError, match=f"tilegemm: .*{words}"):
            tilegemm.matmul_list(a, b, out=out)
    assert not any(result.any() for result in out)


@pytest.mark.parametrize(("dtype", "check"), [(torch.float64, assert_close), (torch.bfloat16, assert_near)])
def test_gathered_rows_are_those_of_a_copy(dtype, check):
    ends, rows = integers(130, 130, 290), torch.randint(0, 150, (300,), device="cuda")
    rows[::7], rows[3] = -1, 150

    def copied(a, b):
        is_valid = (rows >= 0) & (rows < len(a))
        return tilegemm_torch.grouped_matmul(a[rows.clamp(0, len(a) - 1)] * is_valid[:, None], b, ends)

    def gathered(a, b):
        return tilegemm_torch.grouped_matmul(a, b, ends, rows=rows)

    inputs = random(150, 200, dtype=dtype), random(3, 200, 72, dtype=dtype)
    assert_same_with_gradients(gathered, copied, *inputs, check=check)


@pytest.mark.parametrize(
    ("kind", "group_size", "has_zeros", "groups"),
    [("u4", 128, True, ()), ("s4", 128, False, (3,)), ("e2m1", 32, False, ()), ("s4", 512, True, (3,))],
)
def test_fp8_times_four_bits(kind, group_size, has_zeros, groups):
    a, a_scales = random(300, 512, grad=False).to(torch.float8_e4m3fn), torch.rand(300, 1, device="cuda")
    codes = torch.randint(0, 256, (*groups, 200, 256), dtype=torch.uint8, device="cuda")
    scales = random(*groups, 512 // group_size, 200, dtype=torch.bfloat16, grad=False)
    zeros = 4 + 3 * torch.randn_like(scales) if has_zeros else None
    ends = integers(100, 100, 280) if groups else None
    found = tilegemm_torch.four_bit_matmul(
        a, a_scales, codes, scales, zeros, kind=kind, group_size=group_size, ends=ends, dtype=torch.float32
    )
    weights = integers(*VALUES[kind]).double()[torch.stack((codes & 15, codes >> 4), -1).flatten(-2).long()].mT
    if has_zeros:
        weights = weights - zeros.repeat_interleave(group_size, -2)
    expected = (a.double() * a_scales) @ (weights * scales.repeat_interleave(group_size, -2))
    if groups:
        expected = torch.cat((expected[0, :100], expected[2, 100:280], 0 * expected[0, 280:]))
    assert_near(found, expected, 2**-8)


@pytest.mark.parametrize(("rows", "outputs"), [(5, 200), (1000, 1024)])
def test_a_layer_makes_the_next_one_s_codes(rows, outputs):
    x, weight, bias = (
        random(*shape, dtype=torch.bfloat16, grad=False) for shape in [(rows, 64), (outputs, 64), (outputs,)]
    )
    codes, scales = tilegemm_torch.linear_to_fp8(x, weight, bias, "gelu")
    expected = torch.nn.functional.gelu(x.double() @ weight.double().mT + bias)
    peaks = torch.nn.functional.pad(expected.abs(), (0, -outputs % 128)).unflatten(1, (-1, 128)).amax(2)
    assert_near(scales, peaks / 448, 2**-16)
    assert_near(codes.float() * scales.repeat_interleave(128, 1)[:, :outputs], expected, 2**-4)
