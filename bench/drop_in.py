"""Unmodified programs, plain and under `tilegemm run`. It needs the wheel, PyTorch, transformers, CuPy and JAX.

Each way has a process of its own. The status is 1 if a target is missed. Arguments keep the rows that contain one.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch

Program = Callable[[], Any]


class Row(NamedTuple):
    make: Callable[[], Program]
    by_default: float = 0  # the target, or 0 if it is not run that way
    emulated: float = 0
    residual: Callable[[], float] | None = None
    runs: int = 5  # more where the host sets the pace, since its speed varies


def square(order: int, dtype: torch.dtype) -> torch.Tensor:
    torch.manual_seed(1)
    return torch.randn(order, order, dtype=dtype, device="cuda")


def product(order: int, dtype: torch.dtype) -> Program:
    return partial(torch.mm, square(order, dtype), square(order, dtype).flip(0))


def small_products() -> Program:
    once = product(64, torch.float32)
    return lambda: [once() for _ in range(2000)]


def cupy_product() -> Program:
    import cupy

    a = cupy.asarray(square(8192, torch.float32))
    return lambda: a @ a


def jax_product() -> Program:
    import jax

    a = jax.numpy.asarray(square(8192, torch.float32).cpu().numpy())
    return lambda: jax.numpy.matmul(a, a, precision="highest").block_until_ready()


def definite(order: int, dtype: torch.dtype) -> torch.Tensor:
    a = square(order, dtype)
    return a + a.T + 3 * order**0.5 * torch.eye(order, dtype=dtype, device="cuda")


def residual(a: torch.Tensor, *factors: torch.Tensor) -> float:
    """On a random vector, so that no product of matrices takes part."""
    x = torch.randn(len(a), dtype=torch.float64, device="cuda")
    expected = a.double() @ x
    for factor in reversed(factors):
        x = factor.double() @ x
    return float((x - expected).norm() / expected.norm())


def lu_residual(dtype: torch.dtype) -> float:
    a = square(16384, dtype)
    return residual(a, *torch.linalg.lu(a))


def cholesky_residual(dtype: torch.dtype) -> float:
    a = definite(16384, dtype)
    factor = torch.linalg.cholesky(a)
    return residual(a, factor, factor.T)


def model_of(kind: str, config: str, dtype: torch.dtype, **sizes: int) -> Any:
    import transformers

    with torch.device("cuda"):
        return getattr(transformers, kind)(getattr(transformers, config)(**sizes)).to(dtype)


def training_step(model: Any, batch: int, length: int) -> Program:
    tokens = torch.randint(model.config.vocab_size, (batch, length), device="cuda")
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

    def step() -> None:
        model(tokens, labels=tokens).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def llama() -> Any:
    sizes = {"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 2, "num_key_value_heads": 8}
    return model_of("LlamaForCausalLM", "LlamaConfig", torch.bfloat16, **sizes)


def generation() -> Program:
    prompt = torch.randint(1000, (1, 16), device="cuda")
    return partial(
        llama().eval().generate, prompt, min_new_tokens=32, max_new_tokens=32, do_sample=False, pad_token_id=0
    )


ROWS = {
    "float 8192": Row(lambda: product(8192, torch.float32), 1.12, 3.9),
    "double 8192": Row(lambda: product(8192, torch.float64), 0, 1.4),
    "complex float 4096": Row(lambda: product(4096, torch.complex64), 0, 4.8),
    "complex double 4096": Row(lambda: product(4096, torch.complex128), 0, 2.2),
    "2000 products of 64": Row(small_products, 0.98, 0.98, runs=31),
    "float LU": Row(
        lambda: partial(torch.linalg.lu_factor, square(16384, torch.float32)),
        0,
        1.45,
        partial(lu_residual, torch.float32),
    ),
    "float Cholesky": Row(
        lambda: partial(torch.linalg.cholesky, definite(16384, torch.float32)),
        0,
        1.45,
        partial(cholesky_residual, torch.float32),
    ),
    "double LU": Row(
        lambda: partial(torch.linalg.lu_factor, square(16384, torch.float64)),
        0.98,
        0.98,
        partial(lu_residual, torch.float64),
    ),
    "double Cholesky": Row(
        lambda: partial(torch.linalg.cholesky, definite(16384, torch.float64)),
        0.98,
        0.98,
        partial(cholesky_residual, torch.float64),
    ),
    "float QR": Row(lambda: partial(torch.linalg.qr, square(8192, torch.float32)), 0.98, 0.98),
    "float eigh": Row(lambda: partial(torch.linalg.eigh, definite(4096, torch.float32)), 0.98, 0.98),
    "float BERT step": Row(
        lambda: training_step(model_of("BertForMaskedLM", "BertConfig", torch.float32), 32, 256), 0, 1.7
    ),
    "bf16 GPT-2 step": Row(
        lambda: training_step(model_of("GPT2LMHeadModel", "GPT2Config", torch.bfloat16), 8, 1024), 1.3
    ),
    "bf16 Llama step": Row(lambda: training_step(llama(), 4, 2048), 0.98, 0.98),
    "bf16 Llama generate": Row(generation, 0.98, 0.98, runs=11),
    "CuPy float 8192": Row(cupy_product, 0, 3.9),
    "JAX float 8192": Row(jax_product, 0, 3.9),
}


def serve() -> None:
    """Answers each line of standard input with a number: for a row's name 0, and then "time" or "residual"."""
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    cores = os.sched_getaffinity(0)
    for line in sys.stdin:
        request, start = line.strip(), time.perf_counter()
        if request in ROWS:
            os.sched_setaffinity(0, cores)
            row, program = ROWS[request], ROWS[request].make()
            # These may compile.
            program()
            program()
            torch.cuda.synchronize()
            torch.cuda.empty_cache()
            # Cores differ in speed by more than the ways do.
            os.sched_setaffinity(0, {max(cores)})
            answer = 0.0
        elif request == "time":
            program()
            torch.cuda.synchronize()
            answer = 1e3 * (time.perf_counter() - start)
        else:
            answer = row.residual() if row.residual else 0
        print(answer, file=answers)


class Way:
    """A process that runs the rows in one way."""

    def __init__(self, *prefix: str) -> None:
        command = [*prefix, sys.executable, __file__, "--serve"]
        variables = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        self.process: Any = subprocess.Popen(
            command, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def send(self, request: str) -> None:
        print(request, file=self.process.stdin, flush=True)

    def answer(self) -> float:
        return float(self.process.stdout.readline())

    def ask(self, request: str) -> float:
        self.send(request)
        return self.answer()


def race(name: str, ways: list[Way]) -> list[tuple[float, float]]:
    """Each way's median milliseconds and its residual. They get ready together, and then take turns."""
    for way in ways:
        way.send(name)
    for way in ways:
        way.answer()
    rounds = [[way.ask("time") for way in ways] for _ in range(1 + ROWS[name].runs)]
    medians = [statistics.median(times[1:]) for times in zip(*rounds, strict=True)]
    return [(ms, way.ask("residual")) for ms, way in zip(medians, ways, strict=True)]


def main() -> None:
    if sys.argv[1:] == ["--serve"]:
        return serve()
    plain = Way()
    ways = {"by_default": Way("tilegemm", "run", "--"), "emulated": Way("tilegemm", "run", "--emulate", "--")}
    misses = 0
    for name in (name for name in ROWS if any(word in name for word in sys.argv[1:] or [""])):
        targets = {way: target for way in ways if (target := getattr(ROWS[name], way))}
        (plain_ms, plain_error), *results = race(name, [plain, *(ways[way] for way in targets)])
        for (way, target), (ms, error) in zip(targets.items(), results, strict=True):
            # Another order of sums gives other roundings, and in an LU other pivots.
            is_missed = plain_ms / ms < target or error > 1.04 * plain_error
            misses += is_missed
            line = f"{name:22} {way:10} {ms:8.2f} ms, plain {plain_ms:8.2f}: {plain_ms / ms:.3f} (must {target})"
            line += f", residual {error:.2e}, plain {plain_error:.2e}" if error else ""
            print(line + "  MISS" * is_missed, flush=True)
    sys.exit(1 if misses else 0)


if __name__ == "__main__":
    main()
