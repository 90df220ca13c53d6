// What every product kernel is given.
#pragma once

#include "tilegemm/epilogue/patch.cuh"
#include "tilegemm/schedule/schedule.hpp"

namespace tilegemm::detail {

template <class Problem>
struct ProductParams {
  Schedule schedule;
  typename Problem::Scalar* partials;  // one tile of sums for each slice of a split tile
  Problem problem;
};

// Sends a patch at (row, col) of its tile to C, or to the partial sums if the work is only a slice of k.
template <class Team, class Params, class Patch>
TILEGEMM_DEVICE void deliver_patch(const Params& params, const Work& work, const Patch& patch, int row, int col) {
  if (work.slice < 0) {
    store_patch<Team>(params.problem, patch, Coord{work.row + row, work.col + col, work.batch});
  } else {
    const Policy::Block& tile = params.schedule.tile();
    auto* const to = params.partials + (int64_t{work.slice} * tile.m + row) * tile.n + col;
    store_partial_patch<Team>(patch, to, tile.n, params.problem.shape.m - work.row - row);
  }
}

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

// The blocks to fit on a multiprocessor, which sets the compiler's register budget.
constexpr int blocks_that_fit(int threads, int registers, int shared_bytes) {
  // Each of four schedulers has its own 16384 registers.
  const int warps = 4 * (16384 / (warp_size * round_up(least(registers, 255), 8)));
  const int by_registers = least(warps, 32) / ceil_div(threads, warp_size);
  return clamped(least(by_registers, 228 * 1024 / (shared_bytes + 1024)), 1, 16);
}

}  // namespace tilegemm::detail
