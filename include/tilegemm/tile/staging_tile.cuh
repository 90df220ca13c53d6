// Sums on their way from registers to a sink. A block product lays them in shared memory in whatever order its threads
// hold them, and the sink reads them in whatever order it likes.
#pragma once

#include "tilegemm/arch/thread.cuh"

namespace tilegemm::detail {

template <class SumType, int Rows, int Cols>
struct StagingTile {
  using Sum = SumType;
  static constexpr int rows = Rows;
  static constexpr int cols = Cols;
  static constexpr int bytes = Rows * Cols * bytes_of<Sum>;

  Sum* sums;

  // Groups of 8 change places from row to row, so that a column of them falls in different banks.
  [[nodiscard]] TILEGEMM_DEVICE Sum* at(int row, int col) const {
    return sums + row * Cols + (Cols % 32 == 0 ? col ^ ((row & 3) << 3) : col);
  }
};

// Calls body(index) from a branch in which the index is a constant, as it must be to pick registers.
template <int Count, class Body>
TILEGEMM_DEVICE void with_constant(int index, const Body& body) {
  if constexpr (Count > 0) {
    if (index == Count - 1) {
      body(Count - 1);
      arch::keep_branch();
    } else {
      with_constant<Count - 1>(index, body);
    }
  }
}

}  // namespace tilegemm::detail
