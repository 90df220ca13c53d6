// Tensor maps, made by the driver.
#pragma once

#include "tilegemm/plan/device.hpp"
#include "tilegemm/runtime/driver.cuh"

namespace tilegemm::detail {

TILEGEMM_OUTLINE inline CUresult encode_tensor_map(arch::TensorMap& map, const ErasedView& view,
                                                   const MapBoxes& boxes) {
  const auto [planes, box_rows, rounds_to_tf32, box_bytes, box_planes] = boxes;
  const Geometry& g = view.geometry;
  const auto unsign = [](int64_t x) { return static_cast<cuuint64_t>(x); };
  const int64_t plane_stride = planes > 1 ? view.outer_size() * g.ld : g.batch_count > 1 ? g.batch_stride : g.ld;
  const cuuint64_t sizes[] = {unsign(view.inner_size()), unsign(view.outer_size()), unsign(g.batch_count * planes)};
  const cuuint64_t strides[] = {unsign(g.ld * view.element_bytes), unsign(plane_stride * view.element_bytes)};
  const cuuint32_t box[] = {static_cast<cuuint32_t>(box_bytes / view.element_bytes), static_cast<cuuint32_t>(box_rows),
                            static_cast<cuuint32_t>(box_planes)};
  const cuuint32_t spacing[] = {1, 1, 1};
  const CUtensorMapDataType words[] = {CU_TENSOR_MAP_DATA_TYPE_UINT8, CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                       CU_TENSOR_MAP_DATA_TYPE_UINT32, CU_TENSOR_MAP_DATA_TYPE_UINT64};
  CUtensorMap encoded;
  const CUresult result = Driver::get().encode_tensor_map(
      &encoded, rounds_to_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : words[__builtin_ctz(view.element_bytes)], 3,
      reinterpret_cast<void*>(view.address),  // NOLINT(performance-no-int-to-ptr)
      sizes, strides, box, spacing, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
      CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  static_assert(sizeof map == sizeof encoded);
  memcpy(&map, &encoded, sizeof map);
  return result;
}

}  // namespace tilegemm::detail
