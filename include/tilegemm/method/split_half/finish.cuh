// The end of a tile of halves, on any engine: the guard's verdict, and undoing the lines' scales. A sum is first held
// against its two lines' bounds, and if it fails, against those of each span. The few that fail again are computed
// anew, and only a warp with more of them has its tile rejected.
#pragma once

#include "tilegemm/method/guarded/judge.cuh"
#include "tilegemm/method/split_half/params.hpp"
#include "tilegemm/tile/team.cuh"

namespace tilegemm::detail {

template <class Placed, class Params>
class HalvesFinisher {
  using Sums = Judge<Placed>;
  using Scales = typename Sums::template Scales<HalvesScale>;
  static constexpr int count = Sums::count;

  // The most sums that a warp looks at again, and that it repairs. So many of either take about as long as the native
  // kernel over half a tile.
  static constexpr int max_doubts = 64;
  static constexpr int max_repairs = 8;
  static constexpr int loads_in_flight = 32;

 public:
  // Only the sums that have a bit in `unproven` can be in doubt.
  TILEGEMM_DEVICE HalvesFinisher(const Params& params, Placed& sums, const Work& work, uint64_t unproven = UINT64_MAX)
      : params_(params), sums_(sums, work), unproven_(unproven), has_steps_(work.steps > 0) {}

  // The whole team calls this. False if its sums are not to be stored.
  TILEGEMM_DEVICE bool finish() const {
    return sums_.is_in_c(shape()) && judge_and_unscale([&] { return sums_.row_scales(params_.guard); });
  }

  // For rows whose scales only the kernel knows.
  TILEGEMM_DEVICE bool finish(const Array<HalvesScale, Sums::own.m>& rows) const {
    return sums_.is_in_c(shape()) && judge_and_unscale([&] { return rows; });
  }

 private:
  [[nodiscard]] TILEGEMM_DEVICE const Shape& shape() const { return params_.guard.shape; }

  TILEGEMM_DEVICE bool judge_and_unscale(const auto& row_scales) const {
    uint64_t doubts = 0;
    bool objects = false;
    if (has_steps_) {
      const Scales scales = sums_.scales_in(params_.guard, row_scales());
      uint32_t bounds = 0;
      TILEGEMM_UNROLL
      for (int i = 0; i < count; ++i) bounds |= scales.row_of(i).bounds | scales.col_of(i).bounds;
      if (!arch::any_in_warp(!HalvesScale::are_ordinary(bounds))) {
        TILEGEMM_UNROLL
        for (int i = 0; i < count; ++i)
          sums_.sum(i) *= power_of_two(scales.row_of(i).exponent) * power_of_two(scales.col_of(i).exponent);
      } else if (arch::any_in_warp(is_spoiled(scales))) {
        objects = true;
      } else {
        doubts = unproven_ & Sums::doubts([&](int i) {
                   return is_accurate(sums_.sum(i), scales.row_of(i).exposure_with(scales.col_of(i)));
                 });
        objects = !keep_doubts_by_spans(doubts);
        unscale(sums_.scales_in(params_.guard, scales.rows));
      }
    }
    if (!sums_.accepts(params_.guard.verdicts, shape(), objects)) return false;
    if (arch::any_in_warp(doubts != 0)) repair(doubts);
    return true;
  }

  // A line with Inf or NaN spoils all its sums, those with no terms too.
  static TILEGEMM_DEVICE bool is_spoiled(const Scales& scales) {
    int largest = 0;
    TILEGEMM_UNROLL
    for (int i = 0; i < count; ++i) largest = max(largest, max(scales.row_of(i).exponent, scales.col_of(i).exponent));
    return largest == HalvesScale::not_finite;
  }

  // No sum exceeds |A| * |B|.
  [[nodiscard]] TILEGEMM_DEVICE bool is_accurate(float sum, float exposure) const {
    return fabsf(sum) >= params_.threshold * exposure && fabsf(sum) < INFINITY;
  }

  // Lanes that work on one doubt: all 32, or four groups of 8. Doubts gather in a few rows and columns, so each group
  // has a lane of every row.
  template <int Size>
  struct Group {
    static TILEGEMM_DEVICE int member() { return Team<warp_size>::member_afresh() / (warp_size / Size); }

    template <class T>
    static TILEGEMM_DEVICE T combine(T x, const auto& both) {
      constexpr int distances[] = {5, 10, 16, 1, 2};
      TILEGEMM_UNROLL
      for (int i = 0; 1 << i < Size; ++i) x = both(x, arch::swap_lanes(x, distances[i]));
      return x;
    }

    template <class T>
    static TILEGEMM_DEVICE T sum(T x) {
      return combine(x, [](T y, T z) { return y + z; });
    }
  };

  // Each group calls visit(index, row, col) for its lanes' doubts, one after the other. In the lane that has the sum
  // the index is that sum's, and in the others it is `count`. A group that has run out repeats another's place.
  template <int Size>
  TILEGEMM_DEVICE void for_each_doubt(uint64_t doubts, const auto& visit) const {
    const int lane = Team<warp_size>::member_afresh();
    TILEGEMM_NO_UNROLL
    while (const uint32_t any = arch::warp_max(doubts != 0 ? lane + 1 : 0)) {
      const int own = Group<Size>::combine(doubts != 0 ? lane + 1 : 0, [](int x, int y) { return max(x, y); });
      const int owner = (own != 0 ? own : static_cast<int>(any)) - 1;
      const int index = lane == owner ? arch::lowest_set_bit(doubts) : count;
      visit(index, arch::from_lane(static_cast<uint32_t>(sums_.row(index)), owner),
            arch::from_lane(static_cast<uint32_t>(sums_.col(index)), owner));
      if (lane == owner) doubts &= doubts - 1;
    }
  }

  // False if the warp has too many to look at, or too many left to repair.
  TILEGEMM_DEVICE bool keep_doubts_by_spans(uint64_t& doubts) const {
    doubts = sums_.those_that_matter(shape(), doubts);
    if (Group<warp_size>::sum(arch::count_set_bits(doubts)) > max_doubts) return false;
    for_each_doubt<8>(doubts, [&](int index, int64_t row, int64_t col) {
      const float exposure = exposure_by_spans(row, col);
      float sum = 0;
      TILEGEMM_UNROLL
      for (int i = 0; i < count; ++i) sum = arch::select(i == index, sums_.sum(i), sum);
      if (index < count && is_accurate(sum, exposure)) doubts ^= uint64_t{1} << index;
    });
    return Group<warp_size>::sum(arch::count_set_bits(doubts)) <= max_repairs;
  }

  [[nodiscard]] TILEGEMM_DEVICE float exposure_by_spans(int64_t row, int64_t col) const {
    const Terms terms = shape().terms_of(row, col, 1, 1);
    const auto end = static_cast<int>(ceil_div<int64_t>(terms.end, span_depth));
    double exposure = 0;
    TILEGEMM_NO_UNROLL
    for (auto first = static_cast<int>(terms.begin / span_depth) + Group<8>::member(); first < end; first += 8 * 8) {
      const SpanScale* const a = params_.a_spans.at(sums_.batch(), row, first);
      const SpanScale* const b = params_.b_spans.at(sums_.batch(), col, first);
      SpanScale pairs[8][2] = {};
      TILEGEMM_UNROLL
      for (int i = 0; i < 8; ++i) {
        if (first + 8 * i < end) pairs[i][0] = a[8 * i * params_.a_spans.count];
        if (first + 8 * i < end) pairs[i][1] = b[8 * i * params_.b_spans.count];
      }
      float part = 0;
      TILEGEMM_UNROLL
      for (const auto& [of_a, of_b] : pairs) part += of_a.exposure_with(of_b);
      exposure += part;
    }
    // The result is made a little too large, whatever its own rounding.
    return 1.001F * Group<8>::sum(static_cast<float>(exposure));
  }

  TILEGEMM_DEVICE void unscale(const Scales& scales) const {
    TILEGEMM_UNROLL
    for (int i = 0; i < count; ++i) {
      sums_.sum(i) = (arch::PowerOfTwo::of(scales.row_of(i).exponent) * arch::PowerOfTwo::of(scales.col_of(i).exponent))
                         .scale(sums_.sum(i));
    }
  }

  TILEGEMM_DEVICE void repair(uint64_t doubts) const {
    for_each_doubt<warp_size>(doubts, [&](int index, int64_t row, int64_t col) {
      const auto sum = static_cast<float>(exact_sum(row, col));
      TILEGEMM_UNROLL
      for (int i = 0; i < count; ++i) sums_.sum(i) = arch::select(i == index, sum, sums_.sum(i));
    });
  }

  // The inputs are mostly in memory by now, so this takes as long as its few rounds of loads.
  [[nodiscard]] TILEGEMM_DEVICE double exact_sum(int64_t row, int64_t col) const {
    const Terms terms = shape().terms_of(row, col, 1, 1);
    const auto load = [&]<Major M>(const Entries<float, M>& input, int64_t line, int64_t first,
                                   float (&values)[loads_in_flight]) {
      const float* from = input.line(sums_.batch(), line) + input_offset<M>(0, first, input.ld);
      const auto left = static_cast<int>(terms.end - first);
      const auto to_one = static_cast<int>(input.mask.has_unit_diagonal() ? line - first : -1);
      TILEGEMM_UNROLL
      for (int i = 0; i < loads_in_flight; ++i, from += input_offset<M>(0, warp_size, input.ld)) {
        values[i] = i * warp_size < left && i * warp_size == to_one ? 1.0F : 0.0F;
        if (i * warp_size < left && i * warp_size != to_one) values[i] = *from;
      }
    };
    double sum = 0;
    TILEGEMM_NO_UNROLL
    for (int64_t k = terms.begin + Team<warp_size>::member_afresh(); k < terms.end; k += loads_in_flight * warp_size) {
      float a[loads_in_flight];
      float b[loads_in_flight];
      load(params_.a, row, k, a);
      load(params_.b, col, k, b);
      TILEGEMM_UNROLL
      for (int i = 0; i < loads_in_flight; ++i) sum = fma(double{a[i]}, double{b[i]}, sum);
    }
    return Group<warp_size>::sum(sum);
  }

  const Params& params_;
  Sums sums_;
  uint64_t unproven_;
  bool has_steps_;
};

// The OR of the bounds of a lane's share of so many lines.
template <int Lines>
TILEGEMM_DEVICE uint32_t some_bounds(const LineScales<const HalvesScale>& scales, int batch, int64_t first) {
  const HalvesScale* const own = scales.at(batch, first) + Team<warp_size>::member_afresh();
  uint32_t bounds = 0;
  TILEGEMM_UNROLL
  for (int i = 0; i < Lines; i += warp_size) bounds |= own[i].bounds;
  return bounds;
}

// Bounds that hold for each of so many lines. A whole warp calls this.
template <int Lines>
TILEGEMM_DEVICE HalvesScale worst_scale(const LineScales<const HalvesScale>& scales, int batch, int64_t first) {
  const HalvesScale* const own = scales.at(batch, first) + Team<min(Lines, warp_size)>::member_afresh();
  uint32_t lossy = 0;
  uint32_t norm = 0;
  TILEGEMM_UNROLL
  for (int i = 0; i < Lines; i += warp_size) {
    lossy = max(lossy, own[i].bounds & HalvesScale::lossy_bits);
    norm = max(norm, own[i].bounds & HalvesScale::norm_bits);
  }
  return {0, arch::warp_max(lossy) | arch::warp_max(norm)};
}

TILEGEMM_DEVICE bool any_has_span_factors(uint32_t bounds) {
  return arch::any_in_warp(HalvesScale::have_span_factors(bounds));
}

// The factors of two neighbouring lines' spans, for SpanScale::factor_in.
TILEGEMM_DEVICE uint32_t load_span_pair(const SpanScale* first) {
  return arch::bit_cast<uint32_t>(arch::load_array<2>(first));
}

}  // namespace tilegemm::detail
