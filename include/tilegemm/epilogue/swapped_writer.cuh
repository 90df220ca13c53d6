// A consumer warp's way to C from sums that are C's transpose. It stands in for TmaWriter.
#pragma once

#include "tilegemm/epilogue/tma_sink.hpp"
#include "tilegemm/tile/ring.cuh"
#include "tilegemm/tile/staging_tile.cuh"
#include "tilegemm/tile/team.cuh"

namespace tilegemm::detail {

template <class Tile, class Sink>
class SwappedWriter {
  using Output = TmaSink<Sink>;
  using Warp = Team<warp_size>;

  // Two rows share the banks, so groups of 8 change places from one such pair to the next.
  struct Staging : StagingTile<float, 32 * staging_boxes(Tile::warpgroups, Tile::layers), 16> {
    [[nodiscard]] TILEGEMM_DEVICE float* at(int row, int col) const {
      return this->sums + ((row * 16 + col) ^ (row / 2 % 4 * 8));
    }
  };

 public:
  struct Target {};

  TILEGEMM_DEVICE SwappedWriter(char* staging, int warp)
      : staging_{{reinterpret_cast<float*>(staging + warp * Staging::bytes)}}, warp_(warp) {}

  static TILEGEMM_DEVICE Target target_of(const auto&... /*all*/) { return {}; }

  TILEGEMM_DEVICE void store(const Output& output, const Work& swapped, const auto& bounds, Target /*target*/,
                             int width, const typename Tile::Sums (&sums)[Tile::strips], bool wanted,
                             StageRing& /*stages*/) {
    constexpr int down = Tile::strip_cols / Staging::rows;
    const Sink& sink = output.sink;
    // Not unrolled, so that the code for storing exists once.
    TILEGEMM_NO_UNROLL
    for (int i = 0; wanted && i < Tile::strips * down; ++i) {
      const Work work = swapped.transposed();
      const int row = Tile::col_of(warp_) + i % down * Staging::rows;
      const int col = Tile::row_of(warp_) + warp_ % 4 * 16 + i / down * 64;
      if (work.row + row >= bounds.row || work.col + col >= bounds.col || row >= width) continue;
      const int lane = Warp::member_afresh();
      with_constant<Tile::strips * down>(i, [&](int constant) {
        TILEGEMM_UNROLL
        for (int j = 0; j < Staging::rows / 2; ++j) {
          *staging_.at(j / 4 * 8 + lane % 4 * 2 + j % 2, j / 2 % 2 * 8 + lane / 4) =
              sums[constant / down][constant % down * Staging::rows / 2 + j];
        }
      });
      Warp::sync();
      sink.template store<Warp>(work, staging_, row, col,
                                bounds.rows_from(work.row + row, min(Staging::rows, width - row)),
                                bounds.cols_from(work.col + col, Staging::cols));
      Warp::sync();
    }
  }

  // This writer holds nothing back for the next tile.
  static TILEGEMM_DEVICE void send_held(const Output& /*output*/) {}
  static TILEGEMM_DEVICE void close(const Output& /*output*/) {}

 private:
  Staging staging_;
  int warp_;
};

}  // namespace tilegemm::detail
