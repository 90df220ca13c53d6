// A consumer warp's way from sums to C, through its own 4 KiB of shared memory and, unless it mirrors, without waiting
// for other warps.
#pragma once

#include "tilegemm/core/options.hpp"
#include "tilegemm/core/work.hpp"
#include "tilegemm/epilogue/tma_sink.hpp"
#include "tilegemm/tile/staging_tile.cuh"
#include "tilegemm/tile/team.cuh"

namespace tilegemm::detail {

// Plain strips are finished in registers and leave through the TMA. What does not fit in shared memory at once is
// held back until the next tile is under way. Every other strip is staged for the sink.
template <class Tile, class Sink>
class TmaWriter {
  using Output = TmaSink<Sink>;
  using Out = typename Sink::Out;
  using Sums = typename Tile::Sums;
  using Warp = Team<warp_size>;
  using Staging = StagingTile<float, output_box_rows, 64>;
  // A lane's pairs of a box, in the order of the sums.
  static constexpr int box_cols = swizzle_bytes / bytes_of<Out>;
  using Pair = arch::Word<2 * sizeof(Out)>;
  using Box = Array<Pair, box_cols / 4>;

  static constexpr int box_bytes = output_box_rows * swizzle_bytes;
  static constexpr int boxes = Tile::cols / box_cols;
  static constexpr int held_boxes = Tile::strips == 1 && Tile::sum_registers <= 128 ? clamp(boxes - 2, 0, 2) : 0;
  static_assert(Staging::bytes == staging_bytes_per_warp && 2 * box_bytes == Staging::bytes);

 public:
  TILEGEMM_DEVICE explicit TmaWriter(char* staging) : staging_(staging) {}

  // `row` is where the warp's first strip begins in the tile.
  TILEGEMM_DEVICE void store(const Output& output, const Work& work, int row, const Sums (&sums)[Tile::strips]) {
    send_held(output);
    const auto& c = output.sink.c;
    const int64_t first = work.row + row;
    // The warps of a group decide alike, since they mirror together.
    const int64_t top = first - row % 64;
    const bool inside = top + Tile::rows_per_warpgroup <= c.rows && work.col + Tile::cols <= c.cols;
    const bool kept = !Sink::masked || c.mask.stores_all(top - work.col, Tile::rows_per_warpgroup, Tile::cols);
    if (output.mapped >= (inside ? MappedTiles::whole : MappedTiles::all) && work.slice < 0 && kept) {
      TILEGEMM_UNROLL
      for (int i = 0; i < Tile::strips; ++i) store_plain(output, {first + 64 * i, work.col, work.batch}, sums[i]);
    } else {
      store_through_staging(output, work, row, sums);
      // Overwritten, so that the compiler knows their registers were free meanwhile.
      for (Box& box : held_) box = {};
    }
  }

  TILEGEMM_DEVICE void send_held(const Output& output) {
    if constexpr (held_boxes > 0) {
      if (held_at_.plane < 0) return;
      TILEGEMM_UNROLL
      for (int i = 0; i < held_boxes; ++i)
        send(output, held_[i], {held_at_.col + i * box_cols, held_at_.row, held_at_.plane});
      held_at_.plane = -1;
    }
  }

  // Shared memory must outlive the stores that read it.
  TILEGEMM_DEVICE void close(const Output& output) {
    send_held(output);
    wait_for_staging<0>();
  }

 private:
  template <int InFlight>
  static TILEGEMM_DEVICE void wait_for_staging() {
    arch::wait_for_box_stores<InFlight>();
    Warp::sync();
  }

  TILEGEMM_DEVICE void store_plain(const Output& output, Coord first, const Sums& sums) {
    const int lane = Warp::member_afresh();
    Array<float, Tile::cols / 4> rows[2];
    TILEGEMM_UNROLL
    for (int i = 0; i < Tile::cols / 2; ++i) rows[i / 2 % 2][i / 4 * 2 + i % 2] = sums[i];
    Box finished[boxes];
    TILEGEMM_UNROLL
    for (int half = 0; half < 2; ++half) {
      const Coord at{first.row + lane / 4 + 8 * half, first.col + lane % 4 * 2, first.batch};
      rows[half] = output.sink.template finish<false, 2, 8>(rows[half], {}, at);
    }
    TILEGEMM_UNROLL
    for (int pair = 0; pair < Tile::cols / 4; ++pair) {
      const Array<float, 2> two{{rows[pair % 2][pair / 2 * 2], rows[pair % 2][pair / 2 * 2 + 1]}};
      finished[pair / (box_cols / 4)][pair % (box_cols / 4)] = arch::bit_cast<Pair>(convert_array<Out>(two));
    }
    arch::BoxCorner at{static_cast<int>(first.col), static_cast<int>(first.row), static_cast<int>(first.batch)};
    TILEGEMM_UNROLL
    for (int i = 0; i < boxes - held_boxes; ++i, at.col += box_cols) send(output, finished[i], at);
    if constexpr (held_boxes > 0) {
      TILEGEMM_UNROLL
      for (int i = 0; i < held_boxes; ++i) held_[i] = finished[boxes - held_boxes + i];
      held_at_ = at;
    }
  }

  TILEGEMM_DEVICE void send(const Output& output, const Box& box, arch::BoxCorner at) {
    const auto& c = output.sink.c;
    if ((at.row & ~63) >= c.rows || at.col >= c.cols) return;
    const int lane = Warp::member_afresh();
    char* const buffer = next_buffer();
    if constexpr (sizeof(Out) == 2) {
      const auto words = arch::bit_cast<Array<Array<uint32_t, 4>, 4>>(box);
      TILEGEMM_UNROLL
      for (int i = 0; i < 4; ++i)
        arch::store_matrices<false>(arch::shared_address(buffer) + swizzled(lane % 16, 2 * i + lane / 16), words[i]);
    } else {
      TILEGEMM_UNROLL
      for (int i = 0; i < 8; ++i) {
        const int offset = swizzled(lane / 4 + i % 2 * 8, i / 2 * 2 + lane % 4 / 2) + lane % 2 * 8;
        arch::store_word<sizeof(Pair), false>(buffer + offset, box[i]);
      }
    }
    arch::publish_shared_writes();
    Warp::sync();
    if (arch::is_elected()) arch::store_box(output.map, at, arch::shared_address(buffer));
    if (Sink::masked && c.mask.option == MaskOption::mirror_rest) send_mirrored(output, box, at);
  }

  // The transpose of a warpgroup's four boxes is four boxes again. Each warp writes into all their buffers, because the
  // transpose of its own box has rows too short for the TMA to store quickly.
  TILEGEMM_DEVICE void send_mirrored(const Output& output, const Box& box, arch::BoxCorner at) {
    constexpr int across = 64 / box_cols;
    const int thread = arch::opaque(arch::thread_index());
    const int lane = thread % warp_size;
    const int warp = at.row / output_box_rows % 4;
    const auto sync_warpgroup = [&] {
      arch::sync_group<arch::warpgroup_size>(mirror_barriers + thread / arch::warpgroup_size);
    };
    char* const buffer = next_buffer();
    char* const first_buffer = buffer - warp * Staging::bytes;
    sync_warpgroup();
    if constexpr (sizeof(Out) == 2) {
      const auto words = arch::bit_cast<Array<Array<uint32_t, 4>, 4>>(box);
      const uint32_t to =
          arch::shared_address(first_buffer) + swizzled(lane / 16 * 8 + lane % 8, 2 * warp + lane / 8 % 2);
      TILEGEMM_UNROLL
      for (int i = 0; i < 4; ++i) arch::store_matrices<true>(to + i * Staging::bytes, words[i]);
    } else {
      const auto words = arch::bit_cast<Array<uint32_t, 16>>(box);
      TILEGEMM_UNROLL
      for (int i = 0; i < 16; ++i) {
        const int row = i / 4 % 2 * 8 + lane % 4 * 2 + i % 2;
        const int col = warp % 2 * 16 + i / 2 % 2 * 8 + lane / 4;
        arch::store_word<4, false>(
            first_buffer + (i / 8 * 2 + warp / 2) * Staging::bytes + swizzled(row, col / 4) + col % 4 * 4, words[i]);
      }
    }
    arch::publish_shared_writes();
    sync_warpgroup();
    const arch::BoxCorner image{(at.row & ~63) + warp % across * box_cols, at.col + warp / across * output_box_rows,
                                at.plane};
    if (arch::is_elected()) arch::store_box(output.map, image, arch::shared_address(buffer));
  }

  TILEGEMM_DEVICE char* next_buffer() {
    wait_for_staging<1>();
    turn_ ^= box_bytes;
    return staging_ + turn_;
  }

  TILEGEMM_DEVICE void store_through_staging(const Output& output, const Work& work, int row,
                                             const Sums (&sums)[Tile::strips]) {
    constexpr int across = Tile::cols / Staging::cols;
    const Staging staging{reinterpret_cast<float*>(staging_)};
    wait_for_staging<0>();
    // Not unrolled, so that the code for storing exists once.
    TILEGEMM_NO_UNROLL
    for (int i = 0; i < Tile::strips * across; ++i) {
      const auto& c = output.sink.c;
      if (work.row + row >= c.rows || work.col + i % across * Staging::cols >= c.cols) continue;
      const int lane = Warp::member_afresh();
      with_constant<Tile::strips * across>(i, [&](int constant) {
        TILEGEMM_UNROLL
        for (int pair = 0; pair < Staging::cols / 4; ++pair) {
          const float* const two = &sums[constant / across][constant % across * Staging::cols / 2 + 2 * pair];
          arch::store_array(staging.at(lane / 4 + pair % 2 * 8, pair / 2 * 8 + lane % 4 * 2),
                            Array<float, 2>{{two[0], two[1]}});
        }
      });
      Warp::sync();
      output.sink.template store<Warp>(work, staging, row + i / across * 64, i % across * Staging::cols);
      Warp::sync();
    }
  }

  char* staging_;
  int turn_ = 0;
  Box held_[max(held_boxes, 1)] = {};
  arch::BoxCorner held_at_ = {0, 0, -1};  // no plane while nothing is held
};

}  // namespace tilegemm::detail
