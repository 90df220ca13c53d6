// A consumer warp's way from sums to C, through its own few KiB of shared memory. Unless it mirrors, it
// waits for no other warp.
#pragma once

#include "tilegemm/arch/mma.cuh"
#include "tilegemm/core/coord.hpp"
#include "tilegemm/epilogue/tma_sink.hpp"
#include "tilegemm/tile/ring.cuh"
#include "tilegemm/tile/staging_tile.cuh"
#include "tilegemm/tile/team.cuh"

namespace tilegemm::detail {

// Plain boxes are finished in registers and leave through the TMA. What does not fit in shared memory at once is held
// back until the next tile is under way. Everything else is staged for the sink.
template <class Tile, class Sink>
class TmaWriter {
  using Output = TmaSink<Sink>;
  using Out = typename Sink::Out;
  using Scalar = typename Sink::Scalar;
  using Sums = typename Tile::Sums;
  using Warp = Team<warp_size>;
  static constexpr int buffers = staging_boxes(Tile::warpgroups, Tile::layers);
  using Staging = StagingTile<Scalar, output_box_rows, 32 * buffers>;
  // A lane's pairs of a box, in the order of the sums.
  static constexpr int box_cols = Output::box_cols;
  using Pair = arch::Word<2 * sizeof(Out)>;
  using Box = Array<Pair, box_cols / 4>;
  static constexpr int per_box = box_cols / 2;
  using Entries = Array<Out, per_box>;
  using Values = Array<Scalar, per_box>;

  static constexpr int boxes = Tile::strip_cols / box_cols;
  // A loop over the boxes is less code, but keeps every sum in its register, which leaves no room for an addend or a
  // third warpgroup.
  static constexpr int unrolled_boxes = Sink::is_bare || Output::has_addend || Tile::warpgroups > 2 ? boxes : 1;
  static constexpr bool has_spare_registers =
      Tile::has_one_strip_a_row && Tile::sum_registers <= 128 && buffers == 2 && !Tile::is_light && !Output::has_addend;
  static constexpr int held_boxes = has_spare_registers ? clamp(boxes - 2, 0, 2) : 0;
  static constexpr int sent_boxes = boxes - held_boxes;

 public:
  TILEGEMM_DEVICE TmaWriter(char* staging, int warp) : staging_(staging + warp * Staging::bytes), warp_(warp) {}

  // Where a warp's boxes go. It is worked out during the main loop.
  struct Target {
    int plain;    // of the warpgroup's columns, how many lie in plain boxes; -1 if the tile is not mapped
    bool inside;  // it has all its columns, lies wholly in C, and needs nothing fetched
    arch::BoxCorner corner;
  };

  [[nodiscard]] TILEGEMM_DEVICE Target target_of(const Output& output, const Work& work, Cell end, int width) const {
    const int cols = Tile::narrows ? width : Tile::cols_per_warpgroup;
    const int plain = arch::uniform(output.maps(work) ? plain_cols(output, work, end, cols) : -1);
    const bool fits = work.row + Tile::row_of(warp_) + 64 <= end.row && work.col + Tile::strip_cols <= end.col;
    return {plain,
            held_boxes > 0 && plain == Tile::cols && !output.fetches() && arch::uniform(fits) != 0,
            {arch::uniform(static_cast<int>(work.col + Tile::col_of(warp_))),
             arch::uniform(static_cast<int>(work.row + own_row())), arch::uniform(work.batch)}};
  }

  // Stores a tile of `width` columns unless it is not `wanted`, and in any case frees the stages fetched for it.
  TILEGEMM_DEVICE void store(const Output& output, const Work& work, const auto& bounds, const Target& target,
                             int width, const Sums (&sums)[Tile::strips], bool wanted, StageRing& stages) {
    const int plain = wanted ? max(target.plain, 0) : 0;
    if (wanted && plain < (Tile::narrows ? width : Tile::cols_per_warpgroup))
      store_through_staging(output.sink, work, bounds, plain, width, sums);
    // Overwritten, so that the compiler knows their registers were free meanwhile.
    for (Box& box : held_) box = {};
    held_at_ = {target.corner.col + sent_boxes * box_cols, target.corner.row, target.corner.plane};
    held_cols_ = 0;
    if (held_boxes > 0 && target.inside && wanted) {
      store_straight(output, target.corner, sums[0]);
      held_cols_ = Tile::cols - sent_boxes * box_cols;
    } else if (target.plain >= 0) {
      store_plain(output, target.corner, plain, width, sums, stages);
      if (Sink::is_bare) held_cols_ = plain - sent_boxes * box_cols;
    }
  }

  // Sends what the last tile left behind.
  TILEGEMM_DEVICE void send_held(const Output& output) {
    TILEGEMM_UNROLL
    for (int i = 0; i < held_boxes; ++i) {
      if (held_cols_ <= i * box_cols) break;
      send(output, held_[i], {held_at_.col + i * box_cols, held_at_.row, held_at_.plane}, held_cols_ - i * box_cols);
    }
    held_cols_ = 0;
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

  // The row of the tile at which the warp's first strip begins.
  [[nodiscard]] TILEGEMM_DEVICE int own_row() const { return Tile::row_of(warp_) + warp_ % 4 * output_box_rows; }

  // How many of the warpgroup's columns lie in plain boxes. Its warps decide alike, since they mirror together.
  [[nodiscard]] TILEGEMM_DEVICE int plain_cols(const Output& output, const Work& work, Cell end, int cols) const {
    const int64_t top = work.row + Tile::row_of(warp_);
    const int64_t left = work.col + Tile::col_of(warp_);
    const int kept = output.fetches() ? (output.keeps(work.row, work.col, Tile::rows, Tile::cols) ? cols : 0)
                                      : output.kept_cols(top, left, Tile::rows_per_warpgroup, cols);
    // A strip's rows must be of one batch, which the epilogue is told once.
    if (!Sink::is_bare && output.sink.folded_rows % output_box_rows != 0) return 0;
    const bool clips = output.mapped == MappedBoxes::all;
    if (kept == 0 || (!clips && top + Tile::rows_per_warpgroup > end.row)) return 0;
    if (clips && kept == cols && (output.has_tail || left + cols >= end.col)) return cols;
    constexpr int unit = max(box_cols, Staging::cols);
    return static_cast<int>(clamp<int64_t>(end.col - left, 0, kept)) / unit * unit;
  }

  // With no branch in it, the compiler can overlap the functor's loads and arithmetic across boxes.
  TILEGEMM_DEVICE void store_straight(const Output& output, arch::BoxCorner corner, const Sums& sums) {
    const Sink& sink = output.sink;
    const int lane = Warp::member_afresh();
    const Coord first = sink.callers_coord({corner.row, corner.col, corner.plane});
    Box finished[boxes];
    TILEGEMM_UNROLL
    for (int box = 0; box < boxes; ++box) {
      Values values;
      TILEGEMM_UNROLL
      for (int i = 0; i < per_box; ++i) {
        const Coord at{first.row + lane / 4 + i / 2 % 2 * 8,
                       first.col + lane % 4 * 2 + (box * box_cols + i / 4 * 8 + i % 2), first.batch};
        values[i] = sink.apply_epilogue(sink.alpha * sums[box * per_box + i], at, {});
      }
      finished[box] = arch::bit_cast<Box>(convert_array<Out>(values));
    }
    TILEGEMM_UNROLL
    for (int box = 0; box < boxes; ++box, corner.col += box_cols) {
      if (box < sent_boxes) {
        send(output, finished[box], corner, Tile::cols - box * box_cols);
      } else {
        held_[max(box - sent_boxes, 0)] = finished[box];
      }
    }
  }

  TILEGEMM_DEVICE void store_plain(const Output& output, arch::BoxCorner corner, int plain, int width,
                                   const Sums (&sums)[Tile::strips], StageRing& stages) {
    const Sink& sink = output.sink;
    const int left = Tile::col_of(warp_);
    const int lane = Warp::member_afresh();
    if constexpr (Tile::cols_per_warpgroup < Tile::cols) skip_panels(output, stages, left);
    TILEGEMM_PRAGMA(unroll unrolled_boxes)
    for (int box = 0; box < boxes; ++box, corner.col += box_cols) {
      if (box * box_cols >= plain) break;
      Values values[Tile::strips];
      with_constant<boxes>(box, [&](int constant) {
        TILEGEMM_UNROLL
        for (int i = 0; i < Tile::strips * per_box; ++i)
          values[i / per_box][i % per_box] = sink.alpha * sums[i / per_box][constant * per_box + i % per_box];
      });
      if (sink.beta != 0) add_old(sink.beta, values, stages);
      if constexpr (Output::has_addend) stages.wait_until_full();
      TILEGEMM_UNROLL
      for (int strip = 0; strip < Tile::strips; ++strip) {
        const Entries addend = Output::has_addend ? read_panel(stages, strip) : Entries{};
        // What the TMA will clip borrows the coordinates of the nearest entry in C.
        const int top = min(corner.row + 64 * strip, sink.c.rows - 1);
        const Coord first = sink.callers_coord({top, 0, corner.plane});
        TILEGEMM_UNROLL
        for (int i = 0; i < per_box; ++i) {
          int down = lane / 4 + i / 2 % 2 * 8;
          int col = corner.col + lane % 4 * 2 + i / 4 * 8;
          if constexpr (Sink::Operands::is_pure) {
            down = min(down, sink.c.rows - 1 - top);
            col = min(col, sink.c.cols - 2);
          }
          values[strip][i] =
              sink.apply_epilogue(values[strip][i], {first.row + down, int64_t{col} + i % 2, first.batch}, addend[i]);
        }
        const auto finished = convert_array<Out>(values[strip]);
        if (!Sink::is_bare || box < sent_boxes) {
          send(output, arch::bit_cast<Box>(finished), {corner.col, corner.row + 64 * strip, corner.plane},
               plain - box * box_cols);
        } else {
          held_[max(box - sent_boxes, 0)] = arch::bit_cast<Box>(finished);
        }
      }
    }
    skip_panels(output, stages, width - left - round_up(plain, box_cols));
  }

  TILEGEMM_DEVICE void add_old(Scalar beta, Values (&values)[Tile::strips], StageRing& stages) const {
    stages.wait_until_full();
    TILEGEMM_UNROLL
    for (int strip = 0; strip < Tile::strips; ++strip) {
      const Entries old = read_panel(stages, strip);
      TILEGEMM_UNROLL
      for (int i = 0; i < per_box; ++i) values[strip][i] += beta * convert<Scalar>(old[i]);
    }
  }

  static TILEGEMM_DEVICE void skip_panels(const Output& output, StageRing& stages, int cols) {
    const int count = ceil_div(max(cols, 0), box_cols) * ((output.sink.beta != 0 ? 1 : 0) + int{Output::has_addend});
    TILEGEMM_NO_UNROLL
    for (int i = 0; i < count; ++i, stages.advance()) {
      stages.wait_until_full();
      stages.release(stages.empty_barrier());
    }
  }

  // Where a lane's i-th pair of a box of floats lies.
  static TILEGEMM_DEVICE int pair_offset(int lane, int i) {
    return swizzled(lane / 4 + i % 2 * 8, i / 2 * 2 + lane % 4 / 2) + lane % 2 * 8;
  }

  // Reads a panel of C or of the addend from the stage that has arrived, and frees that after the warp's last strip.
  [[nodiscard]] TILEGEMM_DEVICE Entries read_panel(StageRing& stages, int strip) const {
    const int lane = Warp::member_afresh();
    const char* const from = stages.stage() + (own_row() + 64 * strip) * swizzle_bytes;
    Box box;
    if constexpr (sizeof(Out) == 2) {
      Array<Array<uint32_t, 4>, 4> words;
      TILEGEMM_UNROLL
      for (int i = 0; i < 4; ++i)
        words[i] = arch::load_matrices<4, false>(from + swizzled(lane % 16, 2 * i + lane / 16));
      box = arch::bit_cast<Box>(words);
    } else {
      TILEGEMM_UNROLL
      for (int i = 0; i < 8; ++i) box[i] = arch::load_word<sizeof(Pair)>(from + pair_offset(lane, i));
    }
    if (strip == Tile::strips - 1) {
      // The TMA must not overwrite what these loads have yet to read.
      publish();
      stages.release(stages.empty_barrier());
      stages.advance();
    }
    return arch::bit_cast<Entries>(box);
  }

  // `at` names a batch, and not yet a plane. The tile has `cols` columns from there on.
  static TILEGEMM_DEVICE void store_box(const Output& output, arch::BoxCorner at, const char* buffer,
                                        int cols = box_cols) {
    const arch::TensorMap& map = cols < box_cols && output.has_tail ? output.tail : output.c.of_batch(at.plane);
    if (arch::is_elected())
      arch::store_box(map, {at.col, at.row, output.c.plane_of(at.plane)}, arch::shared_address(buffer));
  }

  static TILEGEMM_DEVICE void write_box(char* buffer, const Box& box) {
    const int lane = Warp::member_afresh();
    if constexpr (sizeof(Out) == 2) {
      const auto words = arch::bit_cast<Array<Array<uint32_t, 4>, 4>>(box);
      TILEGEMM_UNROLL
      for (int i = 0; i < 4; ++i)
        arch::store_matrices<false>(arch::shared_address(buffer) + swizzled(lane % 16, 2 * i + lane / 16), words[i]);
    } else {
      TILEGEMM_UNROLL
      for (int i = 0; i < 8; ++i) arch::store_word<sizeof(Pair), false>(buffer + pair_offset(lane, i), box[i]);
    }
  }

  static TILEGEMM_DEVICE void publish() {
    arch::publish_shared_writes();
    Warp::sync();
  }

  // The warps of a group agree on this.
  static TILEGEMM_DEVICE bool is_in_c(const Output& output, arch::BoxCorner at) {
    return (at.row & ~63) < output.sink.c.rows && at.col < output.sink.c.cols;
  }

  TILEGEMM_DEVICE void send(const Output& output, const Box& box, arch::BoxCorner at, int cols) {
    if (!is_in_c(output, at)) return;
    char* const buffer = next_buffer();
    write_box(buffer, box);
    publish();
    store_box(output, at, buffer, cols);
    if (Sink::masked && output.sink.c.mask.option == MaskOption::mirror_rest) send_mirrored(output, box, at);
  }

  // The transpose of a warpgroup's four boxes is four boxes again. Each warp writes into all their buffers, because the
  // transpose of its own box has rows too short for the TMA to store quickly.
  TILEGEMM_DEVICE void send_mirrored(const Output& output, const Box& box, arch::BoxCorner at) {
    constexpr int across = 64 / box_cols;
    const int thread = arch::opaque(arch::thread_index());
    const int lane = thread % warp_size;
    const int warp = at.row / output_box_rows % 4;
    const auto sync_warpgroup = [&] {
      arch::sync_group<arch::warpgroup_size>(warpgroup_barriers + thread / arch::warpgroup_size);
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
    store_box(output, image, buffer);
  }

  TILEGEMM_DEVICE char* next_buffer() {
    wait_for_staging<buffers - 1>();
    if constexpr (buffers == 2) turn_ ^= output_box_bytes;
    return staging_ + turn_;
  }

  // Stores the warpgroup's columns from `first_col` on.
  TILEGEMM_DEVICE void store_through_staging(const Sink& sink, const Work& work, const auto& bounds, int first_col,
                                             int width, const Sums (&sums)[Tile::strips]) {
    constexpr int across = Tile::strip_cols / Staging::cols;
    const Staging staging{reinterpret_cast<Scalar*>(staging_)};
    wait_for_staging<0>();
    // Not unrolled, so that the code for storing exists once.
    TILEGEMM_NO_UNROLL
    for (int i = 0; i < Tile::strips * across; ++i) {
      const int row = own_row() + i / across * 64;
      const int col = Tile::col_of(warp_) + i % across * Staging::cols;
      if (work.row + row >= bounds.row || work.col + col >= bounds.col || col >= width ||
          i % across * Staging::cols < first_col)
        continue;
      const int lane = Warp::member_afresh();
      with_constant<Tile::strips * across>(i, [&](int constant) {
        TILEGEMM_UNROLL
        for (int pair = 0; pair < Staging::cols / 4; ++pair) {
          const Scalar* const two = &sums[constant / across][constant % across * Staging::cols / 2 + 2 * pair];
          arch::store_array(staging.at(lane / 4 + pair % 2 * 8, pair / 2 * 8 + lane % 4 * 2),
                            Array<Scalar, 2>{{two[0], two[1]}});
        }
      });
      Warp::sync();
      sink.template store<Warp>(work, staging, row, col, bounds.rows_from(work.row + row, Staging::rows),
                                bounds.cols_from(work.col + col, min(Staging::cols, width - col)));
      Warp::sync();
    }
  }

  char* staging_;
  int warp_;
  int turn_ = 0;
  int held_cols_ = 0;
  Box held_[max(held_boxes, 1)] = {};
  arch::BoxCorner held_at_ = {};
};

}  // namespace tilegemm::detail
