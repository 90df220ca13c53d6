// The second form of the product on wgmma. The stages hold A's floats as they are, and each thread scales and splits
// its share of every span in its registers, so only B needs a pass of its own.
#pragma once

#include "tilegemm/method/split_half/staged_floats.cuh"
#include "tilegemm/method/split_half/wgmma_product.cuh"

namespace tilegemm::detail {

// A row keeps its scale from span to span for as long as that suits. Usually no scaled entry of a warp is small, and
// its step is `plain`: all three products have one scale. Otherwise the warp waits for the first two, and scales them.
template <class Tile, bool Masked>
class RegisterHalvesProduct : public WgmmaHalves<Tile> {
  using Base = WgmmaHalves<Tile>;
  using Base::count;
  using Base::has_factors_;
  using Base::span_;
  using Base::step_;
  using Floats = StagedFloats<Tile>;
  using Halves = Array<uint32_t, 4>[span_depth / 16];
  static constexpr int entries = Floats::entries;

  // Nothing is known of a line ahead, so all have this exponent, and their spans' factors do the rest.
  static constexpr int line_exponent = -36;
  static constexpr int least_peak = peak_exponent + line_exponent - max_span_gain;
  static constexpr int greatest_peak = peak_exponent + line_exponent + 127;
  // From this on, a scaled entry's low half needs no factor, and its high half can make up for that of B's.
  static constexpr float least_plain_entry = 0x1p-2F;
  static constexpr float entry_limit = 2 << peak_exponent;
  static constexpr uint32_t half_bits_of_least = 0x3400;
  static constexpr uint32_t half_bits_of_limit = 0x7800;

 public:
  using Base::sums;
  using typename Base::Params;

  static TILEGEMM_DEVICE void before_loading(const Params& params, bool of_a, const Work& work) {
    if (!of_a) Base::prefetch(params.guard.b, work.batch, work.col, Tile::cols);
  }

  TILEGEMM_DEVICE void start(const Params& params, const Work& work, int warp) {
    fence_accumulators();
    floats_.start(warp);
    span_ = arch::uniform(work.first_step);
    if (work.steps > 0 && work.col < params.guard.shape.n)
      this->bounds_ = some_bounds<guard_cols>(params.guard.b, work.batch, work.col);
    const int lane = Team<warp_size>::member_afresh();
    const int64_t row = work.row + 16 * warp + Floats::row_of_group(lane / 4) + lane % 2 * 8;
    if (lane % 4 < 2 && row < params.guard.shape.m) own_span_ = params.a_spans.at(work.batch, row, span_);
  }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): kernels take their products as templates
  TILEGEMM_DEVICE void look_at_stage(const Params& params, const Work& work, uint32_t a, int warp) {
    floats_.read(a);
    if constexpr (Masked) floats_.mask(params.guard.shape.a, work.row + 16 * warp - int64_t{span_} * span_depth);
  }

  // Every instruction here takes time from the tensor cores, so a plain step does as little as it can.
  template <int Width>
  TILEGEMM_DEVICE void begin_step(const Params& params, const Work& work, uint32_t /*a*/, uint32_t b, int plane_bytes,
                                  int warp) {
    add_step(params, work);
    Halves high;
    const auto make_high = [&] { split(high, [&](int r, int i) { return floats_.rows[r][i] * scales_[r]; }); };
    if (is_plain_) make_high();
    if (!is_plain_ || !suits_scales(high)) {
      choose_scales();
      make_high();
    }
    Halves lowered;
    TILEGEMM_UNROLL
    for (int i = 0; i < entries; ++i)
      lowered[i / 4][i % 4] = arch::scale_halves(high[i / 4][i % 4], is_plain_ ? 1 / low_factor : 1);
    multiply<true>(lowered, b + plane_bytes);
    // All four warps must wait alike.
    const bool waits = PlacedSums<Tile>{sums, warp, 0}.any_in_team(!is_plain_);

    const auto rest = [&](int r, int i) {
      const int word = i / 2 * 2 + r;
      const auto halves = arch::bit_cast<Array<__half, 2>>(high[word / 4][word % 4]);
      return fmaf(floats_.rows[r][i], scales_[r], -convert<float>(halves[i % 2]));
    };
    Halves low;
    if (is_plain_) {
      split(low, rest);
    } else {
      split(low, [&](int r, int i) { return rest(r, i) * low_factor; });
    }
    multiply(low, b);
    if (arch::any_in_warp(waits)) this->scale_small_terms(is_plain_ ? 1 : 1 / low_factor);
    multiply(high, b);

    // The guard reads the spans' scales where a pass would have left them. Tiles that share a row write the same.
    norm_ = arch::add_rounding_up(norm_, own_scale_.norm());
    if (own_span_ != nullptr) {
      *own_span_ = own_scale_;
      own_span_ += params.a_spans.count;
    }
    has_factors_ = any_has_span_factors(this->bounds_);
    if (has_factors_) Base::prefetch_col_factors(params, work, span_);
    ++span_;
  }

  TILEGEMM_DEVICE void fence_accumulators() { arch::pin(step_); }

  TILEGEMM_DEVICE bool finish(const Params& params, const Work& work, int warp) {
    add_step(params, work);
    // A sum is at most 2^15 times the norm. A line with a larger one may have overflowed, or has Inf or NaN.
    const HalvesScale line =
        HalvesScale::of(norm_ < 0x1p112F ? line_exponent : HalvesScale::not_finite, lossy_factor_, norm_, false);
    PlacedSums<Tile> placed{sums, warp};
    const int holder = 4 * Floats::group_of_row(placed.lane / 4);
    TILEGEMM_UNROLL
    for (int i = 0; Floats::reorders_rows && i < count; ++i)
      sums[0][i] = arch::from_neighbour<warp_size>(sums[0][i], holder + placed.lane % 4);
    Array<HalvesScale, 2> rows;
    TILEGEMM_UNROLL
    for (int r = 0; r < 2; ++r)
      rows[r] = {static_cast<int>(arch::from_lane(line.exponent, holder + r)),
                 arch::from_lane(line.bounds, holder + r)};
    arch::sync_warp();
    return HalvesFinisher(params, placed, work).finish(rows);
  }

 private:
  template <class T>
  static TILEGEMM_DEVICE T over_row(T value, const auto& combine) {
    value = combine(value, arch::swap_lanes(value, 1));
    return combine(value, arch::swap_lanes(value, 2));
  }

  [[nodiscard]] TILEGEMM_DEVICE Magnitudes magnitudes_of(int r) const {
    Magnitudes own;
    TILEGEMM_UNROLL
    for (int i = 0; i < entries; ++i) own.add(floats_.rows[r][i]);
    return own;
  }

  // Zeros do not count.
  static TILEGEMM_DEVICE bool is_any_below(Magnitudes all, float scale, float limit) {
    return all.negated_least != 0 && arch::bit_cast<float>(all.least()) * scale < limit;
  }

  // Whether the warp's step is plain with the scales that it has. The halves are quicker to look at than the floats,
  // but cannot tell a tiny entry from a zero.
  [[nodiscard]] TILEGEMM_DEVICE bool suits_scales(const Halves& high) const {
    uint32_t least = high[0][0];
    uint32_t greatest = high[0][0];
    TILEGEMM_UNROLL
    for (int i = 1; i < entries; ++i) {
      least = arch::least_halves(least, high[i / 4][i % 4]);
      greatest = arch::greatest_halves(greatest, high[i / 4][i % 4]);
    }
    // The bits of magnitudes are in their order, so these carry into the top bit of each half.
    const bool is_too_large =
        (((greatest & 0x7FFF7FFFU) + (0x8000U - half_bits_of_limit) * 0x10001U) & 0x80008000U) != 0;
    const bool may_be_small = (~((least & 0x7FFF7FFFU) + (0x7FFFU - half_bits_of_least) * 0x10001U) & 0x80008000U) != 0;
    if (!arch::any_in_warp(is_too_large || may_be_small)) return true;
    const bool upper = is_any_below(magnitudes_of(0), scales_[0], least_plain_entry);
    const bool lower = is_any_below(magnitudes_of(1), scales_[1], least_plain_entry);
    return !arch::any_in_warp(is_too_large || upper || lower);
  }

  // Gives a new scale to each row whose own no longer suits, with room to grow if its entries allow.
  TILEGEMM_DEVICE void choose_scales() {
    const auto larger = [](uint32_t x, uint32_t y) { return max(x, y); };
    bool has_small_entries = false;
    bool are_lossy[2];
    float norms[2] = {};
    TILEGEMM_UNROLL
    for (int r = 0; r < 2; ++r) {
      const Magnitudes own = magnitudes_of(r);
      const Magnitudes row{over_row(own.peak, larger), over_row(own.negated_least, larger)};
      const uint32_t top = clamp(row.peak & 0x7F800000U, bits_of_power(least_peak), bits_of_power(greatest_peak));
      const auto tight = arch::bit_cast<float>(bits_of_power(peak_exponent) + bits_of_power(0) - top);
      const bool has_room = top < bits_of_power(greatest_peak) && !is_any_below(row, tight / 2, least_plain_entry);
      if (!(arch::bit_cast<float>(row.peak) * scales_[r] < entry_limit) ||
          is_any_below(row, scales_[r], least_plain_entry))
        scales_[r] = has_room ? tight / 2 : tight;
      has_small_entries |= is_any_below(row, scales_[r], least_plain_entry);
      are_lossy[r] = is_any_below(row, scales_[r], power_of_two(lossy_exponent));
      TILEGEMM_UNROLL
      for (int i = 0; i < entries; ++i) norms[r] = fmaf(fabsf(floats_.rows[r][i]), scales_[r], norms[r]);
      norms[r] = over_row(norms[r], [](float x, float y) { return x + y; });
    }
    is_plain_ = !arch::any_in_warp(has_small_entries);

    // Odd lanes keep the books of the lower row. Those of a plain step must do for the next ones too.
    const auto own = [](const auto& pair) { return arch::select(arch::thread_index() % 2 == 1, pair[1], pair[0]); };
    const float factor = factor_of(own(scales_));
    own_scale_ = SpanScale::of(factor, is_plain_ ? SpanScale::max_norm : own(norms), own(are_lossy));
    if (own(are_lossy)) lossy_factor_ = fmaxf(lossy_factor_, factor);
  }

  // What brings a span to its line's scale.
  static TILEGEMM_DEVICE float factor_of(float scale) {
    return scale == 0 ? 0
                      : arch::bit_cast<float>(bits_of_power(-line_exponent) + bits_of_power(0) -
                                              arch::bit_cast<uint32_t>(scale));
  }

  // Word w has two neighbours of row w % 2.
  static TILEGEMM_DEVICE void split(Halves& halves, const auto& entry) {
    TILEGEMM_UNROLL
    for (int word = 0; word < entries; ++word) {
      const Array<float, 2> pair{{entry(word % 2, word / 2 * 2), entry(word % 2, word / 2 * 2 + 1)}};
      halves[word / 4][word % 4] = arch::bit_cast<uint32_t>(convert_array<__half>(pair));
    }
  }

  // Starts a group of instructions.
  template <bool Fresh = false>
  TILEGEMM_DEVICE void multiply(Halves& a, uint32_t b) {
    constexpr bool transposed = Tile::b_major == Major::mn;
    TILEGEMM_UNROLL
    for (Array<uint32_t, 4>& words : a) arch::pin(words);
    arch::begin_wgmma_group();
    arch::wgmma<transposed, !Fresh>(step_.values, a[0], arch::tile_descriptor(b, 0));
    TILEGEMM_UNROLL
    for (int i = 1; i < span_depth / 16; ++i)
      arch::wgmma<transposed, true>(step_.values, a[i],
                                    arch::tile_descriptor(b, i * instruction_offset(Tile::b_major)));
    arch::commit_wgmma_group();
  }

  // Adds the step before.
  TILEGEMM_DEVICE void add_step(const Params& params, const Work& work) {
    arch::pin(step_);
    if (has_factors_) Base::with_col_factors(params, work, span_ - 1, [&](int i, float col) { step_[i] *= col; });
    const float factors[] = {factor_of(scales_[0]), factor_of(scales_[1])};
    TILEGEMM_UNROLL
    for (int i = 0; i < count; ++i) sums[0][i] = fmaf(step_[i], factors[i / 2 % 2], sums[0][i]);
    arch::pin(sums[0]);
  }

  Floats floats_;
  float scales_[2] = {};  // 0 for as long as a row has had only zeros
  bool is_plain_ = false;
  // The scale of one of the thread's rows.
  SpanScale own_scale_ = {};
  SpanScale* own_span_ = nullptr;
  float norm_ = 0;
  float lossy_factor_ = 0;
};

}  // namespace tilegemm::detail
