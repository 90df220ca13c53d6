"""Where tilegemm is faster than PyTorch's own products, by the figures of docs/performance.md."""

import functools
import re

import torch

from .dispatch import constant_when_compiled
from .tensors import HALVES, REAL

# Under this, a few microseconds on the host or in a pass over an input would outweigh the gain.
LEAST_SECONDS = 50e-6
LEAST_SIDE = 256
LEAST_ROWS = 128
# The least entries of a gate's input. With fewer, our one kernel costs the host more time than it saves the GPU.
LEAST_GATED_ENTRIES = 1 << 25
# The least number of rows that go to experts.
LEAST_ROUTED_ROWS = 2048
UNKNOWN_GPU = "tilegemm has been timed only on the H100 and the H200"


@functools.cache
def has_timings(gpu: int) -> bool:
    properties = torch.cuda.get_device_properties(gpu)
    return properties.multi_processor_count == 132 and re.search("H[12]00", properties.name) is not None


def math_for(dtype: torch.dtype, wanted: str) -> str:
    is_taken = dtype == torch.float32 or (dtype == torch.float64 and wanted == "emulated")
    return wanted if is_taken else "native"


def is_aligned(*sides: int) -> bool:
    """Whether cuBLAS runs a 16-bit layer of these two sides at full speed."""
    return (sides[0] | sides[1]) % 4 == 0


def types_that_never_gain(*sides: int) -> tuple[torch.dtype, ...]:
    return REAL if min(sides) < LEAST_SIDE else HALVES if is_aligned(*sides) else ()


@constant_when_compiled
def least_rows(outputs: int, inputs: int, dtype: torch.dtype, math: str, gpu: int) -> int | str:
    """The rows from which a linear layer gains, or else why it never does."""
    if not has_timings(gpu):
        return UNKNOWN_GPU
    if min(outputs, inputs) < LEAST_SIDE:
        return "its products are too thin"
    if dtype in HALVES:
        if is_aligned(outputs, inputs):
            return "cuBLAS is as fast on aligned 16-bit matrices"
        their_rate = 200e12
    elif dtype == torch.float32:
        if torch.backends.cuda.matmul.fp32_precision == "tf32":
            return "PyTorch is set to use TF32, which is faster"
        their_rate = 50e12
    elif dtype == torch.float64:
        is_large = math == "emulated" and min(outputs, inputs) >= 4096
        return 4096 if is_large else "cuBLAS is as fast in double, unless the math is emulated and the layer large"
    else:
        return f"it is of {dtype}"
    return max(LEAST_ROWS, int(LEAST_SECONDS * their_rate / (2 * outputs * inputs)))
