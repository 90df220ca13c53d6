"""Training steps and generation with and without tilegemm_torch.convert, and the grouped product beside PyTorch's own.

It needs Hugging Face's transformers, and ends with status 1 if a result is wrong or a target is missed.
"""

import copy
import statistics
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import transformers
from torch import Tensor

import tilegemm_torch as tg


def report(name: str, ours: Callable[[], object], theirs: Callable[[], object], must: float, rounds: int = 15) -> bool:
    """Times the two by turns. Each starts on an idle GPU, so a host that cannot keep up shows."""
    times: list[list[float]] = [[], []]
    for turn in range(2 * rounds + 4):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        (ours, theirs)[turn % 2]()
        end.record()
        end.synchronize()
        times[turn % 2].append(start.elapsed_time(end))
    our_ms, their_ms = (statistics.median(series[2:]) for series in times)
    holds = their_ms / our_ms >= must
    print(f"{name:44} {our_ms:8.3f} ms, PyTorch {their_ms:8.3f} ms: {their_ms / our_ms:.3f}{'' if holds else '  MISS'}")
    return holds


def distance(found: list[Tensor], expected: list[Tensor]) -> float:
    squares = [
        ((x.float() - y.float()).norm() ** 2, y.float().norm() ** 2) for x, y in zip(found, expected, strict=True)
    ]
    return float((sum(error for error, _ in squares) / sum(size for _, size in squares)) ** 0.5)


def compare_training(
    name: str, model: torch.nn.Module, loss_of: Callable[[Any], Tensor], must: float, compiles: bool = False
) -> bool:
    """If it compiles, the plain model is also timed under torch.compile."""
    models = [tg.convert(copy.deepcopy(model)), model]
    losses, gradients = [], []
    for each in models:
        torch.manual_seed(1)
        loss = loss_of(each)
        losses.append(loss.item())
        gradients.append(list(torch.autograd.grad(loss, list(each.parameters()))))
    error = distance(*gradients)
    print(f"{name}: loss {losses[0]:.5f} and PyTorch's {losses[1]:.5f}; the gradients differ by {error:.2g}")
    del gradients

    def step(each: Any, optimizer: torch.optim.Optimizer) -> None:
        loss_of(each).backward()
        optimizer.step()
        optimizer.zero_grad()

    ours, theirs = (partial(step, each, torch.optim.AdamW(each.parameters(), 1e-5, fused=True)) for each in models)
    is_fast = report(f"{name}, a training step", ours, theirs, must)
    if compiles:
        compiled = partial(step, torch.compile(model), theirs.args[1])
        report(f"{name}, against torch.compile", ours, compiled, 0)
    return is_fast and error < 0.03 and abs(losses[0] / losses[1] - 1) < 1e-3


def gpt2(words: int, must: float, compiles: bool = False) -> bool:
    with torch.device("cuda"):
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=words)).bfloat16()
        tokens = torch.randint(50257, (8, 1024))
    return compare_training(
        f"GPT-2, {words} words", model, lambda each: each(tokens, labels=tokens).loss, must, compiles
    )


def bert() -> bool:
    with torch.device("cuda"):
        model = transformers.BertForSequenceClassification(transformers.BertConfig())
        tokens, labels = torch.randint(30522, (32, 128)), torch.randint(2, (32,))

    def loss_of(each: torch.nn.Module) -> Tensor:
        with torch.autocast("cuda", torch.bfloat16):
            loss: Tensor = each(tokens, labels=labels).loss
        return loss

    return compare_training("BERT-base under autocast", model, loss_of, 0)


def generation() -> bool:
    """A model of Qwen2-0.5B's sizes, whose products are too small to keep the GPU busy."""
    config = transformers.Qwen2Config(
        hidden_size=896, intermediate_size=4864, num_hidden_layers=24, num_attention_heads=14, num_key_value_heads=2
    )
    with torch.device("cuda"):
        model = transformers.Qwen2ForCausalLM(config).bfloat16().eval()
        prompt = torch.randint(1000, (1, 16))
    ours, theirs = (
        partial(each.generate, prompt, min_new_tokens=16, max_new_tokens=16, do_sample=False, pad_token_id=0)
        for each in (tg.convert(copy.deepcopy(model)), model)
    )
    return report("Qwen2-0.5B, generating 16 tokens", ours, theirs, 0, 5)


def llama_block() -> bool:
    config = transformers.LlamaConfig(
        vocab_size=8, hidden_size=4096, intermediate_size=14336, num_hidden_layers=1, num_key_value_heads=8
    )
    with torch.device("cuda"):
        model = transformers.LlamaModel(config).bfloat16()
        x, target = (torch.randn(4, 2048, 4096, dtype=torch.bfloat16) for _ in range(2))
    model.embed_tokens = None
    x.requires_grad_()

    def loss_of(each: torch.nn.Module) -> Tensor:
        return torch.nn.functional.mse_loss(each(inputs_embeds=x).last_hidden_state.float(), target.float())

    return compare_training("Llama block", model, loss_of, 1.0)


def grouped(groups: int, rows: int, outputs: int, inputs: int) -> bool:
    sizes = torch.multinomial(torch.exp(0.7 * torch.randn(groups)), rows // 8, replacement=True).bincount(
        minlength=groups
    )
    ends = (8 * sizes).cumsum(0).int().cuda()
    x, grad = (torch.randn(rows, width, dtype=torch.bfloat16, device="cuda") for width in (inputs, outputs))
    weights = torch.randn(groups, outputs, inputs, dtype=torch.bfloat16, device="cuda")
    right = True
    for kind, a, b in (("forward", x, weights.mT), ("weight gradient", grad.mT, x)):
        ours, theirs = partial(tg.grouped_matmul, a, b, ends), partial(torch._grouped_mm, a, b, ends)
        right &= distance([ours()], [theirs()]) < 2**-8
        # Several calls at a time keep the host's part out of it.
        many = (partial(lambda call: [call() for _ in range(10)], call) for call in (ours, theirs))
        report(f"10 x {groups} groups, {rows}x{outputs}x{inputs}, {kind}", next(many), next(many), 0, 5)
    return right


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("This benchmark needs a GPU.")
    torch.manual_seed(0)
    passed = [gpt2(50257, 1.1), gpt2(50304, 0, compiles=True), llama_block(), bert(), generation()]
    passed += [grouped(8, 32768, 4096, 4096), grouped(128, 65536, 1536, 2048)]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
