"""PyTorch operators on tilegemm's kernels. docs/pytorch.md is the manual."""

from tilegemm import Epilogue

from .checkpoints import load_quantized
from .conversion import convert, explain
from .four_bits import QuantizedLinear
from .gating import swiglu
from .grouped import grouped_matmul
from .layers import linear
from .products import matmul
from .quantizing import quantize
from .scaled import scaled_matmul
from .serving import four_bit_matmul, linear_to_fp8
from .solve import solve_triangular

__all__ = [
    "Epilogue",
    "QuantizedLinear",
    "convert",
    "explain",
    "four_bit_matmul",
    "grouped_matmul",
    "linear",
    "linear_to_fp8",
    "load_quantized",
    "matmul",
    "quantize",
    "scaled_matmul",
    "solve_triangular",
    "swiglu",
]
