// Each source file of tilegemm::compiled that holds a product includes this, and instantiates it once.
#pragma once

#include "tilegemm/blas/compiled.hpp"
#include "tilegemm/method/complex/method.cuh"
#include "tilegemm/runtime/call.cuh"
#include "tilegemm/runtime/gpu.cuh"

namespace tilegemm::detail {

template <Math M, class In, class Out, Major A, Major B, bool Masked>
Status compiled_gemm(const Arguments& arguments) {
  return multiply_erased < M, Signature<In, Out, A, B, Masked, epilogue::Identity>, Gpu<>,
         !Masked || sizeof(Out) == 2 > (arguments);
}

}  // namespace tilegemm::detail
