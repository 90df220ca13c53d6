// Takes a window's raw sums from scratch memory through a fused sink. A warp takes a chunk at a time.
#pragma once

#include "tilegemm/epilogue/fused/sink.cuh"

namespace tilegemm::detail {

template <class Sink>
struct FinishKernel {
  using X = typename Sink::Scalar;

  static constexpr Target needs{75};
  static constexpr int threads = 256;
  static constexpr int blocks_per_sm = 1;

  struct Params {
    DeviceMatrix<const X> sums;  // in the caller's coordinates
    Window window;
    int batches;
    Sink sink;

    [[nodiscard]] TILEGEMM_HOST_DEVICE int down() const { return ceil_div(window.rows.count, chunk_rows); }
    [[nodiscard]] TILEGEMM_HOST_DEVICE int across() const { return ceil_div(window.cols.count, chunk_cols); }
    [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t chunks() const { return int64_t{down()} * across() * batches; }
  };

  static TILEGEMM_DEVICE void run(const Params& params, char* /*shared*/) {
    constexpr int64_t warps = threads / warp_size;
    const Window& window = params.window;
    arch::wait_for_previous_kernel();
    for (int64_t index = arch::block_index() * warps + arch::thread_index() / warp_size; index < params.chunks();
         index += arch::block_count() * warps) {
      const int64_t band = index / params.across();
      const int batch = small_quotient(band, params.down());
      const int row = static_cast<int>(band - int64_t{batch} * params.down()) * chunk_rows;
      const int col = static_cast<int>(index - band * params.across()) * chunk_cols;
      const auto load = [&](auto& chunk, int /*left*/) {
        chunk.template for_each<Layout::row_major>(params.sums, [&](int i, X sum) { chunk.values[i] = sum; });
      };
      params.sink.store_strip({window.rows.first + row, window.cols.first + col, batch},
                              min(chunk_rows, window.rows.count - row), min(chunk_cols, window.cols.count - col), load);
    }
  }
};

}  // namespace tilegemm::detail
