// Float products from three half-precision ones, and the guard that rejects a tile where they are not enough.
#pragma once

#include "tilegemm/arch/mma.cuh"
#include "tilegemm/engine/wgmma/kernel.cuh"
#include "tilegemm/method/split_half/splitter.cuh"
#include "tilegemm/method/split_half/watch.cuh"

namespace tilegemm::detail {

// The planes of a stage are the high and the low halves. If Splits, spare warps split the lines that were deferred.
template <class TileType, bool Splits>
class SplitHalfProduct : public WgmmaProductDefaults {
  using Sums = typename TileType::Sums;
  static constexpr int count = TileType::cols / 2;
  static constexpr int turn_barriers = judge_barriers + 2;
  // The small terms get sums of their own if the consumers can have nearly all the registers. Otherwise each step waits
  // for them, and scales them to start the large ones' sums.
  static constexpr bool keeps_small_terms = !Splits && arch::can_trade_registers;

 public:
  using Tile = TileType;

  using Params = SplitHalfParams;
  static constexpr bool overlaps_steps = false;
  static constexpr bool is_additive = false;
  static constexpr int spare_warp_registers = Splits ? 96 : 0;

  Sums sums[1] = {};

  // Two warpgroups take turns, so that one multiplies while the other adds.
  static constexpr bool takes_turns = Tile::consumer_warps == 8;

  static TILEGEMM_DEVICE void open(int warp) {
    if (takes_turns && warp >= 4) arch::pass_group<256>(turn_barriers);
  }

  static TILEGEMM_DEVICE void close(int warp) {
    if (takes_turns && warp < 4) arch::sync_group<256>(turn_barriers);
  }

  // Each warp starts on an input of its own. Bundles are claimed in order by warps that are running, so a producer
  // never waits for a block that may not be resident.
  static TILEGEMM_DEVICE void run_spare_warp(const Params& params, int warp) {
    if constexpr (Splits) {
      arch::wait_for_previous_kernel();
      TILEGEMM_NO_UNROLL
      for (int turn = 0; turn < 2; ++turn) split_deferred(params, turn ^ warp);
    }
  }

  // Brings a tile's scales to L2 long before finish() needs them, or else waits until its lines are split.
  static TILEGEMM_DEVICE void before_loading(const Params& params, bool of_a, const Work& work) {
    const LineScales<const HalvesScale>& scales = of_a ? params.guard.a : params.guard.b;
    const int64_t line = of_a ? work.row : work.col;
    if (line - scales.first_line >= scales.count) return;
    const int64_t first = scales.index_of(work.batch, line);
    const int lines = of_a ? Tile::rows : Tile::cols;
    const int lane = Team<warp_size>::member();
    const SplitJob& job = params.jobs[of_a ? 0 : 1];
    if (Splits && first >= job.first_deferred && job.batches > 0) {
      const auto is_pending = [&] {
        bool pending = false;
        TILEGEMM_UNROLL
        for (int i = 0; i < lines; i += warp_size)
          pending |= arch::load_relaxed(scales.data + first + i + lane).exponent == HalvesScale::pending;
        return pending;
      };
      while (is_pending()) {
      }
      arch::fence_device();
      arch::order_global_memory_with_tma();
      arch::sync_warp();
    } else if (const int mine = lane * (arch::line_bytes / bytes_of<HalvesScale>); mine < lines) {
      arch::prefetch_line(scales.data + first + mine);
    }
  }

  // The tensor cores truncate, so they sum the large terms of only one step. The small ones have another scale.
  template <int Width>
  TILEGEMM_DEVICE void begin_step(const Params& params, const Work& work, uint32_t a, uint32_t b, int low, int warp) {
    if constexpr (!keeps_small_terms) load_high_a(a, warp);
    add_to_sums(step_, 1);
    in_turn(warp, [&] {
      if constexpr (keeps_small_terms) {
        multiply_tiles<Tile, true>(step_, a, b);
        multiply_tiles<Tile>(small_terms_, a + low, b);
        multiply_tiles<Tile>(small_terms_, a, b + low);
      } else {
        multiply_tiles<Tile, true>(step_, a + low, b);
        multiply_high_a(b + low);
      }
    });
    if (steps_ == 0) {
      watch_.start(params.guard, Judge(work, warp));
    } else if (steps_ < 4 || steps_ % 4 == 0) {
      watch_.look_at(sums[0], params.threshold);
    }
    ++steps_;
    if constexpr (!keeps_small_terms) {
      arch::wait_for_wgmma_groups<0>();
      arch::pin(step_);
      TILEGEMM_UNROLL
      for (int i = 0; i < count; ++i) step_[i] *= 1 / HalvesScale::low_factor;
      arch::pin(step_);
      in_turn(warp, [&] { multiply_high_a(b); });
    }
  }

  TILEGEMM_DEVICE void fence_accumulators() {
    add_to_sums(step_, 1);
    if constexpr (keeps_small_terms) add_to_sums(small_terms_, 1 / HalvesScale::low_factor);
  }

  // Undoes the scaling. False if the warpgroup's tile is left to the native kernel.
  TILEGEMM_DEVICE bool finish(const Params& params, const Work& work, int warp) {
    const Guard<HalvesScale>& guard = params.guard;
    const Judge judge(work, warp);
    if (!judge.is_in_c(guard.shape)) return false;
    bool is_spoiled = false;
    const uint64_t doubts = work.steps == 0 ? 0 : unscale(judge.scales_in(guard), params.threshold, is_spoiled);
    // Only masks leave sums with no terms, and a kernel that splits has neither masks nor a register to spare.
    return judge.accepts(guard.verdicts, guard.shape, doubts, !Splits && is_spoiled);
  }

 private:
  TILEGEMM_DEVICE void add_to_sums(Sums& finished, float factor) {
    arch::pin(finished);
    TILEGEMM_UNROLL
    for (int i = 0; i < count; ++i) sums[0][i] = fmaf(finished[i], factor, sums[0][i]);
    arch::pin(sums[0]);
  }

  // Returns a bit for each sum that may be inaccurate or has overflowed. A line with Inf or NaN spoils all its sums.
  TILEGEMM_DEVICE uint64_t unscale(const Judge::Scales<HalvesScale>& scales, float threshold, bool& is_spoiled) {
    uint32_t bounds = scales.rows[0].bounds | scales.rows[1].bounds;
    TILEGEMM_UNROLL
    for (int i = 0; i < count; i += 4) bounds |= scales.col_of(i).bounds | scales.col_of(i + 1).bounds;
    if (HalvesScale::are_ordinary(bounds)) {
      TILEGEMM_UNROLL
      for (int i = 0; i < count; ++i) sums[0][i] = sums[0][i] * scales.row_of(i).factor() * scales.col_of(i).factor();
      return 0;
    }
    return Judge::doubts([&](int i) {
      const HalvesScale row = scales.row_of(i);
      const HalvesScale col = scales.col_of(i);
      is_spoiled |= row.exponent == HalvesScale::not_finite || col.exponent == HalvesScale::not_finite;
      const bool large = fabsf(sums[0][i]) >= threshold * (row.exposure_to(col) + col.exposure_to(row));
      sums[0][i] = (arch::PowerOfTwo::of(row.exponent) * arch::PowerOfTwo::of(col.exponent)).scale(sums[0][i]);
      return (large || watch_.trusts(i)) && fabsf(sums[0][i]) < INFINITY;
    });
  }

  // A's high halves are used twice, and from registers the tensor cores start on them sooner.
  TILEGEMM_DEVICE void load_high_a(uint32_t a, int warp) {
    constexpr bool transposed = Tile::a_major == Major::mn;
    const int lane = Team<warp_size>::member();
    TILEGEMM_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int offset = transposed ? swizzled(16 * i + lane / 16 * 8 + lane % 8, warp % 4 * 2 + lane / 8 % 2)
                                    : swizzled(warp % 4 * 16 + lane % 16, 2 * i + lane / 16);
      high_a_[i] = arch::load_matrices<4, transposed>(arch::shared_pointer(a + offset));
    }
  }

  TILEGEMM_DEVICE void multiply_high_a(uint32_t b) {
    constexpr bool transposed = Tile::b_major == Major::mn;
    TILEGEMM_UNROLL
    for (int i = 0; i < 4; ++i)
      arch::wgmma<transposed>(step_.values, high_a_[i],
                              arch::tile_descriptor(b, i * instruction_offset(Tile::b_major)));
  }

  template <class Multiply>
  static TILEGEMM_DEVICE void in_turn(int warp, const Multiply& multiply) {
    if constexpr (takes_turns) arch::sync_group<256>(turn_barriers + warp / 4);
    arch::begin_wgmma_group();
    multiply();
    arch::commit_wgmma_group();
    if constexpr (takes_turns) arch::pass_group<256>(turn_barriers + 1 - warp / 4);
  }

  static TILEGEMM_DEVICE void split_deferred(const Params& params, int input) {
    const SplitJob& job = params.jobs[input];
    if (job.first_deferred == job.lines()) return;
    while (true) {
      uint32_t claim = 0;
      if (Team<warp_size>::member() == 0)
        claim = arch::atomic_add(&params.guard.verdicts.tally->bundles_claimed[input], 1U);
      claim = static_cast<uint32_t>(arch::uniform(static_cast<int>(claim)));
      const int64_t first = job.first_deferred + int64_t{claim} * warp_bundle_lines;
      if (first >= job.lines()) return;
      Splitter<Major::k, false, warp_size>(job, first).split(nullptr);
    }
  }

  Sums step_ = {};
  Sums small_terms_ = {};
  Array<uint32_t, 4> high_a_[4] = {};
  SumWatch watch_;
  unsigned steps_ = 0;
};

// Variant 1 splits. The halves are masked already.
template <>
struct KernelFamily<Family::split_half> {
  template <KernelSpec S, class Links>
  using Kernel =
      WgmmaOf<SplitHalfProduct<WgmmaTile<arch::WgmmaF16, halves_tile(S)>, S.variant == 1>, S.signature, Links, false>;
};

}  // namespace tilegemm::detail
