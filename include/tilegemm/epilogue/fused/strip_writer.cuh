// A consumer warp's way from its registers to a fused sink, with no staging. It stands in for TmaWriter.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/core/chunks.hpp"
#include "tilegemm/core/coord.hpp"
#include "tilegemm/core/work.hpp"
#include "tilegemm/tile/staging_tile.cuh"
#include "tilegemm/tile/team.cuh"

namespace tilegemm::detail {

template <class Tile, class Sink>
class StripWriter {
  using Sums = typename Tile::Sums;
  static constexpr int chunks = ceil_div(Tile::cols_per_warpgroup, chunk_cols);

 public:
  struct Target {};

  TILEGEMM_DEVICE StripWriter(char* /*staging*/, int warp) : warp_(warp) {}

  static TILEGEMM_DEVICE Target target_of(const auto&... /*all*/) { return {}; }

  TILEGEMM_DEVICE void store(const auto& output, const Work& work, const auto& bounds, Target /*target*/, int width,
                             const Sums (&sums)[Tile::strips], bool wanted, const auto& /*stages*/) const {
    if (!wanted) return;
    const Sink& sink = output.sink;
    const int top = Tile::row_of(warp_) + warp_ % 4 * chunk_rows;
    const int col = Tile::col_of(warp_);
    const int cols = bounds.cols_from(work.col + col, min(Tile::cols_per_warpgroup, width - col));
    if (work.slice >= 0) return store_slice(sink, work, top, col, cols, sums);
    if constexpr (Sink::takes_whole_strips && Tile::cols_per_warpgroup % chunk_cols == 0) {
      constexpr int rows = 64 * (Tile::strips - 1) + chunk_rows;
      if (cols == Tile::cols_per_warpgroup && bounds.rows_from(work.row + top, rows) == rows &&
          sink.keeps_all({work.row + top, work.col + col, 0}, rows, cols)) {
        TILEGEMM_UNROLL
        for (int strip = 0; strip < Tile::strips; ++strip)
          sink.template store_whole_strip<chunks>({work.row + top + 64 * strip, work.col + col, work.batch},
                                                  sums[strip]);
        return;
      }
    }
    // Not unrolled, so that the epilogue's code exists once.
    TILEGEMM_NO_UNROLL
    for (int strip = 0; strip < Tile::strips; ++strip) {
      const auto load = [&](auto& chunk, int left) {
        with_constant<Tile::strips * chunks>(strip * chunks + left / chunk_cols, [&](int constant) {
          TILEGEMM_UNROLL
          for (int i = 0; i < chunk.count; ++i)
            chunk.values[i] = sums[constant / chunks][constant % chunks * chunk.count + i];
        });
      };
      sink.store_strip({work.row + top + 64 * strip, work.col + col, work.batch},
                       bounds.rows_from(work.row + top + 64 * strip, chunk_rows), cols, load);
    }
  }

  // This writer holds nothing back for the next tile.
  static TILEGEMM_DEVICE void send_held(const auto& /*output*/) {}
  static TILEGEMM_DEVICE void close(const auto& /*output*/) {}

 private:
  static TILEGEMM_DEVICE void store_slice(const Sink& sink, const Work& work, int top, int col, int cols,
                                          const Sums (&sums)[Tile::strips]) {
    const int lane = Team<warp_size>::member_afresh();
    TILEGEMM_UNROLL
    for (int half = 0; half < 2 * Tile::strips; ++half) {
      const int row = top + half / 2 * 64 + half % 2 * 8 + lane / 4;
      if (work.row + row >= sink.c.rows) break;
      auto* const to = sink.partials.at(work.slice, work.inset.row + row, work.inset.col + col + lane % 4 * 2);
      TILEGEMM_UNROLL
      for (int left = 0; left < Tile::cols_per_warpgroup; left += 8) {
        const auto* const two = &sums[half / 2][left / 2 + half % 2 * 2];
        if (left < cols) arch::store_array(to + left, Array<typename Sink::Scalar, 2>{{two[0], two[1]}});
      }
    }
  }

  int warp_;
};

}  // namespace tilegemm::detail
