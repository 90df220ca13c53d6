from functools import partial

import pytest
import torch
import torch.nn.functional as F
from helpers import assert_near, assert_same_with_gradients, packed, random
from torch.autograd import gradcheck
from torch.library import opcheck
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

import tilegemm_torch as tg

pytestmark = pytest.mark.gpu
ops = torch.ops.tilegemm
bf16 = torch.bfloat16


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((33, 17), (17, 65)),
        ((17,), (17,)),
        ((17,), (3, 17, 5)),
        ((2, 3, 4, 17), (17,)),
        ((2, 1, 4, 6), (3, 6, 5)),
        ((4, 6), (2, 3, 6, 5)),
        ((1, 4, 6), (1, 1, 6, 5)),
        ((0, 4, 6), (1, 6, 5)),
        ((4, 0), (0, 5)),
        ((0, 3), (3, 5)),
    ],
)
def test_matmul_broadcasts(left, right):
    assert_same_with_gradients(tg.matmul, torch.matmul, random(*left), random(*right))


@pytest.mark.parametrize(
    "strided",
    [lambda t: t.mT, lambda t: t[..., ::2, ::2], lambda t: t[..., 1:, 1:], lambda t: t[..., :1, :].expand(-1, 12, -1)],
)
def test_matmul_takes_any_strides(strided):
    def through(product):
        return lambda a, b: product(strided(a), strided(b))

    assert_same_with_gradients(through(tg.matmul), through(torch.matmul), random(3, 12, 12), random(3, 12, 12))


def test_a_broadcast_gradient():
    a, b = (torch.ones(shape, dtype=torch.float64, device="cuda", requires_grad=True) for shape in ((4, 8), (8, 16)))
    tg.matmul(a, b).sum().backward()
    assert (a.grad == 16).all() and (b.grad == 4).all()


def test_masks_hide_their_half():
    a, b = random(2, 9, 9), random(9, 9)
    ours = partial(tg.matmul, a_mask="lower", out_mask="upper")
    poison = torch.full_like(b, torch.nan).triu(1)
    assert_same_with_gradients(lambda a, b: ours(a + poison, b), lambda a, b: (a.tril() @ b).triu(), a, b)


def test_complex_gradients():
    a, b = random(5, 4, dtype=torch.complex128), random(4, 3, dtype=torch.complex128)
    assert gradcheck(lambda a, b: tg.matmul(a.conj(), b), (a, b))


def test_emulated_math():
    a, b = (random(2048, 2048, dtype=torch.float32, grad=False) for _ in range(2))
    assert_near(tg.matmul(a, b, math="emulated"), a.double() @ b.double(), 1e-6)


def test_an_epilogue_in_cpp():
    a, b, shift = random(6, 4), random(4, 5), random(5, grad=False)
    epilogue = tg.Epilogue("x * x + shift[at.col]", {"shift": shift}, derivative="2 * x")
    assert_same_with_gradients(partial(tg.matmul, epilogue=epilogue), lambda a, b: (a @ b) ** 2 + shift, a, b)
    with pytest.raises(ValueError, match="no derivative"):
        tg.matmul(a, b, epilogue=tg.Epilogue(epilogue.expression, epilogue.tensors))
    opcheck(ops.matmul, (a, b, "", "", "", "native"))
    opcheck(ops.matmul_with_epilogue, (a, b, "", "", "", "native", epilogue.expression, "2 * x", "shift", [shift]))


@pytest.mark.parametrize(("name", "theirs"), [("relu", F.relu), ("gelu", F.gelu)])
def test_linear(name, theirs):
    x, weight, bias = random(2, 3, 7), random(5, 7), random(5)
    assert_same_with_gradients(partial(tg.linear, activation=name), lambda *t: theirs(F.linear(*t)), x, weight, bias)
    opcheck(ops.linear if name == "relu" else ops.linear_saving, (x, weight, bias, name, "native"))


def test_a_layer_refuses_what_does_not_fit():
    x, weight = random(3, 7), random(5, 7)
    for inputs, cause in [
        ((x, weight, random(4)), "bias"),
        ((x, weight, random(1, 5)), "bias"),
        ((x, weight.mT), "inner sizes"),
        ((x[0, 0], weight), "dimensions"),
        ((x, weight[None]), "matrix"),
    ]:
        with pytest.raises(ValueError, match=f"tilegemm: .*{cause}"):
            tg.linear(*inputs)


def test_a_layer_takes_any_input():
    weight, bias, complex_x = random(5, 1), random(5), random(3, 1, dtype=torch.complex128)
    for x in (random(1), random(0, 1), random(2, 3, 4)[:, :2, 1:2], random(1, 1).expand(4, 1), complex_x.conj().imag):
        assert_same_with_gradients(tg.linear, F.linear, x, weight, bias)


def test_swiglu():
    x, gate, up = random(3, 7), random(5, 7), random(5, 7)
    assert_close(tg.swiglu(x.detach(), gate.detach(), up.detach()), F.silu(x @ gate.T) * (x @ up.T))
    assert_same_with_gradients(tg.swiglu, lambda x, gate, up: F.silu(x @ gate.T) * (x @ up.T), x, gate, up)
    opcheck(ops.swiglu, (x, gate, up))


def test_grouped_matmul():
    # The allocator gives this memory out again.
    torch.full((64, 64), torch.nan, device="cuda", dtype=torch.float64)
    ends = torch.tensor([3, 3, 8], dtype=torch.int32, device="cuda")
    parts = [slice(0, 3), slice(3, 3), slice(3, 8)]
    ours = partial(tg.grouped_matmul, ends=ends)
    a, b = random(10, 4), random(3, 4, 5)

    def by_rows(a, b):
        return F.pad(torch.cat([a[part] @ b[i] for i, part in enumerate(parts)]), (0, 0, 0, 2))

    assert_same_with_gradients(ours, by_rows, a, b)
    assert_same_with_gradients(
        lambda a, b: ours(a.mT, b), lambda a, b: torch.stack([a[p].mT @ b[p] for p in parts]), a, random(10, 5)
    )
    opcheck(ops.grouped_matmul, (a, b, ends))


@pytest.mark.parametrize(("left", "unit"), [(True, False), (False, True)])
def test_solve_triangular(left, unit):
    a = (random(2, 6, 6, grad=False) + 6 * torch.eye(6, device="cuda")).requires_grad_()
    b = random(6, 6)
    options = {"upper": not left, "left": left, "unitriangular": unit}
    ours, theirs = (partial(solve, **options) for solve in (tg.solve_triangular, torch.linalg.solve_triangular))
    assert_same_with_gradients(ours, theirs, a, b)
    opcheck(ops.solve_triangular, (a, b, False, unit, "native"))


def test_gradcheck():
    x, w, v, bias = random(3, 4), random(5, 4), random(5, 4), random(5)
    ends = torch.tensor([1, 3], dtype=torch.int32, device="cuda")
    assert gradcheck(tg.matmul, (x, random(2, 4, 5)))
    assert torch.autograd.gradgradcheck(tg.matmul, (x, random(4, 5)))
    assert gradcheck(partial(tg.linear, activation="gelu"), (x, w, bias))
    assert gradcheck(tg.swiglu, (x, w, v))
    assert torch.autograd.gradgradcheck(tg.swiglu, (x, w, v))
    assert torch.autograd.gradgradcheck(partial(tg.linear, activation="silu"), (x, w, bias))
    assert gradcheck(partial(tg.grouped_matmul, ends=ends), (x, random(2, 4, 5)))
    triangle = (random(3, 3, grad=False) + 4 * torch.eye(3, device="cuda")).requires_grad_()
    assert gradcheck(partial(tg.solve_triangular, upper=False), (triangle, x))


def test_batched_gradients_and_vmap():
    a, b = random(3, 4), random(4, 5)
    assert gradcheck(tg.matmul, (a, b), check_batched_grad=True)
    assert_close(torch.vmap(lambda row: tg.matmul(row, b.detach()))(a.detach()), a @ b)


def operators_and_references():
    """Each takes a 3 x 4 and a 4 x 4 matrix."""
    ends = torch.tensor([1, 3], dtype=torch.int32, device="cuda")
    square = tg.Epilogue("x * x", derivative="2 * x")
    eye = 9 * torch.eye(4, device="cuda")
    return {
        "matmul": (partial(tg.matmul, b_mask="lower"), lambda x, w: x @ w.tril()),
        "epilogue": (partial(tg.matmul, epilogue=square), lambda x, w: (x @ w) ** 2),
        "linear": (lambda x, w: tg.linear(x, w, w[0], "gelu"), lambda x, w: F.gelu(F.linear(x, w, w[0]))),
        "swiglu": (lambda x, w: tg.swiglu(x, w, 2 * w), lambda x, w: F.silu(x @ w.mT) * (2 * x @ w.mT)),
        "grouped": (
            lambda x, w: tg.grouped_matmul(x, torch.stack([w, -w]), ends),
            lambda x, w: torch.cat([x[:1], -x[1:]]) @ w,
        ),
        "solve": tuple(
            partial(lambda solve, x, w: solve(w + eye, x, upper=True, left=False), solve)
            for solve in (tg.solve_triangular, torch.linalg.solve_triangular)
        ),
    }


@pytest.mark.parametrize("name", ["matmul", "epilogue", "linear", "swiglu", "grouped", "solve"])
def test_torch_func(name):
    xs, ws = random(2, 3, 4, grad=False), random(2, 4, 4, grad=False)

    def results(function):
        gradients = torch.func.grad(lambda x, w: function(x, w).sin().sum(), (0, 1))
        return (
            gradients(xs[0], ws[0]),
            torch.vmap(function, (1, None))(xs.transpose(0, 1), ws[0]),
            torch.vmap(function)(xs, ws),
            torch.vmap(gradients, (0, None))(xs, ws[0]),
            torch.func.jacrev(function)(xs[0], ws[0]),
            torch.func.grad(lambda w: torch.vmap(function, (0, None))(xs, w).sin().sum())(ws[0]),
        )

    assert_close(*map(results, operators_and_references()[name]))


def test_forward_mode_is_refused():
    a, b = random(3, 4, grad=False), random(4, 5, grad=False)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(RuntimeError, match=r"tilegemm: .*forward-mode"):
        tg.matmul(torch.autograd.forward_ad.make_dual(a, a), b)


def test_an_exported_graph_has_gradients():
    class Model(torch.nn.Linear):
        def forward(self, x):
            return tg.linear(x, self.weight, self.bias, "gelu")

    model, x = Model(4, 5, device="cuda", dtype=torch.float64), random(3, 4)
    assert_same_with_gradients(torch.export.export(model, (x,)).module(), model, x)


@pytest.mark.parametrize("dtype", [torch.bool, torch.int16, torch.uint8, bf16, torch.float8_e4m3fn])
def test_an_epilogue_reads_any_type(dtype):
    a, b, keep = random(6, 4, grad=False), random(4, 5, grad=False), torch.arange(5, device="cuda").to(dtype)
    epilogue = tg.Epilogue("std::tanh(x) * float(keep[at.col]) // the last words", {"keep": keep})
    assert_close(tg.matmul(a, b, epilogue=epilogue), (a @ b).tanh() * keep.double())


def test_a_complex_epilogue():
    a, b, w = (random(*shape, dtype=torch.complex64, grad=False) for shape in ((6, 4), (4, 5), (5,)))
    epilogue = tg.Epilogue("conj(x - 1) / w[at.col] + 2 * abs(x) + w[0].y", {"w": w})
    assert_near(tg.matmul(a, b, epilogue=epilogue), (a @ b - 1).conj() / w + 2 * (a @ b).abs() + w[0].imag, 1e-5)


def test_an_epilogue_that_does_not_compile():
    with pytest.raises(RuntimeError, match=r"tilegemm: .*nonsense"):
        tg.matmul(random(2, 2, grad=False), random(2, 2, grad=False), epilogue="nonsense(x)")


def test_the_dispatcher_sees_calls_only_if_something_watches():
    inputs = random(3, 4), random(5, 4), random(5)

    def step():
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            out = tg.linear(*inputs, "gelu")
            results = out, *torch.autograd.grad(out.sum(), inputs)
        return results, {event.name for event in profile.events() if event.name.startswith("tilegemm::")}

    direct, dispatched_directly = step()
    with FlopCounterMode(display=False):
        watched, dispatched = step()
    assert not dispatched_directly and dispatched == {
        "tilegemm::_linear_saving",
        "tilegemm::_linear",
        "tilegemm::_matmul",
    }
    assert_close(direct, watched, rtol=0, atol=0)


def test_scaled_matmul():
    a, b = (random(*shape, dtype=bf16, grad=False).to(torch.float8_e4m3fn) for shape in ((40, 272), (144, 272)))
    scales = random(40, 3, dtype=torch.float32), random(3, 2, dtype=torch.float32)

    def theirs(of_a, of_b):
        of_b = of_b.repeat_interleave(128, 0).repeat_interleave(128, 1)[:272, :144]
        return (a.float() * of_a.repeat_interleave(128, 1)[:, :272]) @ (b.mT.float() * of_b)

    assert_same_with_gradients(partial(tg.scaled_matmul, a, b.mT), theirs, *scales, check=assert_near)
    # The check of the schema compares tensors, which PyTorch cannot do in FP8.
    tests = ("test_autograd_registration", "test_faketensor", "test_aot_dispatch_dynamic")
    opcheck(ops.scaled_matmul, (a, b.mT, *scales, bf16), test_utils=tests)


@pytest.mark.parametrize("kind", ["gptq", "gptq with act_order", "awq"])
def test_four_bit_checkpoints(kind):
    codes, zeros = (torch.randint(16, shape, device="cuda") for shape in ((512, 40), (2, 40)))
    scales, bias, x = (random(*shape, dtype=bf16, grad=False) for shape in ((2, 40), (40,), (2, 3, 512)))
    groups = (torch.randperm if "act_order" in kind else torch.arange)(512, device="cuda") // 256
    if kind == "awq":
        order = (0, 2, 4, 6, 1, 3, 5, 7)
        layer = tg.QuantizedLinear.from_awq(packed(codes, 1, order), packed(zeros, 1, order), scales, bias)
    else:
        stored = packed(codes, 0, range(8)), packed(zeros, 1, range(8)) - 0x11111111
        layer = tg.QuantizedLinear.from_gptq(*stored, scales, groups.int(), bias)
    weights = (codes - zeros[groups]) * scales[groups].float()
    assert_same_with_gradients(layer, lambda x: x.float() @ weights + bias, x.requires_grad_(), check=assert_near)
    trained = (tensor.detach().requires_grad_() for tensor in (layer.scales, layer.zeros))
    opcheck(ops.linear_4bit, (random(3, 512, dtype=bf16), layer.codes, *trained, bias, layer.block))


def test_autocast():
    x, weight, bias = (random(*shape, dtype=torch.float32) for shape in ((6, 16), (8, 16), (8,)))
    with torch.autocast("cuda", bf16):
        assert tg.linear(x, weight, bias).dtype == bf16
        assert_same_with_gradients(tg.linear, F.linear, x, weight, bias, check=assert_near)


def test_compile_has_no_graph_break_and_takes_padded_strides():
    layer = torch.nn.Linear(32, 8, bias=False, device="cuda", dtype=torch.float64)
    x = random(2 * 6400, grad=False).as_strided((2, 4, 7, 7, 32), (6400, 1600, 224, 32, 1)).requires_grad_()

    def model(x, b):
        return (
            tg.matmul(x, b) + tg.linear(x, layer.weight, b[0], "gelu") + tg.swiglu(x, layer.weight, b.mT.contiguous())
        )

    assert_same_with_gradients(torch.compile(model, fullgraph=True), model, x, random(32, 8))
    assert_close(tg.matmul(x, layer.weight.mT), x @ layer.weight.mT)


def test_graphs_streams_and_workspaces():
    # So long a sum is split, through a workspace.
    a, b = random(8, 1 << 18, grad=False), random(1 << 18, 8, grad=False)
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        stream.wait_stream(torch.cuda.default_stream())
        torch.cuda._sleep(1 << 26)
        later = a + 1
        allocations = torch.cuda.memory_stats()["allocation.all.allocated"]
        found = tg.matmul(later, b)
        assert torch.cuda.memory_stats()["allocation.all.allocated"] == allocations + 2
        assert_close(found, later @ b)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        replayed = tg.matmul(a, b)
    a.normal_()
    graph.replay()
    assert_close(replayed, a @ b)


def test_errors_leave_nothing_pending():
    column = random(1, 1, grad=False).expand(1 << 20, 1).contiguous()
    with pytest.raises(torch.OutOfMemoryError):
        tg.matmul(column, column.mT)
    with pytest.raises(ValueError, match="tilegemm: A is 0x2147483648: a size is above the limit"):
        tg.matmul(column.new_empty(0, 1 << 31), column.new_empty(1 << 31, 0))
    with pytest.raises(ValueError, match="one GPU"):
        tg.matmul(column.mT, column.cpu())
    assert_close(tg.matmul(column.mT, column), column.mT @ column)
