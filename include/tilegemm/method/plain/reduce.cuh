// Adds up the slices of split tiles, always in the same order, and stores the totals through the epilogue.
#pragma once

#include "tilegemm/core/kernel_spec.hpp"
#include "tilegemm/epilogue/sinks.cuh"
#include "tilegemm/schedule/group_schedule.hpp"

namespace tilegemm::detail {

inline constexpr int reduce_threads = 256;

// A block takes a part of a tile. The more slices there are, the fewer rows a part has, and the more groups of
// threads share its slices.
struct SummedParts {
  int rows = max_summed_rows;
  int across;
  int per_tile;

  TILEGEMM_HOST_DEVICE SummedParts(const Policy::Block& tile, int slices, int c_rows, int c_cols, int sum_bytes) {
    while (rows > 1 && !slices_fit(slices, rows, sum_bytes)) rows /= 2;
    across = ceil_div(min(tile.n, c_cols), chunk_cols);
    per_tile = ceil_div(min(tile.m, c_rows), rows) * across;
  }
};

template <HasSplitTiles Scheduler, class Sink>
struct ReduceKernel {
  struct Params {
    Scheduler scheduler;
    Sink sink;
  };

  using Sum = typename Sink::Scalar;
  using Totals = StagingTile<Sum, max_summed_rows, chunk_cols>;
  using Sums = Array<Sum, 4>;

  static constexpr Target needs{75};
  static constexpr int threads = reduce_threads;
  static constexpr int blocks_per_sm = sizeof(Sum) >= 8 ? 3 : 4;
  static constexpr int loads_in_flight = slices_in_flight(bytes_of<Sum>);

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const Scheduler& scheduler = params.scheduler;
    const Policy::Block& tile = scheduler.tile();
    const Totals totals{reinterpret_cast<Sum*>(shared)};
    const auto [height, across, per_tile] =
        SummedParts(tile, scheduler.slices(), params.sink.c.rows, params.sink.c.cols, bytes_of<Sum>);
    const int64_t parts = scheduler.split_tiles() * per_tile;
    for (int64_t index = arch::block_index(); index < parts; index += arch::block_count()) {
      const int64_t split = index / per_tile;
      const auto [work, first_slice, slices] = scheduler.split_tile(split);
      const auto part = static_cast<int>(index - split * per_tile);
      const int row = part / across * height;
      const int col = part % across * Totals::cols;
      const auto rows = static_cast<int>(min<int64_t>(min(height, tile.m - row), params.sink.c.rows - work.row - row));
      const auto cols =
          static_cast<int>(min<int64_t>(min(Totals::cols, tile.n - col), params.sink.c.cols - work.col - col));
      arch::wait_for_previous_kernel();
      if (slices < 2 || rows <= 0 || cols <= 0) continue;

      add_slices(params, totals, params.sink.partials.at(first_slice, row, col), slices, height, rows, cols);
      params.sink.template store_totals<Team<threads>>(totals, {work.row + row, work.col + col, work.batch}, rows,
                                                       cols);
      arch::sync_block();
    }
  }

 private:
  static TILEGEMM_DEVICE void add(Sums& sums, const Sums& more) {
    TILEGEMM_UNROLL
    for (int i = 0; i < 4; ++i) sums[i] += more[i];
  }

  static TILEGEMM_DEVICE void add_slices(const Params& params, const Totals& totals, const Sum* first, int slices,
                                         int height, int rows, int cols) {
    const int own_row = arch::thread_index() / 8;
    const int row = own_row & (height - 1);
    const int col = arch::thread_index() % 8 * 4;
    const int groups = Totals::rows / height;
    const int64_t slice_stride =
        params.sink.partials.at(params.scheduler.slice_spacing(), 0, 0) - params.sink.partials.data;
    const Sum* const from = first + row * params.sink.partials.ld + col;

    Sums sums = {};
    TILEGEMM_NO_UNROLL
    for (int slice = own_row / height; slice < slices && row < rows && col < cols; slice += groups * loads_in_flight) {
      Sums loaded[loads_in_flight] = {};
      TILEGEMM_UNROLL
      for (int i = 0; i < loads_in_flight; ++i) {
        if (slice + i * groups < slices) loaded[i] = arch::load_array<4>(from + (slice + i * groups) * slice_stride);
      }
      TILEGEMM_UNROLL
      for (int i = 0; i < loads_in_flight; ++i) add(sums, loaded[i]);
    }
    // The groups' sums fold in halves, into the first rows.
    for (int half = Totals::rows / 2;; half /= 2) {
      if (own_row < 2 * half || own_row == 0) arch::store_array(totals.at(own_row, col), sums);
      arch::sync_block();
      if (half < height) return;
      if (own_row < half) add(sums, arch::load_array<4>(totals.at(own_row + half, col)));
    }
  }
};

template <>
struct KernelFamily<Family::reduce> {
  template <KernelSpec S, class Links>
  using Kernel = ReduceKernel<SchedulerOf<S.signature>, SinkOf<S.signature, Links>>;
};

}  // namespace tilegemm::detail
