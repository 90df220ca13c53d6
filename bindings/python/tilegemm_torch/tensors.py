"""Checks tensors, and describes them to the native module."""

from collections.abc import Collection
from typing import cast

import torch
from torch import Tensor

from tilegemm._native import Matrix, matrix_of

HALVES = (torch.bfloat16, torch.float16)
REAL = (*HALVES, torch.float32, torch.float64)
NUMBERS = (*REAL, torch.complex64, torch.complex128)
# The types that each math takes, other than "native", which takes all.
TYPES_OF_MATH = {"tf32": (torch.float32,), "emulated": NUMBERS[2:], "batch_invariant": REAL}


def require_tensors(*arguments: object) -> None:
    for argument in arguments:
        if not isinstance(argument, Tensor):
            kind = type(argument).__name__
            raise TypeError(f"tilegemm: this takes PyTorch's tensors, and not a {kind}; `import tilegemm` takes others")


def check_types(allowed: Collection[torch.dtype], first: Tensor, *others: Tensor | None, math: str = "native") -> None:
    dtype = first.dtype
    if dtype not in allowed:
        raise TypeError(f"tilegemm: this takes {', '.join(map(str, allowed))}, and not {dtype}")
    for other in others:
        if other is not None and other.dtype != dtype:
            raise TypeError(f"tilegemm: the operands must have one type, but are {dtype} and {other.dtype}")
    if math != "native" and dtype not in TYPES_OF_MATH.get(math, ()):
        raise ValueError(f"tilegemm: there is no math {math!r} for {dtype}")


def autocast_type(dtype: torch.dtype) -> torch.dtype:
    """What autocast would give one of PyTorch's own products."""
    return torch.get_autocast_dtype("cuda") if torch.is_autocast_enabled("cuda") and dtype in REAL[:3] else dtype


def autocast(tensor: Tensor) -> Tensor:
    return tensor.to(autocast_type(tensor.dtype)) if torch.is_autocast_enabled("cuda") else tensor


def needs_gradient(*tensors: Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(tensor is not None and tensor.requires_grad for tensor in tensors)


def has_rows(tensor: Tensor) -> bool:
    *_, rows, cols = tensor.shape
    *_, row_stride, col_stride = tensor.stride()
    return bool((col_stride == 1 or cols <= 1) and (row_stride >= cols or rows <= 1))


def matrix(tensor: Tensor, row_dimensions: int = 1) -> Matrix:
    """Any dimensions before those of the rows are a batch. It is copied only if no view can express its strides."""
    return matrix_of(tensor, row_dimensions, 1) or cast(Matrix, matrix_of(tensor.contiguous(), row_dimensions, 1))


def allocate(size: int, gpu: int) -> Tensor:
    return torch.empty(size, dtype=torch.uint8, device=gpu)


def as_batches(tensor: Tensor, batch: tuple[int, ...]) -> Tensor:
    """With all of the batch's dimensions, unless all batches share the matrix."""
    return tensor if tensor.dim() == 2 or tensor.shape[:-2].numel() == 1 else tensor.expand(*batch, -1, -1)
