"""The four headline products from PyTorch, checked against and timed beside torch.matmul.

Run it with `pip install ".[torch]" && python3 examples/pytorch.py`.
"""

import statistics
import sys
from collections.abc import Callable
from functools import partial

import torch

import tilegemm_torch as tg

Product = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def contiguous(*shape: int) -> torch.Tensor:
    return torch.randn(shape, device="cuda")


def padded(*shape: int) -> torch.Tensor:
    return contiguous(*shape[:-1], shape[-1] + 64)[..., 32:-32]


def transposed(*shape: int) -> torch.Tensor:
    return contiguous(*shape[:-2], shape[-1], shape[-2]).mT


def median_milliseconds(*jobs: Callable[[], object]) -> list[float]:
    """Runs the jobs by turns on the current stream."""
    events = [torch.cuda.Event(enable_timing=True) for _ in range(15 * len(jobs) + 1)]
    for i, event in enumerate(events):
        jobs[(i - 1) % len(jobs)]()
        event.record()
    torch.cuda.synchronize()
    times = [start.elapsed_time(end) for start, end in zip(events, events[1:], strict=False)]
    return [statistics.median(times[i :: len(jobs)]) for i in range(len(jobs))]


def compare(name: str, ours: Product, a: torch.Tensor, b: torch.Tensor) -> None:
    expected = torch.matmul(a, b)
    error = float(torch.dist(ours(a, b), expected) / expected.norm())
    if not error < 1e-5:
        sys.exit(f"FAILED: {name} has relative error {error}")
    our_ms, their_ms = median_milliseconds(partial(ours, a, b), partial(torch.matmul, a, b))
    print(f"{name:32} tilegemm {our_ms:.3f} ms, torch.matmul {their_ms:.3f} ms: {their_ms / our_ms:.2f} times as fast")


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("This example needs a GPU.")
    lower_matmul = partial(tg.matmul, a_mask="lower", b_mask="lower")
    with torch.cuda.stream(torch.cuda.Stream()):
        for make in (contiguous, padded, transposed):
            kind = make.__name__
            compare(f"square, {kind}", tg.matmul, make(4096, 4096), make(4096, 4096))
            compare(f"tall-skinny, {kind}", tg.matmul, make(32768, 32), make(32, 32768))
            compare(f"batched, {kind}", tg.matmul, make(16, 1024, 2048), make(2048, 768))
            compare(f"lower x lower, {kind}", lower_matmul, make(4096, 4096).tril_(), make(4096, 4096).tril_())


if __name__ == "__main__":
    main()
