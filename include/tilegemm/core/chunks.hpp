// What the planner and the kernels of a fused call agree on.
#pragma once

#include "tilegemm/core/link_spec.hpp"

namespace tilegemm::detail {

// Whether groups cut the results, so that there is one set of them for all.
constexpr bool results_span_groups(Reduced kind, Cut cut) {
  return (kind == each_row && cut == Cut::m) || (kind == each_col && cut == Cut::n);
}

// A fused epilogue sees the sums in chunks of at most this size, one to a warp.
inline constexpr int chunk_rows = 16;
inline constexpr int chunk_cols = 32;

// The longest side of a block whose scale a product can compute.
inline constexpr int max_scale_side = 128;

}  // namespace tilegemm::detail
