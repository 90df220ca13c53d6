// Where a reduction's states wait to be merged. A grid lies over a piece's window, so fine that no two strips of sums
// begin in one cell. Each strip leaves its states in the slot of its own cell, and the other slots keep the identity.
#pragma once

#include "tilegemm/core/chunks.hpp"
#include "tilegemm/core/coord.hpp"
#include "tilegemm/core/policy.hpp"
#include "tilegemm/schedule/group_schedule.hpp"

namespace tilegemm::detail {

// A slot has one state for each of `lines` results. Groups that cut C share one grid, and since two may begin in a
// cell, each group's slots are a line of cells further on than those of the one before.
struct SlotGrid {
  Policy::Grid cell;     // as long as any window along a side that is not reduced
  Policy::Grid strides;  // in slots
  int64_t slots = 0;
  int lines = 0;
  Cut cut = Cut::none;
  bool spans_groups = false;  // its results are the lines that the groups cut, and not each group's

  static SlotGrid of(Reduced kind, int rows, int cols, Policy::Grid cell, Cut cut = Cut::none) {
    if (kind == each_row) cell.m = INT32_MAX;
    if (kind == each_col) cell.n = INT32_MAX;
    const int down = ceil_div(rows, cell.m);
    const int across = ceil_div(cols, cell.n);
    return {cell,
            {cut == Cut::n ? 1 : across, cut == Cut::n ? down : 1},
            int64_t{down} * across,
            kind == each_row   ? rows
            : kind == each_col ? cols
                               : 1,
            cut,
            results_span_groups(kind, cut)};
  }

  // The slots from one group to the next, along the side that is cut.
  [[nodiscard]] TILEGEMM_HOST_DEVICE int group_stride() const { return cut == Cut::m ? strides.m : strides.n; }

  // The states from one batch to the next.
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t batch_stride() const {
    return spans_groups ? 0 : cuts_c(cut) ? padded(int64_t{group_stride()} * lines) : padded(slots * lines);
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t states(int batches) const {
    return (cuts_c(cut) ? padded(slots * lines) : 0) + batches * batch_stride();
  }

 private:
  // Pads a count of states, so that the next reduction's are aligned.
  static TILEGEMM_HOST_DEVICE int64_t padded(int64_t states) { return (states + vector_bytes - 1) & -vector_bytes; }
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

  GroupTable table = {};
  Groups groups = {};  // of an empty product, which has no table

  int64_t batch_stride = grid.batch_stride();
  Divisor cell_rows = Divisor(grid.cell.m);
  Divisor cell_cols = Divisor(grid.cell.n);

  // Where the states of the strip that begins at this entry lie, counted to its line 0.
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t index_of(Coord strip) const {
    auto row = static_cast<uint32_t>(strip.row - corner.row);
    auto col = static_cast<uint32_t>(strip.col - corner.col);
    const int64_t slot =
        int64_t{cell_rows.divide(row)} * grid.strides.m + int64_t{cell_cols.divide(col)} * grid.strides.n;
    return (strip.batch - corner.batch) * batch_stride + slot * grid.lines - first_line;
  }

  // The slots that may hold a batch's states.
  [[nodiscard]] TILEGEMM_HOST_DEVICE Terms slots_of(int batch) const {
    if (!cuts_c(grid.cut) || grid.spans_groups || grid.slots == 0) return {0, grid.slots};
    const auto cell_of = [&](int line) -> int64_t {
      return grid.cut == Cut::m ? (line - corner.row) / grid.cell.m : (line - corner.col) / grid.cell.n;
    };
    return {cell_of(table.starts[batch]) * grid.group_stride(),
            (cell_of(table.starts[batch + 1]) + 1) * grid.group_stride()};
  }

  // Lines in no group of the piece have no result.
  [[nodiscard]] TILEGEMM_HOST_DEVICE bool has_line(int64_t line) const {
    if (!grid.spans_groups) return true;
    if (table.starts != nullptr)
      return first_line + line >= table.starts[0] && first_line + line < table.starts[table.count];
    for (int64_t group = groups.count - 1; group >= 0; --group) {
      if (line < groups.ends[group]) return true;
    }
    return false;
  }
};

}  // namespace tilegemm::detail
