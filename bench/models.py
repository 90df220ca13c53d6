"""Models before and after tilegemm_torch.convert, and single operators beside PyTorch's own.

It needs transformers and PEFT, and ends with status 1 if a result is wrong or a target is missed. Arguments keep the
rows that contain one. Models have random weights.
"""

import copy
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
import transformers
from torch import Tensor

import tilegemm_torch as tg

Program = Callable[[], Any]
bf16 = torch.bfloat16
LLAMA_8B = {"hidden_size": 4096, "intermediate_size": 14336, "num_key_value_heads": 8, "num_hidden_layers": 4}
QWEN2_HALF_B = {
    "hidden_size": 896,
    "intermediate_size": 4864,
    "num_attention_heads": 14,
    "num_key_value_heads": 2,
    "num_hidden_layers": 24,
}


class Race(NamedTuple):
    ours: Program
    plain: Program
    compiled: Program | None = None  # the plain one under torch.compile
    rounds: int = 15


def distance(found: list[Tensor], expected: list[Tensor]) -> float:
    pairs = [(x.float(), y.float()) for x, y in zip(found, expected, strict=True)]
    return float((sum((x - y).square().sum() for x, y in pairs) / sum(y.square().sum() for _, y in pairs)) ** 0.5)


def model_of(kind: str, dtype: torch.dtype, **sizes: Any) -> Any:
    torch.manual_seed(0)
    model = getattr(transformers, kind)
    with torch.device("cuda"):
        return model(model.config_class(**sizes)).to(dtype)


def training(model: Any, loss_of: Callable[[Any], Tensor], math: str = "native", compiles_both: bool = False) -> Race:
    """Checks the gradients first, without dropout. A step includes AdamW's."""
    models = [tg.convert(copy.deepcopy(model), math), model]
    trained = [[p for p in each.parameters() if p.requires_grad] for each in models]
    gradients = [
        list(torch.autograd.grad(loss_of(each.eval()), own)) for each, own in zip(models, trained, strict=True)
    ]
    if not (error := distance(*gradients)) < (1e-4 if math == "emulated" else 0.03):
        raise ArithmeticError(f"the gradients differ by {error:.2g}")

    def step(each: Any, optimizer: Any) -> None:
        loss_of(each).backward()
        optimizer.step()
        optimizer.zero_grad()

    optimizers = [torch.optim.AdamW(own, 1e-5, fused=True) for own in trained]
    ours, plain = (partial(step, each.train(), own) for each, own in zip(models, optimizers, strict=True))
    compiled = partial(step, torch.compile(model), optimizers[1])
    if compiles_both:
        return Race(partial(step, torch.compile(models[0]), optimizers[0]), compiled)
    return Race(ours, plain, compiled)


def language_loss(model: Any, batch: int, length: int) -> Callable[[Any], Tensor]:
    tokens = torch.randint(min(model.config.vocab_size, 50257), (batch, length), device="cuda")
    return lambda each: each(tokens, labels=tokens, use_cache=False).loss


def gpt2(words: int, compiles_both: bool = False) -> Race:
    model = model_of("GPT2LMHeadModel", bf16, vocab_size=words)
    return training(model, language_loss(model, 8, 1024), compiles_both=compiles_both)


def bert(length: int, math: str) -> Race:
    """Under autocast, unless it is emulated."""
    tokens, labels = torch.randint(30522, (32, length), device="cuda"), torch.randint(2, (32,), device="cuda")

    def loss_of(each: Any) -> Tensor:
        with torch.autocast("cuda", bf16, enabled=math == "native"):
            loss: Tensor = each(tokens, labels=labels).loss
        return loss

    return training(model_of("BertForSequenceClassification", torch.float32), loss_of, math)


def llama(batch: int, length: int, with_lora: bool) -> Race:
    model = model_of("LlamaForCausalLM", bf16, **LLAMA_8B)
    if with_lora:
        import peft

        model = peft.get_peft_model(model, peft.LoraConfig(r=16, target_modules="all-linear", init_lora_weights=False))
    return training(model, language_loss(model, batch, length))


def generation(kind: str, sizes: dict[str, int]) -> Race:
    model = model_of(kind, bf16, **sizes).eval()
    compiled = copy.copy(model)
    compiled.forward = torch.compile(model.forward, dynamic=True)
    prompt = torch.randint(1000, (1, 16), device="cuda")
    settings = {"min_new_tokens": 8, "max_new_tokens": 8, "do_sample": False, "pad_token_id": 0}
    ours, plain, last = (
        partial(each.generate, prompt, **settings) for each in (tg.convert(copy.deepcopy(model)), model, compiled)
    )
    return Race(ours, plain, last)


def experts() -> Race:
    """Qwen3-30B-A3B's, on 8192 tokens. The plain block runs on PyTorch's grouped product."""
    block = model_of("Qwen3MoeModel", bf16, vocab_size=8, num_hidden_layers=1).layers[0].mlp
    x, grad = torch.randn(2, 4, 2048, 2048, device="cuda", dtype=bf16)

    def both_ways(each: Any) -> list[Tensor]:
        inputs = x.detach().requires_grad_(), *each.parameters()
        return list(torch.autograd.grad(each(inputs[0]), inputs, grad))

    ours, plain, compiled = (
        partial(both_ways, each) for each in (tg.convert(copy.deepcopy(block)), block, torch.compile(block))
    )
    race = Race(ours, plain, compiled)
    if not (error := distance(race.ours(), race.plain())) < 0.03:
        raise ArithmeticError(f"the gradients differ by {error:.2g}")
    return race


def repeated(count: int, *programs: Program) -> list[Program]:
    def run(program: Program) -> None:
        for _ in range(count):
            program()

    return [partial(run, program) for program in programs]


def small_layer(way: str) -> Race:
    """`convert` leaves so small a layer alone, so this is what it costs to find that out."""
    layer = torch.nn.Linear(256, 256, device="cuda", dtype=bf16).requires_grad_(way == "backward")
    x = torch.randn(16, 256, device="cuda", dtype=bf16, requires_grad=way == "backward")

    def program(each: Any) -> Program:
        if way == "backward":
            return lambda: torch.autograd.grad(each(x), (x, each.weight, each.bias), x)
        return partial(torch.compile(each) if way == "compiled" else each, x)

    ours, plain = repeated(50, program(tg.convert(copy.deepcopy(layer))), program(layer))
    return Race(ours, plain, rounds=41)


def small_linear(way: str) -> Race:
    inputs = [
        torch.randn(shape, device="cuda", dtype=bf16, requires_grad=way == "backward")
        for shape in ((16, 256), (256, 256), 256)
    ]
    grad = torch.randn_like(inputs[0])

    def program(linear: Callable[..., Tensor]) -> Program:
        if way == "backward":
            return lambda: torch.autograd.grad(linear(*inputs), inputs, grad)
        return partial(torch.compile(lambda *each: linear(*each)) if way == "compiled" else linear, *inputs)

    ours, plain = repeated(50, program(tg.linear), program(torch.nn.functional.linear))
    return Race(ours, plain, rounds=41)


def four_bit_layer() -> Race:
    layer = torch.nn.Linear(4096, 14336, bias=False, device="cuda", dtype=bf16).requires_grad_(False)
    x = torch.randn(1, 4096, device="cuda", dtype=bf16)
    ours, plain = repeated(200, partial(tg.quantize(layer), x), partial(layer, x))
    return Race(ours, plain, rounds=31)


def grouped(groups: int, rows: int, outputs: int, inputs: int, is_forward: bool) -> Race:
    odds = torch.exp(0.7 * torch.randn(groups, generator=torch.manual_seed(0)))
    ends = (8 * torch.multinomial(odds, rows // 8, replacement=True).bincount(minlength=groups)).cumsum(0).int().cuda()
    x, grad = (torch.randn(rows, width, dtype=bf16, device="cuda") for width in (inputs, outputs))
    a, b = (x, torch.randn(groups, outputs, inputs, dtype=bf16, device="cuda").mT) if is_forward else (grad.mT, x)
    products = partial(tg.grouped_matmul, a, b, ends), partial(torch._grouped_mm, a, b, ends)
    if not (error := distance(*([product()] for product in products))) < 2**-8:
        raise ArithmeticError(f"the products differ by {error:.2g}")
    ours, plain = repeated(10, *products)
    return Race(ours, plain, rounds=5)


# Each row's target, and how to make its race.
ROWS: dict[str, tuple[float, Callable[[], Race]]] = {
    "small layer, forward": (0.9, partial(small_layer, "forward")),
    "small layer, with backward": (0.9, partial(small_layer, "backward")),
    "small layer, compiled": (0.9, partial(small_layer, "compiled")),
    "small linear, forward": (0.9, partial(small_linear, "forward")),
    "small linear, with backward": (0.9, partial(small_linear, "backward")),
    "small linear, compiled": (0.9, partial(small_linear, "compiled")),
    "generate, Llama-8B's width": (0.98, partial(generation, "LlamaForCausalLM", LLAMA_8B)),
    "generate, Qwen2-0.5B": (0.98, partial(generation, "Qwen2ForCausalLM", QWEN2_HALF_B)),
    "BERT-base under autocast, 32x128": (0.98, partial(bert, 128, "native")),
    "BERT-base emulated, 32x256": (1.7, partial(bert, 256, "emulated")),
    "Llama with LoRA, 1x512": (0.98, partial(llama, 1, 512, True)),
    "Llama, 4x2048": (1, partial(llama, 4, 2048, False)),
    "GPT-2, 50257 words": (1.45, partial(gpt2, 50257)),
    "GPT-2, 50304 words": (1.1, partial(gpt2, 50304)),
    "GPT-2, both compiled": (1, partial(gpt2, 50257, True)),
    "Qwen3-MoE block": (1.1, experts),
    "four bits, 4096 to 14336, one row": (1.9, four_bit_layer),
}
ROWS |= {
    f"{sizes[0]} groups, {'forward' if is_forward else 'weight gradient'}": (0, partial(grouped, *sizes, is_forward))
    for sizes in ((8, 32768, 4096, 4096), (128, 65536, 1536, 2048))
    for is_forward in (True, False)
}


def milliseconds(program: Program) -> float:
    """From an idle GPU to an idle GPU, so a host that cannot keep up shows."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    program()
    torch.cuda.synchronize()
    return 1e3 * (time.perf_counter() - start)


def report(name: str, race: Race) -> bool:
    """The programs take turns, after two rounds that may compile."""
    programs = [program for program in race[:3] if callable(program)]
    rounds = [[milliseconds(program) for program in programs] for _ in range(2 + race.rounds)]
    ours, plain, *compiled = (statistics.median(times[2:]) for times in zip(*rounds, strict=True))
    must = ROWS[name][0]
    line = f"{name:36} {ours:8.3f} ms, plain {plain:8.3f}: {plain / ours:.3f} (must {must})"
    line += f"; torch.compile {plain / compiled[0]:.3f}" if compiled else ""
    print(line + "  MISS" * (plain / ours < must), flush=True)
    return bool(plain / ours >= must)


def first_step() -> None:
    """Prints how much longer a converted Llama's first training step takes than its second."""
    model = model_of("LlamaForCausalLM", bf16, **LLAMA_8B)
    loss_of = language_loss(model, 4, 2048)
    loss_of(model).backward()
    tg.convert(model)
    first, second = (milliseconds(lambda: loss_of(model).backward()) for _ in range(2))
    print((first - second) / 1e3)


def report_first_step() -> bool:
    with tempfile.TemporaryDirectory() as cache:
        variables = os.environ | {"TILEGEMM_CACHE": cache, "PYTORCH_KERNEL_CACHE_PATH": cache}
        wait = float(subprocess.check_output([sys.executable, __file__, "--first-step"], env=variables).split()[-1])
    print(f"{'the wait in a first step':36} {wait:8.1f} s (must 20)" + "  MISS" * (wait > 20))
    return wait <= 20


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("This benchmark needs a GPU.")
    if sys.argv[1:] == ["--first-step"]:
        return first_step()

    def is_wanted(name: str) -> bool:
        return any(word in name for word in sys.argv[1:] or [""])

    passed = [report_first_step()] if is_wanted("first step") else []
    for name in filter(is_wanted, ROWS):
        torch.compiler.reset()
        passed.append(report(name, ROWS[name][1]()))
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
