"""PyTorch operators on tilegemm's kernels. docs/pytorch.md is the manual."""

from .four_bits import QuantizedLinear
from .grouped import grouped_matmul
from .layers import linear, swiglu
from .modules import convert
from .products import Epilogue, matmul
from .scaled import scaled_matmul
from .solve import solve_triangular

__all__ = [
    "Epilogue",
    "QuantizedLinear",
    "convert",
    "grouped_matmul",
    "linear",
    "matmul",
    "scaled_matmul",
    "solve_triangular",
    "swiglu",
]
