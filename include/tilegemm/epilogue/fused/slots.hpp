// Where a reduction's states wait to be merged. A grid lies over a piece's window, so fine that no two strips of sums
// begin in one cell. Each strip leaves its states in the slot of its own cell, and the other slots keep the identity.
#pragma once

#include "tilegemm/core/fusion.hpp"
#include "tilegemm/core/options.hpp"
#include "tilegemm/core/policy.hpp"
#include "tilegemm/schedule/cell_order.hpp"

namespace tilegemm::detail {

// A slot has one state for each of `lines` results.
struct SlotGrid {
  Policy::Grid cell;  // as long as any window along a side that is not reduced
  int across = 0;
  int64_t slots = 0;
  int lines = 0;

  static SlotGrid of(Reduced kind, int rows, int cols, Policy::Grid cell) {
    if (kind == each_row) cell.m = INT32_MAX;
    if (kind == each_col) cell.n = INT32_MAX;
    const int across = ceil_div(cols, cell.n);
    return {cell, across, int64_t{ceil_div(rows, cell.m)} * across,
            kind == each_row   ? rows
            : kind == each_col ? cols
                               : 1};
  }

  // Of one batch, and padded so that the next reduction's are aligned.
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t states() const {
    return (slots * lines + vector_bytes - 1) & -vector_bytes;
  }
};

// One reduction's part in one piece.
struct Slots {
  SlotGrid grid;
  void* states = nullptr;
  Coord corner = {};  // of the piece, before any combining of pairs
  int first_line = 0;
  int batches = 0;

  // Between the pieces that share results, each has a state here.
  void* carried = nullptr;
  int64_t carried_stride = 0;
  bool is_first = true;
  bool is_last = true;

  Divisor cell_rows = Divisor(grid.cell.m);
  Divisor cell_cols = Divisor(grid.cell.n);

  // Of the strip that begins at this entry, and then of its line 0.
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t index_of(Coord strip) const {
    auto row = static_cast<uint32_t>(strip.row - corner.row);
    auto col = static_cast<uint32_t>(strip.col - corner.col);
    const int64_t slot = int64_t{cell_rows.divide(row)} * grid.across + cell_cols.divide(col);
    return (strip.batch - corner.batch) * grid.states() + slot * grid.lines - first_line;
  }
};

}  // namespace tilegemm::detail
