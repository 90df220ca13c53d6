// The dense BLAS routines, from the headers alone.
#include <cublas_v2.h>

#include <tilegemm/blas.cuh>

#include "program.hpp"

void check_dense_blas(double* memory) {
  using tg::blas::Op;
  const double* const a = memory;
  const double* const b = memory + 4;
  double* const c = memory + 8;
  const double one = 1;
  EXPECT(tg::blas::gemm(nullptr, CUBLAS_OP_N, Op::n, 2, 2, 2, &one, a, 2, b, 2, 0, c, 2).ok());
  EXPECT(cudaDeviceSynchronize() == cudaSuccess && holds(c, 23, 34, 31, 46));
  EXPECT(tg::blas::gemm_strided_batched<tg::Math::native>(nullptr, Op::t, Op::c, 2, 2, 2, 1, a, 2, 0, b, 2, 0, &one, c,
                                                          2, 4, 1, tg::Workspace{nullptr, 0})
             .ok());
  EXPECT(cudaDeviceSynchronize() == cudaSuccess && holds(c, 42, 77, 53, 96));
}
