"""Faster matrix products for programs that call cuBLAS. `tilegemm --help` describes the command."""
