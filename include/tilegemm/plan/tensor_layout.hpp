// The contents of a TMA tensor map, before the driver encodes them.
#pragma once

#include "tilegemm/core/erased_view.hpp"

namespace tilegemm::detail {

// A tensor map's strides must be below this many bytes.
inline constexpr int64_t max_map_stride = int64_t{1} << 40;

// The TMA moves a view in boxes of `box_planes` x `box_rows` x `box_bytes`, whose rows take 128 bytes of shared memory.
// Each matrix is `planes` such, one after the other.
struct MapBoxes {
  int planes = 1;
  int box_rows = 0;
  bool rounds_to_tf32 = false;
  int box_bytes = 128;
  int box_planes = 1;
};

// The innermost dimension comes first.
struct TensorLayout {
  uintptr_t address = 0;
  int element_bytes = 0;
  int64_t sizes[3] = {};
  int64_t strides[2] = {};  // in bytes
  int box[3] = {};
  bool rounds_to_tf32 = false;
};

TILEGEMM_OUTLINE inline TensorLayout tensor_layout(const ErasedView& view, const MapBoxes& boxes) {
  const Geometry& g = view.geometry;
  const int bytes = view.element_bytes;
  const int64_t plane_stride = boxes.planes > 1 ? view.outer_size() * g.ld : g.batch_count > 1 ? g.batch_stride : g.ld;
  return {view.address,
          bytes,
          {view.inner_size(), view.outer_size(), g.batch_count * boxes.planes},
          {g.ld * bytes, plane_stride * bytes},
          {boxes.box_bytes / bytes, boxes.box_rows, boxes.box_planes},
          boxes.rounds_to_tf32};
}

}  // namespace tilegemm::detail
