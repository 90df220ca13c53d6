// Scales lines of float entries, and splits each entry into a high and a low half. A block owns a bundle of whole
// lines: it reads them once for their magnitudes, and again, from cache where it can, to split them.
#pragma once

#include "tilegemm/method/split_half/lines.cuh"
#include "tilegemm/tile/team.cuh"

namespace tilegemm::detail {

template <Major M, bool Masked, int Threads>
class Splitter {
  using Workers = Team<Threads>;
  using Lines = SplitLines<M, Masked>;
  using Values = typename Lines::Values;
  static constexpr bool k_major = Lines::k_major;
  static constexpr int width = Lines::width;
  static constexpr int own_lines = Lines::count;

  // Norms are added as integers, so that their order makes no difference. Up to this k they cannot overflow.
  static constexpr float norm_unit = 16;
  static constexpr int max_norm_k = 1 << 20;

 public:
  // `first` is an index into the job's lines.
  TILEGEMM_DEVICE Splitter(const SplitJob& job, int64_t first, BundleTotals& totals)
      : job_(job), totals_(totals), place_(job.batch_and_line(first)) {}

  TILEGEMM_DEVICE void split() const {
    const int member = Workers::member();
    if (member < bytes_of<BundleTotals> / 4) reinterpret_cast<uint32_t*>(&totals_)[member] = 0;
    Workers::sync();
    const Walker walker(*this);
    walker.measure();
    Workers::sync();
    const bool by_spans = arch::any_in_warp(is_wide(member % warp_size));
    by_spans ? split_by_spans() : walker.split();
    Workers::sync();
    write_scales(by_spans);
    Workers::sync();
  }

 private:
  // One thread's walk along k, a vector of four neighbours at a time.
  class Walker {
   public:
    TILEGEMM_DEVICE explicit Walker(const Splitter& bundle)
        : bundle_(bundle),
          along_((Workers::member() & (bundle.job_.row_threads - 1)) * width),
          down_(Workers::member() >> arch::highest_set_bit(bundle.job_.row_threads)),
          lines_(bundle.job_, bundle.place_.row, bundle.place_.col + slot()) {}

    TILEGEMM_DEVICE void measure() const {
      Magnitudes own[own_lines];
      for_each_vector<false>([&](int /*k*/, const Values& values) {
        TILEGEMM_UNROLL
        for (int i = 0; i < width; ++i) own[i % own_lines].add(values[i]);
      });
      TILEGEMM_UNROLL
      for (int i = 0; i < own_lines; ++i) {
        combine<true>(own[i].peak, bundle_.totals_.peaks + slot() + i);
        combine<true>(own[i].negated_least, bundle_.totals_.negated_least + slot() + i);
      }
    }

    TILEGEMM_DEVICE void split() const {
      int exponents[own_lines];
      TILEGEMM_UNROLL
      for (int i = 0; i < own_lines; ++i) exponents[i] = bundle_.exponent_of(slot() + i);
      float norms[own_lines] = {};
      for_each_vector<true>([&](int k, const Values& values) { lines_.write_halves(k, values, exponents, norms); });
      TILEGEMM_UNROLL
      for (int i = 0; i < own_lines; ++i) combine<false>(in_units(norms[i]), bundle_.totals_.norms + slot() + i);
    }

   private:
    // The place of the thread's first line in the bundle.
    [[nodiscard]] TILEGEMM_DEVICE int slot() const { return k_major ? down_ : along_; }

    // Leaves the largest value, or else the sum, of all the threads that share a line.
    template <bool Largest>
    TILEGEMM_DEVICE void combine(uint32_t value, uint32_t* total) const {
      const int spacing = k_major ? 1 : bundle_.job_.row_threads;
      TILEGEMM_UNROLL
      for (int distance = 1; distance < warp_size; distance *= 2) {
        if (distance < spacing) continue;
        const uint32_t other = arch::swap_lanes(value, distance);
        value = Largest ? max(value, other) : value + other;
      }
      if (Workers::member() % warp_size >= spacing || value == 0) return;
      if constexpr (Largest) {
        arch::atomic_max(total, value);
      } else {
        arch::atomic_add(total, value);
      }
    }

    // Walking back meets what the caches still hold, and lets it go.
    template <bool Backward, class Use>
    TILEGEMM_DEVICE void for_each_vector(const Use& use) const {
      const SplitJob& job = bundle_.job_;
      const Terms terms = bundle_.terms_of(bundle_.place_.col + slot());
      const int stride = k_major ? width * job.row_threads : Threads >> arch::highest_set_bit(job.row_threads);
      const int leap = split_loads * stride;
      const unsigned begin = static_cast<unsigned>(terms.begin) + (k_major ? along_ : down_);
      const auto end = static_cast<unsigned>(terms.end);
      if (begin >= end) return;
      // The leap is a power of two. Walking back past 0 wraps round to beyond the end.
      const unsigned last = begin + ((end - 1 - begin) & ~(leap - 1U));
      TILEGEMM_NO_UNROLL
      for (unsigned k = Backward ? last : begin; k >= begin && k < end; k += Backward ? -leap : leap) {
        Values values[split_loads];
        lines_.template load<Backward>(values, static_cast<int>(k), stride, static_cast<int>(end));
        TILEGEMM_UNROLL
        for (int j = 0; j < split_loads; ++j) {
          if (static_cast<unsigned>(j * stride) < end - k) use(static_cast<int>(k) + j * stride, values[j]);
        }
      }
    }

    const Splitter& bundle_;
    int along_;
    int down_;
    Lines lines_;
  };

  // The values of k that are written for a line. The mma engine loads whole vectors of halves, so where lines lie side
  // by side, those that fill the last vector get zeros.
  [[nodiscard]] TILEGEMM_DEVICE Terms terms_of(int line) const {
    return job_.terms_of<Masked>(k_major ? line : line & -(vector_bytes / bytes_of<__half>));
  }

  static TILEGEMM_DEVICE uint32_t in_units(float norm) {
    return static_cast<uint32_t>(ceilf(fminf(norm * (1 / norm_unit), 0x1p31F)));
  }

  [[nodiscard]] TILEGEMM_DEVICE int exponent_of(int slot) const {
    const uint32_t peak = totals_.peaks[slot];
    return peak == 0 ? 0 : peak >= 0x7F800000U ? HalvesScale::not_finite : leading_exponent(peak) - peak_exponent;
  }

  // Whether the line's own scale would leave it lossy entries.
  [[nodiscard]] TILEGEMM_DEVICE bool is_wide(int slot) const {
    const int exponent = exponent_of(slot);
    return exponent != HalvesScale::not_finite && Magnitudes{0, totals_.negated_least[slot]}.has_lossy(exponent);
  }

  // So many lanes of a warp share a span of a thread's lines. Neighbouring lanes read neighbours in memory.
  static constexpr int span_lanes = 8;
  static constexpr int lane_spacing = k_major ? 1 : warp_size / span_lanes;

  TILEGEMM_DEVICE void split_by_spans() const {
    constexpr int per_warp = warp_size / span_lanes;
    const int lane = Workers::member_afresh() % warp_size;
    const Terms terms = terms_of(place_.col);
    const auto first = static_cast<int>(terms.begin / span_depth);
    const auto end = static_cast<int>(ceil_div<int64_t>(terms.end, span_depth));
    const int shift = arch::highest_set_bit(job_.bundle_lines / own_lines);
    TILEGEMM_NO_UNROLL
    for (int i = Workers::member() / warp_size * per_warp; first + (i >> shift) < end; i += Threads / span_lanes) {
      const int own = i + (k_major ? lane / span_lanes : lane % per_warp);
      const int span = first + (own >> shift);
      split_span((own & ((1 << shift) - 1)) * own_lines, min(span, end - 1), lane / lane_spacing % span_lanes,
                 span < end);
    }
  }

  // A whole warp calls this. A line that does not need factors keeps its own scale, whatever its neighbours need.
  TILEGEMM_DEVICE void split_span(int slot, int span, int share, bool exists) const {
    constexpr int stride = span_lanes * width / own_lines;
    constexpr int vectors = span_depth / stride;
    const auto over_lanes = [](auto value, const auto& combine) {
      TILEGEMM_UNROLL
      for (int i = 1; i < span_lanes; i *= 2) value = combine(value, arch::swap_lanes(value, i * lane_spacing));
      return value;
    };
    const int line = place_.col + slot;
    const Lines lines(job_, place_.row, line);
    const int k = span * span_depth + share * (width / own_lines);
    const auto end = static_cast<int>(exists ? terms_of(line).end : 0);
    Values values[vectors];
    lines.template load<true>(values, k, stride, end);

    int exponents[own_lines];
    uint32_t lossy = 0;
    TILEGEMM_UNROLL
    for (int i = 0; i < own_lines; ++i) {
      Magnitudes own;
      TILEGEMM_UNROLL
      for (int j = i; j < vectors * width; j += own_lines) own.add(values[j / width][j % width]);
      const uint32_t peak = over_lanes(own.peak, [](uint32_t x, uint32_t y) { return max(x, y); });
      exponents[i] = exponent_of(slot + i);
      if (peak != 0 && is_wide(slot + i) && leading_exponent(peak) - peak_exponent <= exponents[i] - min_span_gain)
        exponents[i] = max(leading_exponent(peak) - peak_exponent, exponents[i] - max_span_gain);
      lossy |= (own.has_lossy(exponents[i]) ? 1U : 0U) << i;
    }
    lossy = over_lanes(lossy, [](uint32_t x, uint32_t y) { return x | y; });

    float norms[own_lines] = {};
    TILEGEMM_UNROLL
    for (int j = 0; j < vectors; ++j) {
      if (j * stride < end - k) lines.write_halves(k + j * stride, values[j], exponents, norms);
    }
    TILEGEMM_UNROLL
    for (int i = 0; i < own_lines; ++i) {
      const float norm = over_lanes(norms[i], [](float x, float y) { return arch::add_rounding_up(x, y); });
      if (share != i || !exists) continue;
      const bool is_lossy = (lossy >> i & 1U) != 0;
      const SpanScale scale = SpanScale::of(power_of_two(exponents[i] - exponent_of(slot + i)), norm, is_lossy);
      *job_.spans.at(place_.row, job_.spans.first_line + int64_t{line} + i, span) = scale;
      arch::atomic_add(totals_.norms + slot + i, in_units(norm * scale.factor()));
      if (scale.factor() != 1) arch::atomic_max(totals_.have_factors + slot + i, 1);
      if (is_lossy) arch::atomic_max(totals_.lossy_factors + slot + i, arch::bit_cast<uint32_t>(scale.factor()));
    }
  }

  // A product reads the spans' scales of all the lines in a tile, or of none.
  TILEGEMM_DEVICE void write_scales(bool has_spans_already) const {
    const int member = Workers::member_afresh();
    const int slot = member & (job_.bundle_lines - 1);
    const int64_t line = job_.scales.first_line + int64_t{place_.col} + slot;
    const float norm = job_.from.cols > max_norm_k ? INFINITY : static_cast<float>(totals_.norms[slot]) * norm_unit;
    if (member == slot) {
      *job_.scales.at(place_.row, line) = HalvesScale::of(
          exponent_of(slot), arch::bit_cast<float>(totals_.lossy_factors[slot]), norm, totals_.have_factors[slot] != 0);
    }
    if (has_spans_already) return;
    const int shift = arch::highest_set_bit(job_.bundle_lines);
    for (int span = member >> shift; span < ceil_div(job_.from.cols, span_depth); span += Threads >> shift)
      *job_.spans.at(place_.row, line, span) = SpanScale::of(1, norm, false);
  }

  const SplitJob& job_;
  BundleTotals& totals_;
  Cell place_;  // the batch, and the bundle's first line
};

template <bool Masked>
struct SplitKernel {
  static constexpr Target needs = planes_need;
  static constexpr int threads = split_threads(Masked);
  static constexpr int blocks_per_sm = 1024 / threads;

  using Params = SplitParams;

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    auto& totals = *reinterpret_cast<BundleTotals*>(shared);
    const int64_t first_bundles = params.jobs[0].bundles;
    arch::wait_for_previous_kernel();
    if (arch::block_index() == 0 && arch::thread_index() == 0 && params.tally != nullptr) *params.tally = {};
    for (int64_t index = arch::block_index(); index < first_bundles + params.jobs[1].bundles;
         index += arch::block_count()) {
      const bool second = index >= first_bundles;
      const SplitJob& job = params.jobs[second ? 1 : 0];
      const int64_t first = (second ? index - first_bundles : index) * job.bundle_lines;
      if (job.major == Major::k) {
        Splitter<Major::k, Masked, threads>(job, first, totals).split();
      } else {
        Splitter<Major::mn, Masked, threads>(job, first, totals).split();
      }
    }
  }
};

template <>
struct KernelFamily<Family::split> {
  template <KernelSpec S, class Links>
  using Kernel = SplitKernel<S.signature.masked>;
};

}  // namespace tilegemm::detail
