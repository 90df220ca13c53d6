// Each source file of tilegemm::compiled includes this, and instantiates it once.
#pragma once

#include "tilegemm/runtime/call.cuh"
#include "tilegemm/runtime/compiled.hpp"
#include "tilegemm/runtime/gpu.cuh"

namespace tilegemm::detail {

template <Math M, class In, class Out, Major A, Major B, bool Masked>
Status compiled_gemm(const Arguments& arguments) {
  Plan plan{check_arguments(arguments, false)};
  finish_call<Automatic<M>, Signature<In, Out, A, B, Masked, epilogue::Identity>, Gpu<>, false>(plan, arguments, {});
  return plan.status;
}

}  // namespace tilegemm::detail
