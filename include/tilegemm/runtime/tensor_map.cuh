// Tensor maps, made by the driver.
#pragma once

#include "tilegemm/plan/device.hpp"
#include "tilegemm/runtime/driver.cuh"

namespace tilegemm::detail {

TILEGEMM_OUTLINE inline CUresult encode_tensor_map(arch::TensorMap& map, const TensorLayout& layout) {
  cuuint64_t sizes[3];
  cuuint64_t strides[2];
  cuuint32_t box[3];
  static_assert(sizeof sizes == sizeof layout.sizes && sizeof strides == sizeof layout.strides &&
                sizeof box == sizeof layout.box);
  memcpy(sizes, layout.sizes, sizeof sizes);
  memcpy(strides, layout.strides, sizeof strides);
  memcpy(box, layout.box, sizeof box);
  const cuuint32_t spacing[] = {1, 1, 1};
  const CUtensorMapDataType words[] = {CU_TENSOR_MAP_DATA_TYPE_UINT8, CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                       CU_TENSOR_MAP_DATA_TYPE_UINT32, CU_TENSOR_MAP_DATA_TYPE_UINT64};
  // Fetching the next cache line too pays, unless rows straddle lines anyway.
  const bool on_lines = (layout.address | layout.strides[0]) % arch::line_bytes == 0;
  CUtensorMap encoded;
  const CUresult result = Driver::get().encode_tensor_map(
      &encoded, layout.rounds_to_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : words[__builtin_ctz(layout.element_bytes)],
      3,
      reinterpret_cast<void*>(layout.address),  // NOLINT(performance-no-int-to-ptr)
      sizes, strides, box, spacing, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
      on_lines ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B : CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  static_assert(sizeof map == sizeof encoded);
  memcpy(&map, &encoded, sizeof map);
  return result;
}

}  // namespace tilegemm::detail
