// What the three kernels of emulated float hand each other: decomposition, the product, and the native kernel that
// recomputes what the guard rejects. docs/accuracy.md has the argument.
#pragma once

#include "tilegemm/core/device_matrix.hpp"
#include "tilegemm/core/policy.hpp"

namespace tilegemm::detail {

// How a line of an input was split into halves. Each batch has a row of these, padded to whole guard tiles.
struct LineScale {
  int exponent;  // the line is its halves times 2 to this power
  // A sum whose scaled magnitude is at least its two lines' thresholds is accurate. Minus infinity for a line of
  // zeros, and infinity for one with Inf or NaN.
  float threshold;
};

// Scaling puts a line's largest entry in [2^14, 2^15). An entry whose low half underflows is then off by at most
// 2^-25, and its term by 2^-10, which is one rounding error of a sum of this magnitude.
inline constexpr float threshold_per_lossy_entry = 0x1p14F;

// What the guard accepts or rejects: one warpgroup's sums.
inline constexpr int guard_rows = 64;
inline constexpr int guard_cols = 128;

// Decomposition clears it.
struct Tally {
  bool any_rejected = false;
  uint32_t tiles_claimed = 0;  // by the native kernel's blocks
};

struct Verdicts {
  Tally* tally = nullptr;
  bool* rejected = nullptr;
  Window window;

  // Of one batch.
  static TILEGEMM_HOST_DEVICE constexpr int64_t count(int rows, int cols) {
    return int64_t{ceil_div(rows, guard_rows)} * ceil_div(cols, guard_cols);
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE bool& rejected_at(int batch, int64_t row, int64_t col) const {
    const int64_t band =
        int64_t{batch} * ceil_div(window.rows.count, guard_rows) + (row - window.rows.first) / guard_rows;
    return rejected[band * ceil_div(window.cols.count, guard_cols) + (col - window.cols.first) / guard_cols];
  }
};

struct Guard {
  DeviceMatrix<const LineScale> a;  // from the window's first line
  DeviceMatrix<const LineScale> b;
  Verdicts verdicts;
  Shape shape;
};

}  // namespace tilegemm::detail
