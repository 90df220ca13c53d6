// An input's planes, and the scale that each of its lines has there.
#pragma once

#include "tilegemm/core/work.hpp"
#include "tilegemm/method/guarded/verdicts.hpp"

namespace tilegemm::detail {

// Each batch has a row of scales, padded to whole tiles of the guard.
constexpr int64_t scales_for(int64_t lines) { return round_up<int64_t>(lines, guard_cols); }

template <class Scale>
struct LineScales {
  Scale* data = nullptr;
  int64_t count = 0;   // in a batch
  int64_t stride = 0;  // 0 when all batches share one matrix
  int first_line = 0;

  // `line` counts from the matrix's first.
  [[nodiscard]] TILEGEMM_HOST_DEVICE Scale* at(int batch, int64_t line) const {
    return data + (batch * stride + (line - first_line));
  }
};

// The making of one input's planes. It goes in bundles of whole lines, counted through the batches.
template <class In, class Narrow, class Scale>
struct PlanesJob {
  DeviceMatrix<const In> from;  // lines x k
  DeviceMatrix<Narrow> to;      // the first plane
  int64_t plane_stride = 0;
  LineScales<Scale> scales;
  Major major = Major::k;
  int batches = 0;
  int reach = 1;  // the lines of a product's tile, a power of two: so far past the diagonal, zeros are read

  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t lines() const { return scales.count * batches; }

  // Splits an index into lines() into a batch and a line of `from`.
  [[nodiscard]] TILEGEMM_HOST_DEVICE Cell batch_and_line(int64_t index) const {
    const int batch = batches == 1 ? 0 : small_quotient(index, scales.count);
    return {batch, static_cast<int>(index - batch * scales.count)};
  }

  // The values of k that a product may read in this line of `from`.
  template <bool Masked>
  [[nodiscard]] TILEGEMM_HOST_DEVICE Terms terms_of(int line) const {
    if (line >= from.rows) return {0, 0};
    const int64_t tile = scales.first_line + (line & -reach);
    return {Masked && from.mask.side == Structure::upper ? tile : 0,
            Masked && from.mask.side == Structure::lower ? min<int64_t>(from.cols, tile + reach) : from.cols};
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE int distance_to_diagonal(int line, int64_t k) const {
    return near_corner(int64_t{scales.first_line} + line - k);
  }
};

// All that a product's kernel needs to judge its sums.
template <class Scale>
struct Guard {
  LineScales<const Scale> a;
  LineScales<const Scale> b;
  Verdicts verdicts;
  Shape shape;
};

}  // namespace tilegemm::detail
