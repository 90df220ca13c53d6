// Float products from three half-precision ones on wgmma, where both inputs have been split ahead.
#pragma once

#include "tilegemm/method/split_half/finish.cuh"
#include "tilegemm/tile/wgmma_product.cuh"

namespace tilegemm::detail {

// What both forms of the product share. A step is a span. The tensor cores truncate, so they sum the large terms of
// only one step, and that sum is added to a float one while the other warpgroup multiplies.
template <class TileType>
class WgmmaHalves : public WgmmaProductDefaults {
 public:
  using Tile = TileType;
  using Params = HalvesParams<Tile::a_major, Tile::b_major>;
  static constexpr bool overlaps_steps = false;
  static constexpr bool is_additive = false;
  static constexpr bool has_busy_steps = true;

  typename Tile::Sums sums[1] = {};

 protected:
  static constexpr int count = Tile::cols / 2;
  static_assert(Tile::depth == span_depth);

  // Brings a tile's scales to L2 long before they are needed.
  static TILEGEMM_DEVICE void prefetch(const LineScales<const HalvesScale>& scales, int batch, int64_t line,
                                       int lines) {
    const int mine = Team<warp_size>::member() * (arch::line_bytes / bytes_of<HalvesScale>);
    if (line - scales.first_line < scales.count && mine < lines) arch::prefetch_line(scales.at(batch, line) + mine);
  }

  // Calls add(i, the factor of its column) for each sum i.
  static TILEGEMM_DEVICE void with_col_factors(const Params& params, const Work& work, int span, const auto& add) {
    const SpanScale* const first = params.b_spans.at(work.batch, work.col + Team<4>::member_afresh() * 2, span);
    TILEGEMM_UNROLL
    for (int group = 0; group < Tile::cols / 8; ++group) {
      const uint32_t pair = load_span_pair(first + 8 * group);
      TILEGEMM_UNROLL
      for (int i = 0; i < 4; ++i) add(4 * group + i, SpanScale::factor_in(pair, i % 2));
    }
  }

  // The next step would otherwise wait for L2.
  static TILEGEMM_DEVICE void prefetch_col_factors(const Params& params, const Work& work, int span) {
    arch::prefetch_to_l1(params.b_spans.at(work.batch, work.col + Team<warp_size>::member_afresh() * 4, span));
  }

  // Waits for the small terms, which have another scale, so that the large ones can be added to them.
  TILEGEMM_DEVICE void scale_small_terms(float factor) {
    arch::wait_for_wgmma_groups<0>();
    arch::pin(step_);
    TILEGEMM_UNROLL
    for (int i = 0; i < count; ++i) step_[i] *= factor;
    arch::pin(step_);
  }

  typename Tile::Sums step_ = {};
  int span_ = 0;              // the next span
  uint32_t bounds_ = 0;       // a lane's share of them. Their loads are first waited for once a step is running
  bool has_factors_ = false;  // in any of the warp's lines that were split ahead
};

template <class Tile>
class PlanesHalvesProduct : public WgmmaHalves<Tile> {
  using Base = WgmmaHalves<Tile>;
  using Base::bounds_;
  using Base::count;
  using Base::has_factors_;
  using Base::span_;
  using Base::step_;

  // Two warpgroups take turns, so that one multiplies while the other adds.
  static constexpr bool takes_turns = Tile::consumer_warps == 8;
  static constexpr int turn_barriers = block_product_barriers + 2;
  // The small terms get sums of their own if the consumers can have nearly all the registers.
  static constexpr bool keeps_small_terms = arch::can_trade_registers;

 public:
  using Base::sums;
  using typename Base::Params;

  static TILEGEMM_DEVICE void open(int warp) {
    if (takes_turns && warp >= 4) arch::pass_group<256>(turn_barriers);
  }

  static TILEGEMM_DEVICE void close(int warp) {
    if (takes_turns && warp < 4) arch::sync_group<256>(turn_barriers);
  }

  static TILEGEMM_DEVICE void before_loading(const Params& params, bool of_a, const Work& work) {
    Base::prefetch(of_a ? params.guard.a : params.guard.b, work.batch, of_a ? work.row : work.col,
                   of_a ? Tile::rows : Tile::cols);
  }

  TILEGEMM_DEVICE void start(const Params& params, const Work& work, int warp) {
    fence_accumulators();
    span_ = arch::uniform(work.first_step);
    const Guard<HalvesScale>& guard = params.guard;
    const int64_t row = work.row + Tile::row_of(warp);
    if (work.steps > 0 && row < guard.shape.m && work.col < guard.shape.n)
      bounds_ =
          some_bounds<guard_rows>(guard.a, work.batch, row) | some_bounds<guard_cols>(guard.b, work.batch, work.col);
  }

  template <int Width>
  TILEGEMM_DEVICE void begin_step(const Params& params, const Work& work, uint32_t a, uint32_t b, int low, int warp) {
    add_step(params, work, warp);
    auto& small = keeps_small_terms ? small_terms_ : step_;
    in_turn(warp, [&] {
      if constexpr (keeps_small_terms) multiply_tiles<Tile, true>(step_, a, b);
      multiply_tiles<Tile, !keeps_small_terms>(small, a + low, b);
      multiply_tiles<Tile>(small, a, b + low);
    });
    if (arch::any_in_warp(!HalvesScale::are_ordinary(bounds_))) {
      has_factors_ = any_has_span_factors(bounds_);
      if (has_factors_) {
        Base::prefetch_col_factors(params, work, span_);
        arch::prefetch_to_l1(row_spans(params, work, warp, span_));
      }
      watch_sums(params, work, warp);
    }
    ++span_;
    if constexpr (!keeps_small_terms) {
      this->scale_small_terms(1 / low_factor);
      in_turn(warp, [&] { multiply_tiles<Tile>(step_, a, b); });
    }
  }

  TILEGEMM_DEVICE void fence_accumulators() {
    arch::pin(step_);
    if constexpr (keeps_small_terms) arch::pin(small_terms_);
  }

  TILEGEMM_DEVICE bool finish(const Params& params, const Work& work, int warp) {
    add_step(params, work, warp);
    TILEGEMM_UNROLL
    for (int i = 0; keeps_small_terms && i < count; ++i) sums[0][i] = fmaf(small_terms_[i], 1 / low_factor, sums[0][i]);
    PlacedSums<Tile> placed{sums, warp};
    return HalvesFinisher(params, placed, work, unproven_).finish();
  }

 private:
  // The spans' scales of the thread's upper row.
  static TILEGEMM_DEVICE const SpanScale* row_spans(const Params& params, const Work& work, int warp, int span) {
    return params.a_spans.at(work.batch, work.row + 16 * warp + Team<warp_size>::member_afresh() / 4, span);
  }

  // No partial sum exceeds |A| * |B| either, so a sum that is large enough now is accurate even if it cancels later, as
  // the sums of a factorisation do. A look costs half a step, so it comes after 1, 2, 4 and so on.
  TILEGEMM_DEVICE void watch_sums(const Params& params, const Work& work, int warp) {
    const int steps = span_ - arch::uniform(work.first_step);
    if (steps == 0 || (steps & (steps - 1)) != 0) return;
    if (!arch::any_in_warp(HalvesScale::may_be_lossy(bounds_)) || !arch::any_in_warp(unproven_ != 0)) return;
    const HalvesScale rows = worst_scale<16>(params.guard.a, work.batch, work.row + 16 * warp);
    const HalvesScale cols = worst_scale<guard_cols>(params.guard.b, work.batch, work.col);
    const float enough = params.threshold * rows.exposure_with(cols);
    PlacedSums<Tile> placed{sums, warp, 0};
    const Judge judge(placed, work);
    unproven_ &= judge.doubts([&](int i) { return fabsf(judge.sum(i)) >= enough; });
  }

  // Adds the step before. With factors its small terms cannot wait for the end.
  TILEGEMM_DEVICE void add_step(const Params& params, const Work& work, int warp) {
    fence_accumulators();
    if (has_factors_) {
      const SpanScale* const upper = row_spans(params, work, warp, span_ - 1);
      const float rows[] = {upper[0].factor(), upper[8].factor()};
      Base::with_col_factors(params, work, span_ - 1, [&](int i, float col) {
        const float step = keeps_small_terms ? fmaf(small_terms_[i], 1 / low_factor, step_[i]) : step_[i];
        sums[0][i] = fmaf(step * col, rows[i / 2 % 2], sums[0][i]);
        small_terms_[i] = 0;
      });
    } else {
      TILEGEMM_UNROLL
      for (int i = 0; i < count; ++i) sums[0][i] += step_[i];
    }
    arch::pin(sums[0]);
    fence_accumulators();
  }

  template <class Multiply>
  static TILEGEMM_DEVICE void in_turn(int warp, const Multiply& multiply) {
    if constexpr (takes_turns) arch::sync_group<256>(turn_barriers + warp / 4);
    arch::begin_wgmma_group();
    multiply();
    arch::commit_wgmma_group();
    if constexpr (takes_turns) arch::pass_group<256>(turn_barriers + 1 - warp / 4);
  }

  typename Tile::Sums small_terms_ = {};
  uint64_t unproven_ = UINT64_MAX;  // a bit for each sum that has never been seen to be large enough
};

}  // namespace tilegemm::detail
