// A consumer warp's 16 rows of a lean block's tile. A writer is made from one before the main loop, works out all that
// it can in `prepare` while the warp would only wait, and gets the sums in `store`.
#pragma once

#include "tilegemm/arch/tma.cuh"
#include "tilegemm/core/device_matrix.hpp"
#include "tilegemm/epilogue/lean/layout.hpp"
#include "tilegemm/tile/team.cuh"

namespace tilegemm::detail {

// Cells count the instruction's rows and columns, from the block's first.
template <class Tile, class Sink>
struct WarpTile {
  const Sink& sink;
  const LeanOutput& output;
  const Round& work;
  char* shared;
  uint32_t barriers;  // one for each warp, which expects one arrival
  int warp;
  int cols = 16 * warp < work.used_rows ? work.used_cols : 0;  // those that lie in C

  [[nodiscard]] TILEGEMM_DEVICE bool is_used(Cell at) const { return at.row < work.used_rows && at.col < cols; }

  [[nodiscard]] TILEGEMM_DEVICE bool stages_in_ring() const { return output.staging_at < output.stages_end; }

  [[nodiscard]] TILEGEMM_DEVICE uint32_t barrier_of(int owner) const { return barriers + 8 * owner; }

  [[nodiscard]] TILEGEMM_DEVICE Coord in_c(Cell at) const {
    const int64_t row = static_cast<uint32_t>(work.row) + static_cast<uint32_t>(at.row);
    const int64_t col = static_cast<uint32_t>(work.col) + static_cast<uint32_t>(at.col);
    return {Tile::swapped ? col : row, Tile::swapped ? row : col, work.batch};
  }

  // A cell's offset in a matrix that is no pointer array.
  [[nodiscard]] TILEGEMM_DEVICE int64_t offset_in(const auto& matrix, Cell cell) const {
    const Coord at = in_c(cell);
    return at.batch * matrix.stride + at.row * matrix.ld + at.col;
  }

  // Prefetches what the sink will read.
  TILEGEMM_DEVICE void prefetch() const {
    const Coord first = in_c({16 * warp, 0});
    sink.template prefetch<Team<warp_size>>({first.row, first.col, work.batch}, Tile::swapped ? output.width : 16,
                                            Tile::swapped ? 16 : output.width);
  }
};

}  // namespace tilegemm::detail
