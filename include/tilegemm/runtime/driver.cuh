// The few driver functions that the library needs. The runtime finds them, so nothing links to libcuda.
#pragma once

#include <cuda.h>

#include "tilegemm/runtime/cuda_calls.cuh"

namespace tilegemm::detail {

// Fills `slot` with the named function, unless an earlier call has.
inline Status find_driver_function(const char* name, void*& slot) {
  if (published(slot) != nullptr) return {};
  void* function = nullptr;
  cudaDriverEntryPointQueryResult found = {};
#if CUDART_VERSION >= 12050
  const cudaError_t error = cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, &found);
#else
  const cudaError_t error = cudaGetDriverEntryPoint(name, &function, cudaEnableDefault, &found);
#endif
  TILEGEMM_TRY(cuda_status(error, "looking up a driver function"));
  if (found != cudaDriverEntryPointSuccess) return TILEGEMM_REFUSAL(unsupported, "the driver lacks %s", name);
  publish(slot, function);
  return {};
}

// cudaFuncSetAttribute would do, but it clears the caller's pending error.
inline Status allow_shared_bytes(const void* kernel, int bytes) {
  static void* slot = nullptr;
  TILEGEMM_TRY(find_driver_function("cuFuncSetAttribute", slot));
  cudaFunction_t function = nullptr;
  TILEGEMM_TRY(cuda_status(cudaGetFuncBySymbol(&function, kernel), "loading a kernel"));
  const auto set = reinterpret_cast<decltype(&cuFuncSetAttribute)>(published(slot));
  const CUresult result = set(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes);
  return cuda_status(static_cast<cudaError_t>(result), "reserving shared memory");
}

}  // namespace tilegemm::detail
