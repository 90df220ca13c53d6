// Scales lines of float entries, and splits each entry into a high and a low half. A team, which is a block or a warp,
// owns a bundle of whole lines: it reads them once for their largest entries, and again, from cache where it can, to
// split them.
#pragma once

#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/arch/tma.cuh"
#include "tilegemm/method/split_half/params.hpp"
#include "tilegemm/tile/team.cuh"

namespace tilegemm::detail {

// One thread's walk along k, a vector of four neighbours at a time.
template <Major M, bool Masked, int Threads>
class Splitter {
  using Workers = Team<Threads>;
  static constexpr bool is_warp = Threads == warp_size;
  static constexpr bool k_major = M == Major::k;
  static constexpr int width = split_width;
  static constexpr int together = is_warp ? 16 : split_loads;  // loads in flight for each thread
  static constexpr int own_lines = k_major ? 1 : width;
  static constexpr int warp_row_threads = warp_size / warp_bundle_lines;
  static_assert(k_major || !is_warp);
  using Values = Array<float, width>;
  using Totals = uint32_t[own_lines];

  // Norms are added as integers, so that their order makes no difference. Up to this k they cannot overflow.
  static constexpr float norm_unit = 16;
  static constexpr int max_norm_k = 1 << 20;

 public:
  // `first` is an index into the job's lines.
  TILEGEMM_DEVICE Splitter(const SplitJob& job, int64_t first, int count = warp_row_threads)
      : job_(job), row_threads_(count) {
    const int along = (Workers::member() & (count - 1)) * width;
    const int down = Workers::member() >> arch::highest_set_bit(count);
    const Cell place = job.batch_and_line(first);
    batch_ = place.row;
    slot_ = k_major ? down : along;
    line_ = place.col + slot_;
    leads_ = (k_major ? along : down) == 0;
    stride_ = k_major ? width * count : Threads >> arch::highest_set_bit(count);
    const Terms terms = job.terms_of<Masked>(line_);
    begin_ = static_cast<unsigned>(terms.begin) + (k_major ? along : down);
    end_ = static_cast<int>(terms.end);
    from_ = job.from.of_batch(batch_) + input_offset<M>(line_, 0, job.from.ld);
    vectors_ = rows_aligned(from_, job.from.ld, vector_bytes) && job.from.rows - line_ >= own_lines;
  }

  // A warp needs no shared totals.
  TILEGEMM_DEVICE void split(BundleTotals* shared) const {
    if constexpr (!is_warp) {
      if (Workers::member() < 32) {
        const int i = Workers::member();
        shared->peaks[i] = shared->lossy[i] = shared->norms[i] = 0;
      }
      Workers::sync();
    }
    Values largest = {};
    for_each_vector<false>([&](int64_t /*k*/, const Values& values, bool /*wanted*/) {
      TILEGEMM_UNROLL
      for (int i = 0; i < width; ++i) largest[i] = arch::max_or_nan(largest[i], fabsf(values[i]));
    });
    Totals peaks = {};
    TILEGEMM_UNROLL
    for (int i = 0; i < width; ++i)
      peaks[i % own_lines] = max(peaks[i % own_lines], arch::bit_cast<uint32_t>(largest[i]));
    combine<true>(peaks, shared, &BundleTotals::peaks);
    int exponents[own_lines];
    TILEGEMM_UNROLL
    for (int i = 0; i < own_lines; ++i) exponents[i] = exponent_for(peaks[i]);

    Totals lossy = {};
    Totals norms;
    write_halves(exponents, lossy, norms);
    combine<false>(lossy, shared, &BundleTotals::lossy);
    combine<false>(norms, shared, &BundleTotals::norms);
    Workers::sync();
    if (!leads_) return;
    // A product that is already running takes a line's scale as the sign that its halves are there.
    if constexpr (is_warp) arch::fence_device();
    HalvesScale* const scales = job_.scales.at(batch_, job_.scales.first_line + int64_t{line_});
    TILEGEMM_UNROLL
    for (int i = 0; i < own_lines; ++i) {
      const float norm = job_.from.cols > max_norm_k ? INFINITY : static_cast<float>(norms[i]) * norm_unit;
      arch::store_relaxed(scales + i, HalvesScale::of(exponents[i], lossy[i], norm));
    }
  }

 private:
  static TILEGEMM_DEVICE int exponent_for(uint32_t peak) {
    if (peak == 0) return 0;
    if (peak >= 0x7F800000U) return HalvesScale::not_finite;
    const int leading_bit = peak >= 1U << 23U ? static_cast<int>(peak >> 23U) - 127 : arch::highest_set_bit(peak) - 149;
    return leading_bit - HalvesScale::peak_exponent;
  }

  // Gives each thread the largest value, or else the sum, over all that share its lines.
  template <bool Largest>
  TILEGEMM_DEVICE void combine(Totals& values, BundleTotals* shared, uint32_t (BundleTotals::*totals)[32]) const {
    const int spacing = k_major ? 1 : row_threads_;
    constexpr int span = is_warp ? warp_row_threads : warp_size;
    TILEGEMM_UNROLL
    for (int i = 0; i < own_lines; ++i) {
      TILEGEMM_UNROLL
      for (int distance = 1; distance < span; distance *= 2) {
        if (distance < spacing) continue;
        const uint32_t other = arch::swap_lanes(values[i], distance);
        values[i] = Largest ? max(values[i], other) : values[i] + other;
      }
      if (is_warp || Workers::member() % warp_size >= spacing || values[i] == 0) continue;
      if constexpr (Largest) {
        arch::atomic_max(&(shared->*totals)[slot_ + i], values[i]);
      } else {
        arch::atomic_add(&(shared->*totals)[slot_ + i], values[i]);
      }
    }
    if constexpr (!is_warp) {
      Workers::sync();
      TILEGEMM_UNROLL
      for (int i = 0; i < own_lines; ++i) values[i] = (shared->*totals)[slot_ + i];
    }
  }

  // Calls use(k, values, wanted) for each of this thread's vectors, and with zeros for the rest of the last leap.
  // Walking back meets what the caches still hold, and lets it go.
  template <bool Backward, class Use>
  TILEGEMM_DEVICE void for_each_vector(const Use& use) const {
    const int leap = together * stride_;
    const auto end = static_cast<unsigned>(end_);
    if (begin_ >= end) return;
    // The leap is a power of two. Walking back past 0 wraps round to beyond the end.
    const unsigned last = begin_ + ((end - 1 - begin_) & ~(leap - 1U));
    // A warp has few loads in flight, so it asks L2 for them two leaps ahead.
    if (is_warp && !Backward) prefetch_leap(begin_ + leap);
    TILEGEMM_NO_UNROLL
    for (unsigned next = Backward ? last : begin_; next >= begin_ && next < end; next += Backward ? -leap : leap) {
      const auto k = static_cast<int>(next);
      const auto load = [&](int j) {
        return Backward ? arch::load_for_last_time(at(k + j * stride_)) : arch::load_array<width>(at(k + j * stride_));
      };
      Values values[together];
      if constexpr (is_warp) {
        if (!Backward) prefetch_leap(next + 2 * leap);
        // It is given only dense, aligned inputs in whole vectors.
        TILEGEMM_UNROLL
        for (int j = 0; j < together; ++j) values[j] = j * stride_ < end_ - k ? load(j) : Values{};
      } else if (is_plain(k)) {
        TILEGEMM_UNROLL
        for (int j = 0; j < together; ++j) values[j] = load(j);
      } else {
        TILEGEMM_UNROLL
        for (int j = 0; j < together; ++j)
          values[j] = load_carefully(k + min(j * stride_, end_ - k), j * stride_ < end_ - k);
      }
      TILEGEMM_UNROLL
      for (int j = 0; j < together; ++j) {
        // A lone warp needs its vectors' work interleaved, and a block has no registers for that.
        const bool wanted = j * stride_ < end_ - k;
        if (is_warp || wanted) use(is_warp ? int64_t{k} + j * stride_ : k + j * stride_, values[j], wanted);
      }
    }
  }

  // The threads along a row of memory each ask for another of the leap's vectors.
  TILEGEMM_DEVICE void prefetch_leap(unsigned first) const {
    TILEGEMM_UNROLL
    for (int j = 0; j < together; j += warp_row_threads) {
      const unsigned k = first + (j + Workers::member() % warp_row_threads) * stride_;
      if (k < static_cast<unsigned>(end_)) arch::prefetch_line(at(static_cast<int>(k)));
    }
  }

  [[nodiscard]] TILEGEMM_DEVICE Mask mask() const { return Masked ? job_.from.mask : Mask{}; }
  [[nodiscard]] TILEGEMM_DEVICE const float* at(int k) const { return from_ + input_offset<M>(0, k, job_.from.ld); }

  // Whether all vectors of the leap from k are whole, aligned and stored.
  [[nodiscard]] TILEGEMM_DEVICE bool is_plain(int k) const {
    const int span = (together - 1) * stride_ + width / own_lines;
    return vectors_ && span <= end_ - k && mask().stores_all(job_.distance_to_diagonal(line_, k), own_lines, span);
  }

  // Masked entries and those out of range are not read.
  [[nodiscard]] TILEGEMM_DEVICE Values load_carefully(int k, bool wanted) const {
    const int left = !wanted ? 0 : k_major ? job_.from.cols - k : job_.from.rows - line_;
    const int corner = job_.distance_to_diagonal(line_, k);
    Values values;
    TILEGEMM_UNROLL
    for (int i = 0; i < width; ++i) {
      const int distance = k_major ? corner - i : corner + i;
      values[i] = Masked && i < left && distance == 0 ? 1.0F : 0.0F;
      if (i < left && mask().stores(distance)) values[i] = at(k)[i];
    }
    return values;
  }

  TILEGEMM_DEVICE void write_halves(const int (&exponents)[own_lines], Totals& lossy, Totals& norms) const {
    __half* const high = job_.to.data + batch_ * job_.to.stride + input_offset<M>(line_, 0, job_.to.ld);
    Values sums = {};
    for_each_vector<true>([&](int64_t k, const Values& values, bool wanted) {
      Values rest;
      TILEGEMM_UNROLL
      for (int i = 0; i < width; ++i) {
        rest[i] = arch::PowerOfTwo::of(-min(exponents[i % own_lines], 127)).scale(values[i]);
        lossy[i % own_lines] +=
            static_cast<uint32_t>(fabsf(rest[i]) < HalvesScale::lossy_limit) & static_cast<uint32_t>(values[i] != 0);
        sums[i] = arch::add_rounding_up(sums[i], fabsf(rest[i]));
      }
      __half* const to = high + input_offset<M>(0, k, job_.to.ld);
      const Array<__half, width> first = convert_array<__half>(rest);
      TILEGEMM_UNROLL
      for (int i = 0; i < width; ++i) rest[i] = (rest[i] - convert<float>(first[i])) * HalvesScale::low_factor;
      arch::store_if<!is_warp>(wanted, to, first);
      arch::store_if<!is_warp>(wanted, to + job_.plane_stride, convert_array<__half>(rest));
    });
    TILEGEMM_UNROLL
    for (int i = own_lines; i < width; ++i) sums[0] = arch::add_rounding_up(sums[0], sums[i]);
    TILEGEMM_UNROLL
    for (int i = 0; i < own_lines; ++i)
      norms[i] = static_cast<uint32_t>(ceilf(fminf(sums[i] * (1 / norm_unit), 0x1p31F)));
  }

  const SplitJob& job_;
  int row_threads_;
  const float* from_;  // this thread's first line
  unsigned begin_;
  int end_;
  int stride_;
  int batch_;
  int line_;
  int slot_;    // of that line, in the bundle
  bool leads_;  // it writes its lines' scales
  bool vectors_;
};

// Splits the lines that the product needs first, and marks the rest as pending.
template <bool Masked>
struct SplitKernel {
  static constexpr Target needs{90, true};
  static constexpr int threads = split_threads(Masked);
  static constexpr int blocks_per_sm = 1024 / threads;

  using Job = BundledSplitJob;
  using Params = SplitParams;

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    auto* const totals = reinterpret_cast<BundleTotals*>(shared);
    const int64_t first_bundles = params.jobs[0].bundles;
    const int64_t thread = int64_t{arch::block_index()} * threads + arch::thread_index();
    arch::wait_for_previous_kernel();
    if (thread == 0 && params.tally != nullptr) *params.tally = {};
    if constexpr (!Masked) {
      for (const Job& job : params.jobs) {
        for (int64_t i = job.first_deferred + thread; i < job.lines(); i += int64_t{arch::block_count()} * threads)
          job.scales.data[i] = {HalvesScale::pending, 0};
      }
    }
    for (int64_t index = arch::block_index(); index < first_bundles + params.jobs[1].bundles;
         index += arch::block_count()) {
      const bool second = index >= first_bundles;
      const Job& job = params.jobs[second ? 1 : 0];
      const int64_t first = (second ? index - first_bundles : index) * job.bundle_lines;
      if (job.major == Major::k) {
        Splitter<Major::k, Masked, threads>(job, first, job.row_threads).split(totals);
      } else {
        Splitter<Major::mn, Masked, threads>(job, first, job.row_threads).split(totals);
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
