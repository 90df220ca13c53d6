"""From tensors to the C++ text of a call, and on to its kernels."""

import functools

import torch
from torch import Tensor

from .compiler import kernel_set

REAL = {torch.float16: "__half", torch.bfloat16: "__nv_bfloat16", torch.float32: "float", torch.float64: "double"}
NUMBERS = REAL | {torch.complex64: "cuFloatComplex", torch.complex128: "cuDoubleComplex"}
CODES = {torch.float8_e4m3fn: "__nv_fp8_e4m3", torch.float8_e5m2: "__nv_fp8_e5m2", torch.int8: "int8_t"}
ELEMENTS = NUMBERS | CODES | {torch.uint8: "uint8_t", torch.int32: "int32_t", torch.int64: "int64_t"}
# The types that each math takes, other than "native", which takes all.
MATHS = {
    "tf32": {torch.float32},
    "emulated": {torch.float32, torch.float64, torch.complex64, torch.complex128},
}


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(f"tilegemm: {otherwise}")


def check_types(allowed: dict[torch.dtype, str], first: Tensor, *others: Tensor | None, math: str = "native") -> None:
    if first.dtype not in allowed:
        raise TypeError(f"tilegemm: this takes {', '.join(map(str, allowed))}, and not {first.dtype}")
    for other in others:
        if other is not None and other.dtype != first.dtype:
            raise TypeError(f"tilegemm: the operands must have one type, but are {first.dtype} and {other.dtype}")
    if math != "native" and first.dtype not in MATHS.get(math, ()):
        raise ValueError(f"tilegemm: there is no math {math!r} for {first.dtype}")


def check_inner(a: Tensor, b: Tensor) -> None:
    if a.shape[-1] != b.shape[-2]:
        raise ValueError(f"tilegemm: A is {tuple(a.shape)} but B is {tuple(b.shape)}: the inner sizes differ")


def autocast(tensor: Tensor) -> Tensor:
    """Casts as autocast does for PyTorch's own products."""
    is_cast = torch.is_autocast_enabled("cuda") and tensor.dtype in (torch.float16, torch.bfloat16, torch.float32)
    return tensor.to(torch.get_autocast_dtype("cuda")) if is_cast else tensor


def needs_gradient(*tensors: Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(tensor is not None and tensor.requires_grad for tensor in tensors)


def has_rows(tensor: Tensor) -> bool:
    *_, rows, cols = tensor.shape
    *_, row_stride, col_stride = tensor.stride()
    return bool((col_stride == 1 or cols <= 1) and (row_stride >= cols or rows <= 1))


@functools.cache
def capability(device: torch.device) -> tuple[int, int]:
    require(device.type == "cuda", f"the tensors must be on a GPU, and not on {device}")
    major, minor = torch.cuda.get_device_capability(device)
    return major, minor


class Call:
    """Gathers a call's tensors, and gives the C++ expressions that stand for them."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.tensors: list[Tensor] = []

    def tensor(self, tensor: Tensor) -> str:
        self.tensors.append(tensor)
        return f"t{len(self.tensors) - 1}"

    def view(self, tensor: Tensor, mask: str = "") -> str:
        """Of a matrix or a batch. It is copied only if no view can express its strides."""
        by_cols = False
        if not tensor.is_contiguous() and not has_rows(tensor):
            by_cols = has_rows(tensor.mT)
            tensor = tensor if by_cols else tensor.contiguous()
        return f"{'cols' if by_cols else 'rows'}<{ELEMENTS[tensor.dtype]}>({self.tensor(tensor)}){mask}"

    def data(self, tensor: Tensor) -> str:
        return f"data<{ELEMENTS[tensor.dtype]}>({self.tensor(tensor.contiguous())})"

    def run(self, call: str, declarations: str = "") -> None:
        device = self.tensors[0].device
        for tensor in self.tensors:
            if tensor.device != device:
                raise ValueError(f"tilegemm: the tensors must be on one GPU, but are on {device} and {tensor.device}")
        function = kernel_set(self.name, call, len(self.tensors), capability(device), declarations)
        if needed := function(None, *self.tensors):
            function(torch.empty(needed, dtype=torch.uint8, device=device), *self.tensors)


def as_batches(tensor: Tensor, batch: tuple[int, ...]) -> Tensor:
    """With one batch dimension, or none if all batches share the matrix."""
    if tensor.dim() == 2:
        return tensor
    if 0 not in batch and all(size == 1 for size in tensor.shape[:-2]):
        return tensor.reshape(tensor.shape[-2:])
    return tensor.expand(*batch, -1, -1).flatten(0, -3)
