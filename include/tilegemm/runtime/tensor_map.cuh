// Tensor maps, made by the driver.
#pragma once

#include "tilegemm/arch/tma.cuh"
#include "tilegemm/core/problem.hpp"
#include "tilegemm/runtime/driver.cuh"

namespace tilegemm::detail {

// Row-major matrices that the TMA moves in boxes of `box_rows` x 128 bytes.
struct Tensor {
  const void* data;
  CUtensorMapDataType type;
  int element_bytes;
  int64_t ld;
  int64_t stride;
  int rows;
  int cols;
  int planes;
  int box_rows;
};

// The TFLOAT32 type rounds floats to nearest as they are loaded; wgmma itself would truncate.
template <bool Rounding, class T>
Tensor tensor_of(const Matrices<T>& matrices, int rows, int cols, int planes, int box_rows) {
  constexpr auto wide = Rounding ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  return {matrices.data,
          sizeof(T) == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16 : wide,
          bytes_of<T>,
          matrices.ld,
          planes > 1 ? matrices.stride : matrices.ld,
          rows,
          cols,
          planes,
          box_rows};
}

__attribute__((noinline)) inline Status encode(arch::TensorMap& map, const Tensor& tensor) {
  static void* function = nullptr;
  TILEGEMM_TRY(find_driver_function("cuTensorMapEncodeTiled", function));
  const auto unsign = [](int64_t x) { return static_cast<cuuint64_t>(x); };
  const cuuint64_t sizes[] = {unsign(tensor.cols), unsign(tensor.rows), unsign(tensor.planes)};
  const cuuint64_t strides[] = {unsign(tensor.ld * tensor.element_bytes), unsign(tensor.stride * tensor.element_bytes)};
  const cuuint32_t box[] = {static_cast<cuuint32_t>(128 / tensor.element_bytes),
                            static_cast<cuuint32_t>(tensor.box_rows), 1};
  const cuuint32_t spacing[] = {1, 1, 1};
  CUtensorMap encoded;
  const auto attempt = [&] {
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(published(function))(
        &encoded, tensor.type, 3, const_cast<void*>(tensor.data), sizes, strides, box, spacing,
        CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  };
  CUresult result = attempt();
  if (result == CUDA_ERROR_INVALID_CONTEXT || result == CUDA_ERROR_CONTEXT_IS_DESTROYED) {
    // A new host thread has no context until a runtime call needs one.
    TILEGEMM_TRY(cuda_status(cudaFree(nullptr), "creating a context"));
    result = attempt();
  }
  static_assert(sizeof map == sizeof encoded);
  memcpy(&map, &encoded, sizeof map);
  return cuda_status(static_cast<cudaError_t>(result), "making a tensor map");
}

}  // namespace tilegemm::detail
