// Takes a window's raw sums from scratch memory through a fused sink. A warp takes a chunk at a time.
#pragma once

#include "tilegemm/core/kernel_spec.hpp"
#include "tilegemm/epilogue/sinks.cuh"

namespace tilegemm::detail {

inline constexpr int finish_threads = 256;

// Groups that cut C lie one after another, each with a line of chunks to spare.
struct ChunkGrid {
  int64_t down;
  int64_t across;
  int64_t count;

  TILEGEMM_HOST_DEVICE ChunkGrid(const Window& window, int batches, Cut cut)
      : down(int64_t{ceil_div(window.rows.count, chunk_rows)} + (cut == Cut::m ? batches : 0)),
        across(int64_t{ceil_div(window.cols.count, chunk_cols)} + (cut == Cut::n ? batches : 0)),
        count(down * across * (cuts_c(cut) ? 1 : batches)) {}
};

template <class Sink, Cut Side>
struct FinishKernel {
  using X = typename Sink::Scalar;

  static constexpr Target needs{75};
  static constexpr int threads = finish_threads;
  static constexpr int blocks_per_sm = 1;

  struct Params {
    DeviceMatrix<const X> sums;  // in the caller's coordinates
    Window window;
    int batches;
    GroupTable table;
    Sink sink;
  };

  static TILEGEMM_DEVICE void run(const Params& params, char* /*shared*/) {
    constexpr int64_t warps = threads / warp_size;
    const ChunkGrid grid(params.window, params.batches, Side);
    arch::wait_for_previous_kernel();
    for (int64_t index = arch::block_index() * warps + arch::thread_index() / warp_size; index < grid.count;
         index += arch::block_count() * warps) {
      const int64_t band = index / grid.across;
      int batch = small_quotient(band, grid.down);
      int64_t down = band - batch * grid.down;
      int64_t across = index - band * grid.across;
      Window window = params.window;
      if constexpr (cuts_c(Side)) {
        int64_t& along = Side == Cut::m ? down : across;
        const auto first_of = [&](int group) {
          return int64_t{params.table.starts[group] - params.table.starts[0]} /
                     (Side == Cut::m ? chunk_rows : chunk_cols) +
                 group;
        };
        batch = last_not_after(along, params.batches, first_of);
        along -= first_of(batch);
        (Side == Cut::m ? window.rows : window.cols) = params.table.of(batch);
      }
      const auto load = [&](auto& chunk, int /*left*/) {
        chunk.template for_each<Layout::row_major>(params.sums, [&](int i, X sum) { chunk.values[i] = sum; });
      };
      params.sink.store_strip({window.rows.first + down * chunk_rows, window.cols.first + across * chunk_cols, batch},
                              static_cast<int>(clamp<int64_t>(window.rows.count - down * chunk_rows, 0, chunk_rows)),
                              static_cast<int>(clamp<int64_t>(window.cols.count - across * chunk_cols, 0, chunk_cols)),
                              load);
    }
  }
};

template <>
struct KernelFamily<Family::finish> {
  template <KernelSpec S, class Links>
  using Kernel = FinishKernel<SinkOf<S.signature, Links>, S.signature.cut>;
};

}  // namespace tilegemm::detail
