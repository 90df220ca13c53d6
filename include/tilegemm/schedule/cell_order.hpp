// The order in which a grid of cells is visited. Any position maps to its cell without a table.
#pragma once

#include <bit>

#include "tilegemm/core/work.hpp"

namespace tilegemm::detail {

// Divides numbers below 2^31 by one multiplication.
class Divisor {
 public:
  Divisor() = default;

  explicit Divisor(uint32_t divisor)
      : divisor_(divisor),
        shift_(31 + std::bit_width(divisor - 1)),
        factor_(static_cast<uint32_t>((uint64_t{1} << shift_) / divisor + 1)) {}

  // Returns the quotient, and leaves the remainder in x.
  TILEGEMM_HOST_DEVICE uint32_t divide(uint32_t& x) const {
    const auto quotient = static_cast<uint32_t>(uint64_t{x} * factor_ >> shift_);
    x -= quotient * divisor_;
    return quotient;
  }

 private:
  uint32_t divisor_ = 1;
  uint32_t shift_ = 0;
  uint32_t factor_ = 1;
};

// Panels of `width` columns, each row by row, so that cells visited together share their inputs in L2.
TILEGEMM_HOST_DEVICE Cell rectangle_by_panels(int64_t index, int rows, int cols, int width) {
  if (index == 0) return {0, 0};  // spares a batch of one-tile products the divisions
  const int64_t per_panel = int64_t{rows} * width;
  const int panel = small_quotient(index, per_panel);
  const int64_t rest = index - panel * per_panel;
  const int panel_cols = min(width, cols - panel * width);
  const int row = small_quotient(rest, panel_cols);
  return {row, panel * width + static_cast<int>(rest - int64_t{row} * panel_cols)};
}

// The number of cells with row >= col.
TILEGEMM_HOST_DEVICE constexpr int64_t triangle_size(int64_t rows, int64_t cols) {
  const int64_t side = min(rows, cols);
  return side * rows - side * (side - 1) / 2;
}

// The largest x in [0, limit) with count_before(x) <= index.
template <class Count>
TILEGEMM_HOST_DEVICE int last_not_after(int64_t index, int limit, Count count_before) {
  int low = 0;
  while (limit - low > 1) {
    const int middle = low + (limit - low) / 2;
    if (count_before(middle) <= index) {
      low = middle;
    } else {
      limit = middle;
    }
  }
  return low;
}

// The cells with row >= col, in the order of rectangle_by_panels.
TILEGEMM_HOST_DEVICE Cell triangle_by_panels(int64_t index, int rows, int cols, int width) {
  const int panels = ceil_div(min(rows, cols), width);
  const int first =
      width * last_not_after(index, panels, [=](int p) { return triangle_size(rows, p * int64_t{width}); });
  const int64_t rest = index - triangle_size(rows, first);
  const int panel_cols = min(width, cols - first);
  const int row = last_not_after(rest, rows - first, [=](int r) { return triangle_size(r, panel_cols); });
  return {first + row, first + static_cast<int>(rest - triangle_size(row, panel_cols))};
}

// The cells with row >= col, from the bottom-left corner to the main diagonal.
TILEGEMM_HOST_DEVICE Cell triangle_by_diagonals(int64_t index, int rows, int cols) {
  const int done = last_not_after(index, rows, [=](int diagonals) { return triangle_size(diagonals, cols); });
  const auto col = static_cast<int>(index - triangle_size(done, cols));
  return {rows - 1 - done + col, col};
}

}  // namespace tilegemm::detail
