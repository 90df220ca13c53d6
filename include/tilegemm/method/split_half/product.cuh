// Float products from three half-precision ones, and the guard that rejects a tile where they are not enough.
#pragma once

#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/core/options.hpp"
#include "tilegemm/method/split_half/guard.hpp"
#include "tilegemm/tile/team.cuh"
#include "tilegemm/tile/wgmma_product.cuh"

namespace tilegemm::detail {

// Stands in for WgmmaProduct. The planes of a stage are the high and the low halves.
template <class TileType>
class SplitHalfProduct {
  using Sums = typename TileType::Sums;
  static constexpr int count = TileType::cols / 2;
  static constexpr int guard_barriers = block_product_barriers;
  static constexpr int turn_barriers = block_product_barriers + 2;

 public:
  using Tile = TileType;
  using Params = Guard;

  static constexpr int steps_in_flight = 0;
  static constexpr bool is_additive = false;
  static constexpr bool reads_all_sums = true;

  Sums sums[1] = {};

  // Two warpgroups take turns, so that one multiplies while the other adds.
  static constexpr bool takes_turns = Tile::consumer_warps == 8;

  static TILEGEMM_DEVICE void open(int warp) {
    if (takes_turns && warp >= 4) arch::pass_group<256>(turn_barriers);
  }

  static TILEGEMM_DEVICE void close(int warp) {
    if (takes_turns && warp < 4) arch::sync_group<256>(turn_barriers);
  }

  // Brings a tile's scales to L2 long before finish() needs them.
  static TILEGEMM_DEVICE void prefetch(const Guard& guard, bool of_a, const Work& work) {
    const DeviceMatrix<const LineScale>& scales = of_a ? guard.a : guard.b;
    const int64_t line =
        of_a ? work.row - guard.verdicts.window.rows.first : work.col - guard.verdicts.window.cols.first;
    const int mine = Team<warp_size>::member() * (arch::line_bytes / bytes_of<LineScale>);
    if (line < scales.ld && mine < (of_a ? Tile::rows : Tile::cols))
      arch::prefetch_line(scales.data + work.batch * scales.stride + line + mine);
  }

  // The tensor cores truncate, so they sum only one step, and its small terms first.
  template <int Width>
  TILEGEMM_DEVICE void begin_step(uint32_t a, uint32_t b, int low, int warp) {
    if constexpr (takes_turns) arch::sync_group<256>(turn_barriers + warp / 4);
    arch::begin_wgmma_group();
    multiply_tiles<Tile, true>(step_, a + low, b);
    multiply_tiles<Tile>(step_, a, b + low);
    multiply_tiles<Tile>(step_, a, b);
    arch::commit_wgmma_group();
    if constexpr (takes_turns) arch::pass_group<256>(turn_barriers + 1 - warp / 4);
  }

  TILEGEMM_DEVICE void end_step() {
    arch::pin(step_);
    TILEGEMM_UNROLL
    for (int i = 0; i < count; i += 2) {
      sums[0][i] += step_[i];
      sums[0][i + 1] += step_[i + 1];
      arch::add_magnitudes(magnitudes_[i / 2], step_[i], step_[i + 1]);
    }
  }

  TILEGEMM_DEVICE void settle() {}

  // Undoes the scaling. False if the warpgroup's tile is left to the native kernel.
  TILEGEMM_DEVICE bool finish(const Guard& guard, const Work& work, int warp) {
    const Shape& shape = guard.shape;
    const int64_t first_row = work.row + warp / 4 * 64;
    if (arch::uniform(first_row >= shape.m || work.col >= shape.n) != 0) return false;

    const int lane = Team<warp_size>::member_afresh();
    const Coord first{work.row + warp * 16 + lane / 4, work.col + lane % 4 * 2, work.batch};
    const uint64_t untrusted = work.steps == 0 ? 0 : unscale(guard, first);
    const bool rejected =
        arch::any_in_group<arch::warpgroup_size>(guard_barriers + warp / 4, any_matters(shape, first, untrusted));
    if (warp % 4 == 0 && lane == 0) {
      guard.verdicts.rejected_at(work.batch, first_row, work.col) = rejected;
      if (rejected) guard.verdicts.tally->any_rejected = true;
    }
    return arch::uniform(rejected) == 0;
  }

 private:
  // Returns a bit for each sum that may be inaccurate or has overflowed. The scales are padded to whole tiles.
  TILEGEMM_DEVICE uint64_t unscale(const Guard& guard, Coord first) {
    const auto batch = static_cast<int>(first.batch);
    const LineScale* const a = guard.a.data + batch * guard.a.stride + (first.row - guard.verdicts.window.rows.first);
    const LineScale* const b = guard.b.data + batch * guard.b.stride + (first.col - guard.verdicts.window.cols.first);
    const LineScale rows[2] = {arch::load_array<1>(a)[0], arch::load_array<1>(a + 8)[0]};
    uint64_t untrusted = 0;
    TILEGEMM_UNROLL
    for (int group = 0; group < count / 4; ++group) {
      const Array<LineScale, 2> cols = arch::load_array<2>(b + 8 * group);
      TILEGEMM_UNROLL
      for (int j = 0; j < 4; ++j) {
        const int i = 4 * group + j;
        sums[0][i] =
            (arch::PowerOfTwo::of(rows[j / 2].exponent) * arch::PowerOfTwo::of(cols[j % 2].exponent)).scale(sums[0][i]);
        const auto magnitude =
            arch::bit_cast<float>(j % 2 == 0 ? magnitudes_[i / 2] << 16U : magnitudes_[i / 2] & 0xFFFF0000U);
        const bool trusted = magnitude >= rows[j / 2].threshold + cols[j % 2].threshold && fabsf(sums[0][i]) < INFINITY;
        if (!trusted) untrusted |= uint64_t{1} << i;
      }
    }
    return untrusted;
  }

  // Whether an untrusted sum is stored and has any terms.
  static TILEGEMM_DEVICE bool any_matters(const Shape& shape, Coord first, uint64_t untrusted) {
    TILEGEMM_NO_UNROLL
    for (; untrusted != 0; untrusted &= untrusted - 1) {
      const int i = arch::lowest_set_bit(untrusted);
      const int64_t row = first.row + i / 2 % 2 * 8;
      const int64_t col = first.col + i / 4 * 8 + i % 2;
      if (row < shape.m && col < shape.n && !shape.terms_of(row, col, 1, 1).empty()) return true;
    }
    return false;
  }

  Sums step_;
  // At most twice |A| * |B|. In pairs of bfloat16, so that the loop fits the registers of a build that cannot trade
  // them, as with -rdc=true.
  Array<uint32_t, count / 2> magnitudes_ = {};
};

}  // namespace tilegemm::detail
