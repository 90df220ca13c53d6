"""A converted model does whatever the plain one did. Without a GPU its calls take the old path, through the wrapper."""

import copy
import gc
import io
import pickle
import re
import subprocess
import sys
import weakref
from functools import partial

import pytest
import torch
from helpers import assert_near
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

import tilegemm_torch as tg
from tilegemm_torch import advice, tensors

transformers = pytest.importorskip("transformers")
bf16 = torch.bfloat16
on_both = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])


@pytest.fixture(autouse=True)
def calls(monkeypatch):
    """Lets small layers gain on any GPU, and lists the matrices that reach the native module."""
    for name in ("LEAST_SECONDS", "LEAST_SIDE", "LEAST_ROWS", "LEAST_GATED_ENTRIES", "LEAST_ROUTED_ROWS"):
        monkeypatch.setattr(advice, name, 0)
    monkeypatch.setattr(advice, "has_timings", lambda _: True)
    seen, native = [], tensors.matrix_of
    monkeypatch.setattr(tensors, "matrix_of", lambda tensor, *rest: seen.append(tensor.shape) or native(tensor, *rest))
    return seen


def layer_on(device):
    return tg.convert(torch.nn.Linear(8, 8, device=device)), torch.randn(5, 8, device=device)


def plainly(layer, x):
    return torch.nn.functional.linear(x, layer.weight, layer.bias)


def language_model(family, device, dtype=torch.float32, **settings):
    sizes = {
        "vocab_size": 51,
        "hidden_size": 32,
        "num_attention_heads": 2,
        "num_hidden_layers": 1,
        "bos_token_id": 0,
        "eos_token_id": 0,
    }
    sizes |= {
        "gpt2": {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0},
        "llama": {"intermediate_size": 48},
        "mixtral": {"intermediate_size": 48, "num_local_experts": 4, "num_key_value_heads": 2},
        "qwen3_moe": {
            "moe_intermediate_size": 48,
            "num_experts": 6,
            "num_experts_per_tok": 3,
            "num_key_value_heads": 2,
        },
    }[family]
    config = transformers.AutoConfig.for_model(family, initializer_range=0.2, **sizes, **settings)
    return transformers.AutoModelForCausalLM.from_config(config).to(device, dtype)


def loss_and_gradients(model):
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    tokens = torch.arange(40, device=trained[0].device).view(2, 20)
    loss = model(tokens, labels=tokens).loss
    return loss, torch.cat([gradient.flatten() for gradient in torch.autograd.grad(loss, trained)])


def assert_all_near(found, expected, share):
    for pair in zip(found, expected, strict=True):
        assert_near(*pair, share)


@on_both
def test_a_layer_is_served_and_takes_keywords(device, calls):
    layer, x = layer_on(device)
    assert_close(layer(x), plainly(layer, x))
    assert bool(calls) == (device != "cpu")
    assert_close(layer(input=x), plainly(layer, x))
    for wrong in (x[:, :7], x.double()):
        with pytest.raises(RuntimeError, match=r"mat1|m1"):
            layer(wrong)
    calls.clear()
    torch.nn.Linear(8, 8, device=device)(x)
    assert not calls


@pytest.mark.gpu
def test_a_resized_layer_is_served_after_another_conversion(calls):
    layer, x = (each.to(bf16) for each in layer_on("cuda"))
    layer.weight, layer.bias = torch.nn.Parameter(layer.weight[:7]), None
    assert_close(layer(x), plainly(layer, x))
    assert not calls and "its size has changed" in tg.explain(layer)[""]
    assert_near(tg.convert(layer)(x), plainly(layer, x), 2**-7)
    assert calls and tg.explain(layer)[""].startswith("converted")


def shallow(layer):
    other = object.__new__(type(layer))
    other.__dict__ = vars(layer).copy()
    return other


@on_both
@pytest.mark.parametrize(
    "copied",
    [
        copy.copy,
        copy.deepcopy,
        shallow,
        lambda x: pickle.loads(pickle.dumps(x)),
        lambda x: x._replicate_for_data_parallel(),
    ],
)
def test_a_copy_is_converted_and_uses_its_own_weights(copied, device, calls):
    layer, x = layer_on(device)
    other = copied(layer)
    other._parameters = {"weight": torch.full((8, 8), 2.0, device=device), "bias": None}
    assert_close(other(x), 2 * x.sum(1, keepdim=True).expand(5, 8))
    assert bool(calls) == (device != "cpu")
    assert type(other) is torch.nn.Linear and "has not been" not in tg.explain(other)[""]


def test_a_pickle_is_converted_in_another_process():
    program = "import pickle, sys; layer = pickle.load(sys.stdin.buffer); assert type(layer).forward.__wrapped__"
    subprocess.run([sys.executable, "-c", program], input=pickle.dumps(layer_on("cpu")[0]), check=True)


@on_both
def test_dropping_a_model_frees_it_at_once(device):
    gc.disable()
    try:
        layer, x = layer_on(device)
        layer(x)
        weight = weakref.ref(layer.weight)
        del layer
        assert weight() is None
    finally:
        gc.enable()


@on_both
def test_tracing_scripting_and_exporting_see_pytorchs_operators(device):
    layer, x = layer_on(device)
    model = torch.nn.Sequential(layer)
    scripted = torch.jit.script(model)
    torch.jit.save(scripted, io.BytesIO())
    any_rows = ({0: torch.export.Dim("rows")},)
    exported = [
        torch.export.export(model, (x,), dynamic_shapes=any_rows, strict=strict).module() for strict in (False, True)
    ]
    for other in (
        scripted,
        torch.jit.trace(model, x),
        torch.fx.symbolic_trace(model),
        torch.fx.symbolic_trace(layer),
        *exported,
    ):
        assert not re.search(r"tilegemm(::|\.)", str(getattr(other, "inlined_graph", other.graph)))
        assert_close(other(x), plainly(layer, x))
    with FlopCounterMode(display=False) as counter:
        model(x)
    assert counter.get_total_flops() == 2 * 5 * 8 * 8


@on_both
def test_transforms_and_compiling(device, calls):
    layer, x = layer_on(device)
    assert_close(torch.func.jvp(layer, (x,), (x,))[1], x @ layer.weight.mT)
    assert_close(torch.vmap(torch.func.grad(lambda row: layer(row).sum()))(x), layer.weight.sum(0).expand(5, 8))
    assert_close(torch.compile(layer, fullgraph=True, backend="aot_eager")(x), plainly(layer, x))
    assert bool(calls) == (device != "cpu")


@on_both
def test_a_weight_of_a_subclass_keeps_its_own_product(device):
    class Doubling(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            result = super().__torch_function__(function, types, args, kwargs)
            return 2 * result if function is torch.nn.functional.linear else result

    layer, x = layer_on(device)
    expected = 2 * plainly(layer, x)
    layer._parameters["weight"] = layer.weight.detach().as_subclass(Doubling)
    assert_close(layer(x).as_subclass(torch.Tensor), expected)
    assert tg.explain(layer) == {"": "left alone: its weight is a Doubling"}


@on_both
def test_a_parametrised_weight_is_computed_once(device):
    layer, x = layer_on(device)
    plain = torch.nn.utils.parametrizations.spectral_norm(copy.deepcopy(layer))
    del plain._tilegemm
    assert torch.equal(tg.convert(copy.deepcopy(plain))(x), plain(x))


@on_both
@pytest.mark.parametrize("family", ["gpt2", "llama", "mixtral", "qwen3_moe"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_language_models_train_and_infer_alike(family, dtype, device, calls):
    plain = language_model(family, device, dtype)
    model = tg.convert(copy.deepcopy(plain), math="emulated")
    share = 1e-4 if dtype == torch.float32 else 1e-2
    assert_all_near(loss_and_gradients(model), loss_and_gradients(plain), share)
    with torch.inference_mode():
        tokens = torch.arange(9, device=device)[None]
        assert_near(model(tokens).logits, plain(tokens).logits, share)
    if device != "cpu":
        words = [text for name, text in tg.explain(model).items() if name.endswith(("mlp", "experts"))]
        assert dtype == torch.float32 or (words and all(text.startswith("converted") for text in words))
        assert any({48, 128} & set(shape) for shape in calls) or dtype == torch.float32


def mlp_of(family, device):
    model = language_model(family, device, torch.float16)
    mlp = next(module for name, module in model.named_modules() if name.endswith("mlp"))
    parts = {"gpt2": ("c_fc", "act"), "llama": ("gate_proj", "act_fn"), "qwen3_moe": ("experts", "experts.act_fn")}
    return mlp, *map(mlp.get_submodule, parts[family]), torch.randn(2, 7, 32, device=device, dtype=torch.float16)


@on_both
@pytest.mark.parametrize("family", ["gpt2", "llama", "qwen3_moe"])
@pytest.mark.parametrize("change", ["wrap the layer", "hook the layer", "hook the activation", "hook every module"])
def test_fusing_skips_no_hook_or_wrapper(family, change, device):
    mlp, layer, activation, x = mlp_of(family, device)
    target = layer if "layer" in change else activation

    def doubling(module, _, out):
        return 2 * out if module is target else out

    if change == "wrap the layer":
        layer.forward = lambda *inputs: 2 * type(layer).forward(layer, *inputs)
    register = (
        torch.nn.modules.module.register_module_forward_hook if "every" in change else target.register_forward_hook
    )
    with register(doubling if "hook" in change else lambda *_: None), torch.no_grad():
        expected = mlp(x)
        assert_near(tg.convert(mlp)(x), expected)


@pytest.mark.gpu
@pytest.mark.parametrize("family", ["gpt2", "llama", "qwen3_moe"])
def test_a_fused_layer_skips_its_activation_and_has_second_gradients(family, monkeypatch):
    mlp, _, activation, x = mlp_of(family, "cuda")

    def second_gradient(y):
        (first,) = torch.autograd.grad(mlp(y).float().square().sum(), y, create_graph=True)
        return torch.autograd.grad(first.float().sum(), y)[0]

    expected = second_gradient(x.requires_grad_())
    tg.convert(mlp)
    monkeypatch.setattr(type(activation), "forward", None)
    assert_near(second_gradient(x), expected, 1e-2)
    with torch.no_grad():
        mlp(x)


@on_both
def test_autocast_and_checkpointing(device):
    plain = language_model("llama", device)
    model = tg.convert(copy.deepcopy(plain))
    model.gradient_checkpointing_enable()
    with torch.autocast(device, torch.float16):
        assert_all_near(loss_and_gradients(model), loss_and_gradients(plain), 1e-2)


@on_both
@pytest.mark.parametrize("converts_first", [True, False])
def test_peft_in_either_order(converts_first, device, calls):
    peft = pytest.importorskip("peft")

    def adapted(model):
        torch.manual_seed(3)
        return peft.get_peft_model(model, peft.LoraConfig(target_modules="all-linear", init_lora_weights=False))

    base = language_model("llama", device)
    plain = adapted(copy.deepcopy(base))
    model = adapted(tg.convert(base)) if converts_first else tg.convert(adapted(base))
    assert_all_near(loss_and_gradients(model), loss_and_gradients(plain), 1e-4)
    assert bool(calls) == (device != "cpu")


@on_both
def test_accelerates_hooks_keep_a_layer_converted(device, calls):
    hooks = pytest.importorskip("accelerate.hooks")
    layer, x = torch.nn.Linear(8, 8, device=device), torch.randn(5, 8, device=device)
    expected = plainly(layer, x)
    # As if the hook had come before this process's first `convert`.
    layer.forward = getattr(type(layer).forward, "__wrapped__", type(layer).forward).__get__(layer)
    hooks.add_hook_to_module(layer, hooks.AlignDevicesHook(device, offload=True))
    tg.convert(layer)
    for change in (lambda _: None, hooks.remove_hook_from_module):
        change(layer)
        calls.clear()
        assert_close(layer(x), expected)
        assert bool(calls) == (device != "cpu")


@pytest.fixture
def mesh(tmp_path, device):
    from torch import distributed

    distributed.init_process_group(
        "gloo" if device == "cpu" else "nccl", f"file://{tmp_path}/store", rank=0, world_size=1
    )
    yield distributed.device_mesh.init_device_mesh(device, (1,))
    distributed.destroy_process_group()


@on_both
@pytest.mark.parametrize("converts_first", [True, False])
@pytest.mark.parametrize("kind", ["FSDP2", "tensor parallelism"])
def test_sharding_in_either_order(kind, converts_first, mesh, device, calls):
    from torch.distributed.fsdp import fully_shard
    from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

    plain = language_model("llama", device).model.layers[0].mlp
    plan = {"gate_proj": ColwiseParallel(), "up_proj": ColwiseParallel(), "down_proj": RowwiseParallel()}
    shard = (
        partial(fully_shard, mesh=mesh)
        if kind == "FSDP2"
        else partial(parallelize_module, device_mesh=mesh, parallelize_plan=plan)
    )
    mlp = copy.deepcopy(plain)
    for step in (tg.convert, shard) if converts_first else (shard, tg.convert):
        step(mlp)
    x = torch.randn(6, 32, device=device)
    for each in (plain, mlp):
        each(x).square().sum().backward()
    assert_near(mlp.up_proj.weight.grad.full_tensor(), plain.up_proj.weight.grad, 1e-5)
    assert bool(calls) == (device != "cpu" and kind == "FSDP2")


@pytest.mark.gpu
def test_what_cannot_gain_is_left_alone_and_told(monkeypatch, calls):
    monkeypatch.setattr(advice, "LEAST_SECONDS", 2 * 8 * 8 * 100.5 / 50e12)
    layers = [torch.nn.Linear(8, 8, dtype=bf16), torch.nn.Linear(8, 8), torch.nn.MultiheadAttention(8, 1)]
    model = tg.convert(torch.nn.Sequential(*layers).cuda())
    words = tg.explain(model)
    assert "cuBLAS is as fast" in words["0"] and "does not know" in words["2"]
    assert words["1"] == "converted: native math, from 100 rows on"
    model[0](torch.randn(500, 8, dtype=bf16, device="cuda"))
    model[1](torch.randn(99, 8, device="cuda"))
    torch.set_float32_matmul_precision("high")
    try:
        model[1](torch.randn(100, 8, device="cuda"))
    finally:
        torch.set_float32_matmul_precision("highest")
    assert not calls
    model[1](torch.randn(100, 8, device="cuda"))
    assert calls
