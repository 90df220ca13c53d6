"""Matrix products and triangular solves on the GPU arrays of CuPy, JAX and PyTorch. docs/python.md is the manual."""

from .epilogue import Epilogue
from .operators import matmul, matmul_list, solve_triangular

__all__ = ["Epilogue", "matmul", "matmul_list", "solve_triangular"]
