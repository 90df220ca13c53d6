// The sums of the slices of split tiles, kept as they are for a later kernel to add up.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/core/work.hpp"
#include "tilegemm/epilogue/column_walk.cuh"

namespace tilegemm::detail {

// The kernel that adds slices up halves the rows that it takes at once until they fit.
inline constexpr int max_summed_rows = 32;

TILEGEMM_HOST_DEVICE constexpr int slices_in_flight(int sum_bytes) { return 32 / sum_bytes; }

TILEGEMM_HOST_DEVICE constexpr bool slices_fit(int slices, int rows, int sum_bytes) {
  return slices * rows <= slices_in_flight(sum_bytes) * max_summed_rows;
}

// One tile for each slice.
template <class Sum>
struct PartialSums {
  Sum* data = nullptr;
  int rows = 0;
  int cols = 0;
  int ld = 0;  // padded to whole vectors of four

  [[nodiscard]] TILEGEMM_DEVICE Sum* at(int64_t slice, int row, int col) const {
    return data + (slice * rows + row) * ld + col;
  }

  // Vectors are read whole, so the last sum of a row clears the rest of its own.
  TILEGEMM_DEVICE void store(int slice, int row, int col, bool last_of_matrix, Sum sum) const {
    *at(slice, row, col) = sum;
    if (!last_of_matrix && col + 1 != cols) return;
    while (++col % 4 != 0) *at(slice, row, col) = 0;
  }

  // Saves `count` rows and `wanted_cols` columns of the staging tile, from (first_row, first_col) of the slice's.
  template <class Team, class Staging>
  TILEGEMM_DEVICE void store(const Staging& staging, int slice, int first_row, int first_col, int count,
                             int wanted_cols) const {
    constexpr int width = gcd(Staging::cols, vector_bytes / bytes_of<Sum>);
    constexpr int padded = round_up(Staging::cols, 4);
    using Walk = ColumnWalk<Team, Staging::rows, padded, width>;
    Sum* const to = at(slice, first_row, first_col);
    Walk::for_each_column(round_up(wanted_cols, 4), [&](int row, int col) {
      TILEGEMM_PRAGMA(unroll 2)
      for (; row < count; row += Walk::row_step) {
        const bool padding = padded != Staging::cols && col >= Staging::cols;
        arch::store_array(to + row * ld + col,
                          padding ? Array<Sum, width>{} : arch::load_array<width>(staging.at(row, col)));
      }
    });
  }
};

// A whole tile's staged sums go through the sink, and a slice's to its partial sums.
template <class Team, class Sink, class Staging>
TILEGEMM_DEVICE void store_totals_or_slice(const Sink& sink, const Work& work, const Staging& staging, int row, int col,
                                           int rows, int cols) {
  if (work.slice < 0) {
    sink.template store_totals<Team>(staging, {work.row + row, work.col + col, work.batch}, rows, cols);
  } else if (work.col + col < sink.c.cols) {
    sink.partials.template store<Team>(staging, work.slice, work.inset.row + row, work.inset.col + col,
                                       static_cast<int>(clamp<int64_t>(sink.c.rows - work.row - row, 0, rows)), cols);
  }
}

}  // namespace tilegemm::detail
