// Adds up the slices of split tiles, always in the same order, and stores the totals through the epilogue.
#pragma once

#include "tilegemm/kernel/params.hpp"

namespace tilegemm::detail {

template <class Problem>
struct ReduceKernel {
  using Params = ProductParams<Problem>;
  using Sum = typename Problem::Scalar;
  using Totals = Patch<Sum, 16, 32>;

  static constexpr arch::Target needs{75};
  static constexpr int threads = 128;
  static constexpr int shared_bytes = Totals::bytes;
  static constexpr int blocks_per_sm = 4;

  static TILEGEMM_HOST_DEVICE int patches_per_tile(const Policy::Block& tile) {
    return ceil_div(tile.m, Totals::rows) * ceil_div(tile.n, Totals::cols);
  }

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const Schedule& schedule = params.schedule;
    const Policy::Block& tile = schedule.tile();
    const Totals totals{reinterpret_cast<Sum*>(shared)};
    const int per_tile = patches_per_tile(tile);
    const int across = ceil_div(tile.n, Totals::cols);
    arch::wait_for_previous_kernel();
    for (int64_t index = arch::block_index(); index < schedule.split_tiles() * per_tile; index += arch::block_count()) {
      const int64_t split = index / per_tile;
      const Work work = schedule.template whole_tile<Problem::masked>(schedule.whole_tiles() + split);
      const auto patch = static_cast<int>(index - split * per_tile);
      const int row = patch / across * Totals::rows;
      const int col = patch % across * Totals::cols;
      const auto rows = static_cast<int>(least<int64_t>(tile.m - row, params.problem.shape.m - work.row - row));
      const auto cols = static_cast<int>(least<int64_t>(tile.n - col, params.problem.shape.n - work.col - col));
      if (!work.exists || rows <= 0 || cols <= 0) continue;

      add_slices(params, totals, params.partials + (split * tile.m + row) * tile.n + col, rows, cols);
      arch::sync_block();
      store_patch<Team<threads>>(params.problem, totals, Coord{work.row + row, work.col + col, work.batch}, rows, cols);
      arch::sync_block();
    }
  }

 private:
  static TILEGEMM_DEVICE void add_slices(const Params& params, const Totals& totals, const Sum* first, int rows, int cols) {
    constexpr int passes = Totals::rows * Totals::cols / threads;
    constexpr int row_step = threads / Totals::cols;
    const Policy::Block& tile = params.schedule.tile();
    const int64_t slice_stride = params.schedule.split_tiles() * tile.m * tile.n;
    const int row = arch::thread_index() / Totals::cols;
    const int col = arch::thread_index() % Totals::cols;
    if (col >= cols) return;

    Sum sums[passes] = {};
    const Sum* from = first + row * tile.n + col;
    TILEGEMM_PRAGMA(unroll 8)
    for (int slice = 0; slice < params.schedule.slices(); ++slice, from += slice_stride) {
      TILEGEMM_UNROLL
      for (int i = 0; i < passes; ++i) sums[i] += row + i * row_step < rows ? from[i * row_step * tile.n] : Sum{0};
    }
    TILEGEMM_UNROLL
    for (int i = 0; i < passes; ++i) *totals.at(row + i * row_step, col) = sums[i];
  }
};

}  // namespace tilegemm::detail
