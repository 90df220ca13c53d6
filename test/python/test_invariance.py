"""With math="batch_invariant", a row has the same bits in any batch."""

import copy

import pytest
import torch
from helpers import assert_near

import tilegemm_torch as tg

MATH = "batch_invariant"
SOME_ROWS = (slice(5, 6), slice(7, 40), slice(1000, 1300))


def assert_invariant(of_rows, expected):
    whole = of_rows(slice(0, 3001))
    assert_near(whole, expected, 2**-5)
    for rows in SOME_ROWS:
        assert torch.equal(of_rows(rows), whole[rows])


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "bits"), [(torch.float32, 32), (torch.bfloat16, 16), (torch.bfloat16, 4)])
def test_a_converted_model(dtype, bits):
    torch.manual_seed(0)
    first, last = (torch.nn.Linear(*sides, device="cuda", dtype=dtype) for sides in ((4096, 256), (256, 1024)))
    plain = torch.nn.Sequential(tg.quantize(first) if bits == 4 else first, torch.nn.ReLU(), last).requires_grad_(False)
    model = tg.convert(copy.deepcopy(plain), MATH)
    assert all("batch-invariant" in words for words in tg.explain(model).values())
    x = torch.randn(3001, 4096, device="cuda", dtype=dtype)
    assert_invariant(lambda rows: model(x[rows]), plain(x))


@pytest.mark.gpu
def test_scaled_and_grouped_products():
    torch.manual_seed(0)
    x, weights = torch.randn(3001, 4096, device="cuda"), torch.randn(200, 4096, device="cuda").T
    a, b, one = x.to(torch.float8_e4m3fn), weights.to(torch.float8_e4m3fn), torch.ones((), device="cuda")
    assert_invariant(
        lambda rows: tg.scaled_matmul(a[rows], b, one, one, torch.float32, math=MATH), a.float() @ b.float()
    )

    def in_two_groups(rows):
        ends = torch.tensor([len(x[rows]) // 3, len(x[rows])], device="cuda")
        return tg.grouped_matmul(x[rows], weights.expand(2, -1, -1), ends, math=MATH)

    assert_invariant(in_two_groups, x @ weights)


def test_other_maths_are_refused_where_they_mean_nothing():
    with pytest.raises(ValueError, match="'native' or 'batch_invariant'"):
        tg.grouped_matmul(torch.ones(2, 2), torch.ones(1, 2, 2), torch.tensor([2]), math="tf32")
