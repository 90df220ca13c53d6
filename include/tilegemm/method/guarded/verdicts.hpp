// What the emulating methods share. Each copies its inputs into planes of narrow numbers and multiplies those; a guard
// judges each tile of the result, and the native kernel recomputes what it rejects. docs/accuracy.md has the arguments.
#pragma once

#include "tilegemm/core/device_matrix.hpp"

namespace tilegemm::detail {

// The size of the tiles that the guard accepts or rejects.
inline constexpr int guard_rows = 64;
inline constexpr int guard_cols = 128;

// The guard's counters. The kernel that makes the planes clears them.
struct Tally {
  bool any_rejected = false;
  uint32_t tiles_claimed = 0;  // by the native kernel's blocks
};

struct Verdicts {
  Tally* tally = nullptr;
  bool* rejected = nullptr;
  FallbackCounts* counts = nullptr;  // the caller's
  Window window;

  // The verdicts of one batch.
  static TILEGEMM_HOST_DEVICE constexpr int64_t count(int rows, int cols) {
    return int64_t{ceil_div(rows, guard_rows)} * ceil_div(cols, guard_cols);
  }

  // The verdict of the tile that holds this entry of C.
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t index_of(int batch, int64_t row, int64_t col) const {
    const int64_t band =
        int64_t{batch} * ceil_div(window.rows.count, guard_rows) + (row - window.rows.first) / guard_rows;
    return band * ceil_div(window.cols.count, guard_cols) + (col - window.cols.first) / guard_cols;
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE bool& rejected_at(int batch, int64_t row, int64_t col) const {
    return rejected[index_of(batch, row, col)];
  }
};

}  // namespace tilegemm::detail
