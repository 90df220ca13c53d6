"""The four headline products from PyTorch, checked against and timed beside torch.matmul.

Run it with `python3 examples/pytorch.py`. The first run compiles the extension, which takes a minute or two.
"""

import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.utils.cpp_extension import load_inline

Product = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]

DECLARATIONS = """
at::Tensor matmul(at::Tensor a, at::Tensor b);
at::Tensor lower_matmul(at::Tensor a, at::Tensor b);
"""

SOURCE = r"""
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <tilegemm/tilegemm.cuh>
namespace tg = tilegemm;

// A view needs one stride of 1, and the other must not fold the matrix onto itself.
static bool has_rows(const at::Tensor& t) { return t.stride(-1) == 1 && t.stride(-2) >= t.size(-1); }

static auto rows_of(const at::Tensor& t) {
  const auto matrix = tg::row_major(t.data_ptr<float>(), t.size(-2), t.size(-1), t.stride(-2));
  return t.dim() == 3 ? matrix.batched(t.size(0), t.stride(0)) : matrix;
}

static at::Tensor with_rows(const at::Tensor& t) {
  return has_rows(t) ? t : t.clone(at::MemoryFormat::Contiguous);
}

template <class Use>
static void with_view(const at::Tensor& t, const Use& use) {
  has_rows(t.mT()) ? use(rows_of(t.mT()).transposed()) : use(rows_of(with_rows(t)));
}

static at::Tensor output_for(const at::Tensor& a, const at::Tensor& b) {
  TORCH_CHECK(a.is_cuda() && b.device() == a.device(), "a and b must be on the same GPU");
  TORCH_CHECK((a.dim() == 2 || a.dim() == 3) && b.dim() == 2, "a must have 2 or 3 dimensions, and b 2");
  auto sizes = a.sizes().vec();
  sizes.back() = b.size(1);
  return at::empty(sizes, a.options());
}

template <class A, class B>
static void multiply(const A& a, const B& b, const at::Tensor& c) {
  const c10::cuda::CUDAGuard device(c.device());
  const tg::Status status = tg::gemm(a, b, rows_of(c), {.stream = c10::cuda::getCurrentCUDAStream()});
  TORCH_CHECK(status.ok(), status.message());
}

at::Tensor matmul(at::Tensor a, at::Tensor b) {
  const at::Tensor c = output_for(a, b);
  with_view(a, [&](const auto& left) { with_view(b, [&](const auto& right) { multiply(left, right, c); }); });
  return c;
}

at::Tensor lower_matmul(at::Tensor a, at::Tensor b) {
  const at::Tensor c = output_for(a, b);
  multiply(rows_of(with_rows(a)).lower(), rows_of(with_rows(b)).lower(), c);
  return c;
}
"""


def build() -> Any:
    major, minor = torch.cuda.get_device_capability()
    architecture = "90a" if major == 9 else f"{major}{minor}"
    return load_inline(
        "tilegemm_example",
        cpp_sources=DECLARATIONS,
        cuda_sources=SOURCE,
        functions=["matmul", "lower_matmul"],
        extra_include_paths=[str(Path(__file__).resolve().parents[1] / "include")],
        extra_cuda_cflags=["-std=c++20", "-O2", f"-gencode=arch=compute_{architecture},code=sm_{architecture}"],
    )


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
    extension = build()
    with torch.cuda.stream(torch.cuda.Stream()):
        for make in (contiguous, padded, transposed):
            kind = make.__name__
            compare(f"square, {kind}", extension.matmul, make(4096, 4096), make(4096, 4096))
            compare(f"tall-skinny, {kind}", extension.matmul, make(32768, 32), make(32, 32768))
            compare(f"batched, {kind}", extension.matmul, make(16, 1024, 2048), make(2048, 768))
            compare(
                f"lower x lower, {kind}", extension.lower_matmul, make(4096, 4096).tril_(), make(4096, 4096).tril_()
            )


if __name__ == "__main__":
    main()
