// What every product kernel is given.
#pragma once

#include "tilegemm/epilogue/staged_store.cuh"
#include "tilegemm/method/split_half/guard.hpp"
#include "tilegemm/schedule/schedule.hpp"

namespace tilegemm::detail {

template <class Problem>
struct ProductParams {
  Schedule schedule;
  typename Problem::Scalar* partials;  // one tile of sums for each slice of a split tile
  Verdicts verdicts;                   // a pipelined kernel that is given any computes only the rejected tiles
  Problem problem;

  [[nodiscard]] TILEGEMM_DEVICE typename Problem::Scalar* partial_at(int64_t slice, int row, int col) const {
    return partials + (slice * schedule.tile().m + row) * partials_ld(schedule.tile()) + col;
  }
};

// Sends a patch at (row, col) of its block's tile to C, or to the partial sums if the work is only a slice of k.
template <class Team, class Params, class Patch>
TILEGEMM_DEVICE void deliver_patch(const Params& params, const Work& work, const Patch& patch, int row, int col) {
  if (work.slice < 0) {
    store_patch<Team>(params.problem, patch, Coord{work.row + row, work.col + col, work.batch});
  } else if (work.col + col < params.problem.shape.n) {
    store_partial_patch<Team>(patch, params.partial_at(work.slice, work.inset.row + row, work.inset.col + col),
                              partials_ld(params.schedule.tile()), params.problem.shape.m - work.row - row);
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
  const int warps = 4 * (16384 / (warp_size * round_up(min(registers, 255), 8)));
  const int by_registers = min(warps, 32) / ceil_div(threads, warp_size);
  return clamp(min(by_registers, 228 * 1024 / (shared_bytes + 1024)), 1, 16);
}

}  // namespace tilegemm::detail
