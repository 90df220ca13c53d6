// What a scheduler hands to a main loop.
#pragma once

#include "tilegemm/core/shape.hpp"

namespace tilegemm::detail {

struct Cell {
  int row;
  int col;
};

// A tile of C, or a slice of its k-range.
struct Work {
  static constexpr int no_more = -1;  // as `steps`, this tells a worker that it has no more work

  int64_t row = 0;
  int64_t col = 0;
  int batch = 0;
  int first_step = 0;  // in units of the tile's k
  int steps = 0;
  int slice = -1;       // where a slice's partial sums go; -1 for a whole tile, which goes to C
  bool exists = false;  // false where there is nothing to write
  Cell inset = {};      // where a block's part begins, in a tile that a cluster shares

  // Keeps one of `count` nearly equal parts of the steps.
  TILEGEMM_HOST_DEVICE void keep_part(int part, int count) {
    const auto share = static_cast<int>(static_cast<unsigned>(steps) / static_cast<unsigned>(count));
    keep_part(part, share, steps - share * count);
  }

  // The same, where each part has `share` steps and the first `longer` parts one more.
  TILEGEMM_HOST_DEVICE void keep_part(int part, int share, int longer) {
    first_step += part * share + min(part, longer);
    steps = share + (part < longer ? 1 : 0);
  }

  // Keeps `span` steps or what is left, after so many others.
  TILEGEMM_HOST_DEVICE void keep_span(int skipped, int span) {
    first_step += min(skipped, steps);
    steps = clamp(steps - skipped, 0, span);
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE Work transposed() const {
    return {col, row, batch, first_step, steps, slice, exists, {inset.col, inset.row}};
  }

  TILEGEMM_HOST_DEVICE void move_within_tile(int down, int across) {
    inset = {down, across};
    row += down;
    col += across;
  }
};

// A tile whose slices of k are to be added up. With fewer than two it has been stored already.
struct SplitTile {
  Work work;
  int64_t first_slice = 0;  // its index among the partial sums
  int slices = 0;
};

// A wgmma block's work, and how much of its tile lies in C.
struct Round : Work {
  std::int16_t used_rows = 0;
  std::int16_t used_cols = 0;
};

// Where C ends for a work. A sink keeps to C's own end, so only a group's needs more care.
template <bool OfGroup>
struct Bounds : Cell {
  [[nodiscard]] TILEGEMM_HOST_DEVICE int rows_from(int64_t first, int count) const {
    return OfGroup ? min(count, row - static_cast<int>(min<int64_t>(first, row))) : count;
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE int cols_from(int64_t first, int count) const {
    return OfGroup ? min(count, col - static_cast<int>(min<int64_t>(first, col))) : count;
  }
};

// The blocks of a cluster that shares k divide a tile's rows in multiples of this.
inline constexpr int cluster_share_rows = 4;

// Whether a kernel that streams its output moves each row's columns to where cache lines begin. Rows that begin alike
// are `classes` apart, and A's must then be as easy to load.
TILEGEMM_HOST_DEVICE constexpr bool can_shift_rows(Major a, int rows, int cols, int tile_cols, int classes) {
  return (a == Major::k || classes == 1) && rows >= 64 * classes && cols >= 4 * tile_cols;
}

}  // namespace tilegemm::detail
