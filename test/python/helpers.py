import torch
from torch.testing import assert_close

AWQ_ORDER = (0, 2, 4, 6, 1, 3, 5, 7)


def random(*shape, dtype=torch.float64, grad=True):
    return torch.randn(shape, dtype=dtype, device="cuda").requires_grad_(grad)


def assert_near(found, expected, share=2**-7):
    assert found.shape == expected.shape
    assert (found.double() - expected.double()).norm() <= share * expected.double().norm()


def assert_same_with_gradients(ours, theirs, *inputs, check=assert_close):
    found, expected = ours(*inputs), theirs(*inputs)
    check(found, expected)
    grad = torch.randn_like(found)
    gradients = torch.autograd.grad(found, inputs, grad), torch.autograd.grad(expected, inputs, grad.to(expected.dtype))
    for pair in zip(*gradients, strict=True):
        check(*pair)


def packed(codes, dim, order):
    """Nibble i of a word is entry order[i] of its eight."""
    eights = codes.movedim(dim, -1).unflatten(-1, (-1, 8)).long()
    return sum(eights[..., entry] << 4 * i for i, entry in enumerate(order)).movedim(-1, dim).int().contiguous()
