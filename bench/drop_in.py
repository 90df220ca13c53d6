"""Unmodified programs, plain and under `tilegemm run`. It needs the wheel, PyTorch, transformers, CuPy and JAX.

Each way runs in a process of its own. The status is 1 if a target is missed. Arguments keep the rows that contain one.
"""

import json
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
    "2000 products of 64": Row(small_products, 0.98, 0.98, runs=61),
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
    "bf16 Llama generate": Row(generation, 0.98, 0.98, runs=15),
    "CuPy float 8192": Row(cupy_product, 0, 3.9),
    "JAX float 8192": Row(jax_product, 0, 3.9),
}


def measure(row: Row) -> tuple[float, float]:
    """The median milliseconds, after two runs that may compile, and the residual or 0."""
    program = row.make()
    times = []
    for _ in range(2 + row.runs):
        torch.cuda.synchronize()
        start = time.perf_counter()
        program()
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[2:]), row.residual() if row.residual else 0


def measured(prefix: list[str], names: list[str]) -> dict[str, list[float]]:
    command = [*prefix, sys.executable, __file__, "--measure", *names]
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    return dict(zip(names, json.loads(output.splitlines()[-1]), strict=True))


def main() -> None:
    if sys.argv[1:2] == ["--measure"]:
        print(json.dumps([measure(ROWS[name]) for name in sys.argv[2:]]))
        return
    names = [name for name in ROWS if any(word in name for word in sys.argv[1:] or [""])]
    plain = measured([], names)
    misses = 0
    for way, options in [("emulated", ["--emulate"]), ("by_default", [])]:
        targets = {name: target for name in names if (target := getattr(ROWS[name], way))}
        for name, (ms, error) in measured(["tilegemm", "run", *options, "--"], list(targets)).items():
            plain_ms, plain_error = plain[name]
            # Another order of sums gives other roundings, and in an LU other pivots.
            is_missed = plain_ms / ms < targets[name] or error > 1.04 * plain_error
            misses += is_missed
            line = f"{name:22} {way:10} {ms:8.2f} ms, plain {plain_ms:8.2f}: {plain_ms / ms:.3f} (must {targets[name]})"
            line += f", residual {error:.2e}, plain {plain_error:.2e}" if error else ""
            print(line + "  MISS" * is_missed, flush=True)
    sys.exit(1 if misses else 0)


if __name__ == "__main__":
    main()
