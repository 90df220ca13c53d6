// Scales each line of float inputs and splits its entries into a high and a low half. A block owns a bundle of whole
// lines: it reads them once for their largest entries, and again, from cache where it can, to split them.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/method/split_half/guard.hpp"

namespace tilegemm::detail {

struct DecomposeJob {
  DeviceMatrix<const float> from;  // lines x k
  DeviceMatrix<__half> high;       // in the input's own order
  int64_t low_offset = 0;
  DeviceMatrix<LineScale> scales;
  Major major = Major::k;
  int first_line = 0;  // of the whole matrix, by which the mask counts
  int batches = 0;
  int reach = 1;        // the lines of a product's tile, a power of two: so far past the diagonal, zeros are read
  int lanes_shift = 0;  // 2 to this power threads lie along a row of memory
};

template <bool Masked>
struct DecomposeKernel {
  using Job = DecomposeJob;

  static constexpr Target needs{90, true};
  // Larger blocks keep fewer bundles in L2 at once, and smaller ones even out the unequal bundles of a triangle.
  static constexpr int threads_shift = Masked ? 9 : 10;
  static constexpr int threads = 1 << threads_shift;
  static constexpr int blocks_per_sm = 1024 / threads;
  static constexpr int width = 4;
  static constexpr int together = 4;  // loads in flight for each thread

  struct Bundle {
    uint32_t peaks[32];  // the bits of a magnitude, which order NaN above Inf above every number
    uint32_t lossy[32];
  };
  static constexpr int shared_bytes = bytes_of<Bundle>;

  struct Params {
    DecomposeJob jobs[2];
    Tally* tally;  // to clear
  };

  // Along k, the most threads that a line keeps busy.
  static int lanes_shift(Major major, int k) {
    int shift = major == Major::k ? 5 : 3;
    while (major == Major::k && (1 << shift) < threads && (2 * width * together << shift) <= k) ++shift;
    return shift;
  }

  static TILEGEMM_HOST_DEVICE int bundle_shift(const DecomposeJob& job) {
    static_assert(width == 1 << 2);
    return job.major == Major::k ? threads_shift - job.lanes_shift : 2 + job.lanes_shift;
  }

  static TILEGEMM_HOST_DEVICE int bundle_lines(const DecomposeJob& job) { return 1 << bundle_shift(job); }

  static TILEGEMM_HOST_DEVICE int64_t bundles(const DecomposeJob& job) {
    return (job.scales.ld >> bundle_shift(job)) * job.batches;
  }

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    Bundle& bundle = *reinterpret_cast<Bundle*>(shared);
    const int64_t first_bundles = bundles(params.jobs[0]);
    const int64_t all = first_bundles + bundles(params.jobs[1]);
    arch::wait_for_previous_kernel();
    if (arch::block_index() == 0 && arch::thread_index() == 0) *params.tally = {};
    for (int64_t index = arch::block_index(); index < all; index += arch::block_count()) {
      const bool second = index >= first_bundles;
      const DecomposeJob& job = params.jobs[second ? 1 : 0];
      if (job.major == Major::k) {
        Walker<Major::k>(job, second ? index - first_bundles : index).decompose(bundle);
      } else {
        Walker<Major::line>(job, second ? index - first_bundles : index).decompose(bundle);
      }
    }
  }

 private:
  // One thread's walk along k, a vector of four neighbours at a time.
  template <Major M>
  class Walker {
    static constexpr bool k_major = M == Major::k;
    static constexpr int own_lines = k_major ? 1 : width;
    using Values = Array<float, width>;

   public:
    TILEGEMM_DEVICE Walker(const DecomposeJob& job, int64_t index) : job_(job) {
      const auto per_batch = static_cast<int>(job.scales.ld >> bundle_shift(job));
      batch_ = job.batches == 1 ? 0 : static_cast<int>(index / per_batch);
      first_line_ = static_cast<int>(index - int64_t{batch_} * per_batch) * bundle_lines(job);
      const int along = (arch::thread_index() & ((1 << job.lanes_shift) - 1)) * width;
      const int down = arch::thread_index() >> job.lanes_shift;
      slot_ = k_major ? down : along;
      stride_ = k_major ? width << job.lanes_shift : threads >> job.lanes_shift;

      const int tile = job.first_line + (first_line_ & -job.reach);
      const bool lower = Masked && job.from.mask.side == Structure::lower;
      begin_ =
          static_cast<unsigned>(Masked && job.from.mask.side == Structure::upper ? tile : 0) + (k_major ? along : down);
      end_ = lower ? static_cast<int>(min<int64_t>(job.from.cols, int64_t{tile} + job.reach)) : job.from.cols;
      if (line() >= job.from.rows) end_ = 0;
      from_ = job.from.of_batch(batch_) + input_offset<M>(line(), 0, job.from.ld);
      vectors_ = rows_aligned(from_, job.from.ld, vector_bytes) && job.from.rows - line() >= own_lines;
    }

    TILEGEMM_DEVICE void decompose(Bundle& bundle) const {
      const int thread = arch::thread_index();
      if (thread < bundle_lines(job_)) bundle.peaks[thread] = bundle.lossy[thread] = 0;
      arch::sync_block();
      find_peaks(bundle);
      arch::sync_block();
      write_halves(bundle);
      arch::sync_block();
      if (thread < bundle_lines(job_)) {
        const uint32_t peak = bundle.peaks[thread];
        const float threshold =
            peak == 0 ? -INFINITY : threshold_per_lossy_entry * static_cast<float>(bundle.lossy[thread]);
        job_.scales.data[batch_ * job_.scales.stride + first_line_ + thread] = {exponent_for(peak),
                                                                                is_finite(peak) ? threshold : INFINITY};
      }
    }

   private:
    static TILEGEMM_DEVICE bool is_finite(uint32_t peak) { return peak < 0x7F800000U; }

    // From 2^-2 up, the low half is exact to within 2^-23 of the entry.
    static TILEGEMM_DEVICE bool is_lossy(float entry, float scaled) { return fabsf(scaled) < 0x1p-2F && entry != 0; }

    static TILEGEMM_DEVICE int exponent_for(uint32_t peak) {
      if (peak == 0 || !is_finite(peak)) return 0;
      const int leading_bit =
          peak >= 1U << 23U ? static_cast<int>(peak >> 23U) - 127 : arch::highest_set_bit(peak) - 149;
      return leading_bit - 14;
    }

    [[nodiscard]] TILEGEMM_DEVICE int line() const { return first_line_ + slot_; }

    // Calls use(k, values) for each of this thread's vectors. Walking back meets what the caches still hold, and lets
    // it go.
    template <bool Backward, class Use>
    TILEGEMM_DEVICE void for_each_vector(const Use& use) const {
      const int leap = together * stride_;
      const auto end = static_cast<unsigned>(end_);
      if (begin_ >= end) return;
      // The leap is a power of two. Walking back past 0 wraps round to beyond the end.
      const unsigned last = begin_ + ((end - 1 - begin_) & ~(leap - 1U));
      TILEGEMM_NO_UNROLL
      for (unsigned next = Backward ? last : begin_; next >= begin_ && next < end; next += Backward ? -leap : leap) {
        const auto k = static_cast<int>(next);
        Values values[together];
        if (is_plain(k)) {
          TILEGEMM_UNROLL
          for (int j = 0; j < together; ++j)
            values[j] =
                Backward ? arch::load_for_last_time(at(k + j * stride_)) : arch::load_array<width>(at(k + j * stride_));
        } else {
          TILEGEMM_UNROLL
          for (int j = 0; j < together; ++j)
            values[j] = load_carefully(k + min(j * stride_, end_ - k), j * stride_ < end_ - k);
        }
        TILEGEMM_UNROLL
        for (int j = 0; j < together; ++j) {
          if (j * stride_ < end_ - k) use(k + j * stride_, values[j]);
        }
      }
    }

    [[nodiscard]] TILEGEMM_DEVICE int distance_to_diagonal(int k) const {
      return near_corner(int64_t{job_.first_line} + line() - k);
    }
    [[nodiscard]] TILEGEMM_DEVICE Mask mask() const { return Masked ? job_.from.mask : Mask{}; }
    [[nodiscard]] TILEGEMM_DEVICE const float* at(int k) const { return from_ + input_offset<M>(0, k, job_.from.ld); }

    // Whether all vectors of the leap from k are whole, aligned and stored.
    [[nodiscard]] TILEGEMM_DEVICE bool is_plain(int k) const {
      const int span = (together - 1) * stride_ + width / own_lines;
      return vectors_ && span <= end_ - k && mask().stores_all(distance_to_diagonal(k), own_lines, span);
    }

    // Masked entries and those out of range are not read.
    [[nodiscard]] TILEGEMM_DEVICE Values load_carefully(int k, bool wanted) const {
      const int left = !wanted ? 0 : k_major ? job_.from.cols - k : job_.from.rows - line();
      const int corner = distance_to_diagonal(k);
      Values values;
      TILEGEMM_UNROLL
      for (int i = 0; i < width; ++i) {
        const int distance = k_major ? corner - i : corner + i;
        values[i] = Masked && i < left && distance == 0 ? 1.0F : 0.0F;
        if (i < left && mask().stores(distance)) values[i] = at(k)[i];
      }
      return values;
    }

    TILEGEMM_DEVICE void find_peaks(Bundle& bundle) const {
      uint32_t peaks[own_lines] = {};
      for_each_vector<false>([&](int /*k*/, const Values& values) {
        TILEGEMM_UNROLL
        for (int i = 0; i < width; ++i) {
          peaks[i % own_lines] = max(peaks[i % own_lines], arch::bit_cast<uint32_t>(values[i]) & 0x7FFFFFFFU);
        }
      });
      if constexpr (k_major) peaks[0] = arch::warp_max(peaks[0]);
      if (k_major && arch::thread_index() % warp_size != 0) return;
      TILEGEMM_UNROLL
      for (int i = 0; i < own_lines; ++i) arch::atomic_max(&bundle.peaks[slot_ + i], peaks[i]);
    }

    TILEGEMM_DEVICE void write_halves(Bundle& bundle) const {
      int exponents[own_lines];
      TILEGEMM_UNROLL
      for (int i = 0; i < own_lines; ++i) exponents[i] = exponent_for(bundle.peaks[slot_ + i]);
      __half* const high = job_.high.data + batch_ * job_.high.stride;
      uint32_t lossy[own_lines] = {};
      for_each_vector<true>([&](int k, const Values& values) {
        Values rest;
        TILEGEMM_UNROLL
        for (int i = 0; i < width; ++i) {
          rest[i] = arch::PowerOfTwo::of(-exponents[i % own_lines]).scale(values[i]);
          if (is_lossy(values[i], rest[i])) ++lossy[i % own_lines];
        }
        __half* const to = high + input_offset<M>(line(), k, job_.high.ld);
        const Array<__half, width> first = convert_array<__half>(rest);
        arch::store_array<true>(to, first);
        TILEGEMM_UNROLL
        for (int i = 0; i < width; ++i) rest[i] -= convert<float>(first[i]);
        arch::store_array<true>(to + job_.low_offset, convert_array<__half>(rest));
      });
      TILEGEMM_UNROLL
      for (int i = 0; i < own_lines; ++i) {
        if (lossy[i] > 0) arch::atomic_add(&bundle.lossy[slot_ + i], lossy[i]);
      }
    }

    const DecomposeJob& job_;
    const float* from_;  // this thread's first line
    unsigned begin_;
    int end_;
    int stride_;
    int batch_;
    int first_line_;
    int slot_;  // this thread's first line in the bundle
    bool vectors_;
  };
};

}  // namespace tilegemm::detail
