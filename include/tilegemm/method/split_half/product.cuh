// Float products from three half-precision ones, and the guard that rejects a tile where they are not enough.
#pragma once

#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/tile/wgmma_product.cuh"

namespace tilegemm::detail {

template <class Layout>
class EmulatedCore {
  using Sums = typename Layout::Sums;
  static constexpr int count = Layout::cols / 2;

 public:
  static constexpr int steps_in_flight = 0;

  Sums sums[1] = {};

  // Two warpgroups take turns, so that one multiplies while the other adds.
  static constexpr bool takes_turns = Layout::consumer_warps == 8;

  static TILEGEMM_DEVICE void open(int warp) {
    if (takes_turns && warp >= 4) arch::pass_group<256>(turn_barriers);
  }

  static TILEGEMM_DEVICE void close(int warp) {
    if (takes_turns && warp < 4) arch::sync_group<256>(turn_barriers);
  }

  // Brings a tile's scales to L2 long before finish() needs them.
  static TILEGEMM_DEVICE void prefetch_scales(const Matrices<const LineScale>& scales, const Work& work, int64_t line,
                                              int lines) {
    if (line >= scales.ld) return;
    TILEGEMM_NO_UNROLL
    for (int i = 0; i < lines; i += 128 / bytes_of<LineScale>)
      arch::prefetch_line(scales.data + work.batch * scales.stride + line + i);
  }

  // The tensor cores truncate, so they sum only one step, and its small terms first.
  TILEGEMM_DEVICE void begin_step(uint32_t a, uint32_t b, int warp) {
    constexpr int low = Layout::a_bytes + Layout::b_bytes;
    if constexpr (takes_turns) arch::sync_group<256>(turn_barriers + warp / 4);
    arch::begin_wgmma_group();
    multiply_tiles<Layout, true>(step_, a + low, b);
    multiply_tiles<Layout>(step_, a, b + low);
    multiply_tiles<Layout>(step_, a, b);
    arch::commit_wgmma_group();
    if constexpr (takes_turns) arch::pass_group<256>(turn_barriers + 1 - warp / 4);
  }

  TILEGEMM_DEVICE void end_step() {
    arch::pin(step_);
    TILEGEMM_UNROLL
    for (int i = 0; i < count; ++i) {
      sums[0][i] += step_[i];
      magnitudes_[i] += fabsf(step_[i]);
    }
  }

  // Undoes the scaling. False if the warpgroup's tile is left to the native kernel.
  TILEGEMM_DEVICE bool finish(const typename Layout::Params& params, const Work& work, int warp) {
    const Shape& shape = params.product.problem.shape;
    const int64_t first_row = work.row + warp / 4 * 64;
    if (first_row >= shape.m || work.col >= shape.n) return false;

    const int lane = Team<warp_size>::member_afresh();
    const Coord first{work.row + warp * 16 + lane / 4, work.col + lane % 4 * 2, work.batch};
    const uint64_t doubtful = work.steps == 0 ? 0 : unscale(params.guard, first);
    const bool rejected =
        arch::any_in_group<arch::warpgroup_size>(guard_barriers + warp / 4, any_matters(shape, first, doubtful));
    if (warp % 4 == 0 && lane == 0) {
      const Verdicts& verdicts = params.product.verdicts;
      verdicts.rejected[verdict_index(shape, work.batch, first_row, work.col)] = rejected;
      if (rejected) verdicts.tally->any_rejected = true;
      if (params.guard.phase.is_probe()) arch::atomic_add(&verdicts.tally->probe_score, probe_score_of(rejected));
    }
    return !rejected;
  }

 private:
  // Returns a bit for each sum that may be inaccurate or has overflowed. The scales are padded to whole tiles.
  TILEGEMM_DEVICE uint64_t unscale(const Guard& guard, Coord first) {
    const auto batch = static_cast<int>(first.batch);
    const LineScale* const a = guard.a.of_batch(batch) + first.row;
    const LineScale* const b = guard.b.of_batch(batch) + first.col;
    const LineScale rows[2] = {arch::load_array<1>(a)[0], arch::load_array<1>(a + 8)[0]};
    uint64_t doubtful = 0;
    TILEGEMM_UNROLL
    for (int group = 0; group < count / 4; ++group) {
      const Array<LineScale, 2> cols = arch::load_array<2>(b + 8 * group);
      TILEGEMM_UNROLL
      for (int j = 0; j < 4; ++j) {
        const int i = 4 * group + j;
        sums[0][i] =
            (arch::PowerOfTwo::of(rows[j / 2].exponent) * arch::PowerOfTwo::of(cols[j % 2].exponent)).scale(sums[0][i]);
        const bool trusted = magnitudes_[i] >= rows[j / 2].doubt + cols[j % 2].doubt && fabsf(sums[0][i]) < INFINITY;
        if (!trusted) doubtful |= uint64_t{1} << i;
      }
    }
    return doubtful;
  }

  // Whether a doubtful sum is stored and has any terms.
  static TILEGEMM_DEVICE bool any_matters(const Shape& shape, Coord first, uint64_t doubtful) {
    TILEGEMM_NO_UNROLL
    for (; doubtful != 0; doubtful &= doubtful - 1) {
      const int i = arch::lowest_set_bit(doubtful);
      const int64_t row = first.row + i / 2 % 2 * 8;
      const int64_t col = first.col + i / 4 * 8 + i % 2;
      if (row < shape.m && col < shape.n && !shape.terms_of(row, col, 1, 1).empty()) return true;
    }
    return false;
  }

  Sums step_;
  Sums magnitudes_ = {};  // lower bounds of |A| * |B|
};

}  // namespace tilegemm::detail
