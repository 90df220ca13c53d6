#include "peers.hpp"

#include <cublasLt.h>

#include <stdexcept>

#include "support/cublaslt.hpp"

namespace bench {

std::function<void(cudaStream_t)> cublaslt_product(const NarrowProduct& p, NarrowPeer peer) {
  const bool integers = peer == NarrowPeer::integers;
  const support::LtMatmul matmul(integers ? CUBLAS_COMPUTE_32I : CUBLAS_COMPUTE_32F,
                                 integers ? CUDA_R_32I : CUDA_R_32F);
  // cuBLASLt is column-major, so its A is our B.
  matmul.set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  if (!integers) {
    matmul.set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, p.b_scales);
    matmul.set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, p.a_scales);
  }
  if (peer == NarrowPeer::line_scales || peer == NarrowPeer::block_scales) {
#if CUDART_VERSION >= 12090
    const bool lines = peer == NarrowPeer::line_scales;
    matmul.set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE,
               lines ? CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F : CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F);
    matmul.set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE,
               lines ? CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F : CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F);
#else
    throw std::runtime_error("cuBLASLt has such scales only from CUDA 12.9");
#endif
  }
  const cudaDataType in = integers ? CUDA_R_8I : CUDA_R_8F_E4M3;
  const auto candidates =
      matmul.candidates(support::lt_layout(in, p.k, p.n, p.k), support::lt_layout(in, p.k, p.m, p.k),
                        support::lt_layout(integers ? CUDA_R_32I : CUDA_R_16BF, p.n, p.m, p.n));
  return [=, first = candidates.at(0)](cudaStream_t stream) {
    const float one = 1;
    const int whole_one = 1;
    const int zero = 0;
    first(integers ? static_cast<const void*>(&whole_one) : &one, p.b, p.a, &zero, p.c, stream);
  };
}

}  // namespace bench
