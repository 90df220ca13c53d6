// The sizes and masks of a product. C is row-major, and both inputs are "lines x k" matrices: A, and B's transpose.
#pragma once

#include "tilegemm/core/view.hpp"

namespace tilegemm::detail {

// Which index of an input runs through memory.
enum class Major { k, mn };

struct Mask {
  Structure side = Structure::dense;
  MaskOption option = MaskOption::none;

  friend bool operator==(const Mask&, const Mask&) = default;

  // Whether the entry with this row - col (for an input, line - k) is in memory.
  template <class Integer>
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr bool stores(Integer row_minus_col) const {
    if (side == Structure::dense) return true;
    return (side == Structure::lower ? row_minus_col : -row_minus_col) >= (has_unit_diagonal() ? 1 : 0);
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr bool has_unit_diagonal() const {
    return option == MaskOption::unit_diagonal;
  }

  // The same for a rows x cols block, given row - col of its first entry.
  template <class Integer>
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr bool stores_all(Integer corner, int rows, int cols) const {
    return stores(corner + rows - 1) && stores(corner - cols + 1);
  }

  template <class Integer>
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr bool stores_any(Integer corner, int rows, int cols) const {
    return stores(corner + rows - 1) || stores(corner - cols + 1);
  }
};

// row - col of a block's corner as an int. Beyond any tile's size, the exact distance makes no difference.
TILEGEMM_HOST_DEVICE constexpr int near_corner(int64_t corner) {
  return static_cast<int>(clamp<int64_t>(corner, -16384, 16384));
}

// Values of k, from `begin` up to but not including `end`.
struct Terms {
  int64_t begin;
  int64_t end;

  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr bool empty() const { return begin >= end; }
};

// The sizes and masks: all that scheduling depends on.
struct Shape {
  int m = 0;
  int n = 0;
  int k = 0;  // 0 also when alpha is 0
  int batches = 1;
  Mask a = {};
  Mask b = {};
  Mask c = {};
  Cut cut = Cut::none;  // if groups cut a size, that is all of theirs together, and they count as the batches

  friend bool operator==(const Shape&, const Shape&) = default;

  [[nodiscard]] constexpr bool has_masked_input() const {
    return a.side != Structure::dense || b.side != Structure::dense;
  }

  [[nodiscard]] constexpr bool is_masked() const { return has_masked_input() || c.side != Structure::dense; }

  // What a block of C sums over: the intersection of its inputs' ranges, or nothing if C keeps none of it.
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr Terms terms_of(int64_t row, int64_t col, int rows, int cols) const {
    Terms terms{0, c.stores_any(row - col, rows, cols) ? k : 0};
    if (a.side == Structure::upper) terms.begin = row;
    if (b.side == Structure::upper) terms.begin = max(terms.begin, col);
    if (a.side == Structure::lower) terms.end = min(terms.end, row + rows);
    if (b.side == Structure::lower) terms.end = min(terms.end, col + cols);
    return terms;
  }
};

// Rows or columns of C, which are lines of an input.
struct Range {
  int first = 0;
  int count = 0;

  friend bool operator==(const Range&, const Range&) = default;
};

// The part of C that one launch computes.
struct Window {
  Range rows;
  Range cols;
};

}  // namespace tilegemm::detail
