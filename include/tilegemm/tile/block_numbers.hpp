// A narrow matrix's scales or zero points.
#pragma once

#include "tilegemm/core/device_matrix.hpp"

namespace tilegemm::detail {

// A matrix of scales or zero points, whose layout is a run-time value.
template <class S>
struct BlockNumbers {
  DeviceMatrix<S> matrix;
  int64_t line_stride = 0;
  int64_t k_stride = 0;

  // A block past the last has the last one's.
  [[nodiscard]] TILEGEMM_HOST_DEVICE S* of_lines(int batch, int block) const {
    return matrix.of_batch(batch) + min(block, matrix.rows - 1) * line_stride;
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t along(int block) const { return min(block, matrix.cols - 1) * k_stride; }
};

}  // namespace tilegemm::detail
