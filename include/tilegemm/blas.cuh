// Column-major routines in cuBLAS's argument order, with a stream in place of the handle. docs/cublas.md is the manual.
#pragma once

#include "tilegemm/blas/general.cuh"
#include "tilegemm/blas/grouped.cuh"
#include "tilegemm/blas/symmetric.cuh"
#include "tilegemm/blas/triangular.cuh"
