// Scales each line of an input by its 2-norm, rounds it to integers, and writes their residues and magnitudes,
// along k. A block owns a bundle of whole lines, and reads them twice.
#pragma once

#include "tilegemm/method/modular/params.hpp"

namespace tilegemm::detail {

template <class In, bool Masked>
struct ResidueKernel {
  using Real = RealOf<In>;
  using Weights = ResidueWeights<In>;

  static constexpr Target needs = planes_need;
  static constexpr int threads = ResidueBundle::threads;
  static constexpr int blocks_per_sm = sizeof(In) <= 8 ? 2 : 1;

  using Bundle = ResidueBundle;
  using Job = BundledResidueJob<In>;
  using Params = ResidueParams<In>;
  static constexpr int parts = parts_of<In>;
  static constexpr int width = Bundle::width;
  static constexpr int crosswise_lines = Bundle::crosswise_lines;
  static constexpr int loads_in_flight = 4 / (parts * blocks_per_sm);  // as many as the registers hold

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const int64_t first_bundles = params.jobs[0].bundles;
    arch::wait_for_previous_kernel();
    if (arch::block_index() == 0 && arch::thread_index() == 0 && params.tally != nullptr) *params.tally = {};
    for (int64_t index = arch::block_index(); index < first_bundles + params.jobs[1].bundles;
         index += arch::block_count()) {
      const bool second = index >= first_bundles;
      const Job& job = params.jobs[second ? 1 : 0];
      Walker(job, (second ? index - first_bundles : index) * job.bundle_lines)
          .convert(params, *reinterpret_cast<Bundle*>(shared));
    }
  }

 private:
  // One thread's walk along its line.
  class Walker {
    using Values = Array<double, parts * width>;

   public:
    TILEGEMM_DEVICE Walker(const Job& job, int64_t first) : job_(job), k_major_(job.major == Major::k) {
      const int thread = arch::thread_index();
      const int line_threads = k_major_ ? job.line_warps * warp_size : threads / crosswise_lines;
      const int along = k_major_ ? thread & (line_threads - 1) : thread / crosswise_lines;
      const Cell place = job.batch_and_line(first);
      batch_ = place.row;
      slot_ = k_major_ ? thread >> arch::highest_set_bit(line_threads) : thread % crosswise_lines;
      line_ = place.col + slot_;
      leads_ = along == 0;
      leap_ = line_threads * width;
      const Terms terms = job.template terms_of<Masked>(line_);
      begin_ = static_cast<unsigned>(terms.begin) + along * width;
      end_ = static_cast<unsigned>(terms.end);
      from_ = job.from.of_batch(batch_) + (k_major_ ? line_ * job.from.ld : line_);
    }

    TILEGEMM_DEVICE void convert(const Params& params, Bundle& bundle) const {
      if (leads_) bundle.rounded[slot_] = false;
      const ScaledSquares squares = sum_squares(bundle);
      // A little too large, whatever the sum's own error.
      double norm = sqrt(squares.sum) * (1 + 0x1p-20);
      const bool is_usual = norm > 0 && norm < INFINITY;
      const int shift = is_usual ? ilogb(ModuliFor<In>::max_line_norm / norm) : 0;
      const int exponent = is_usual ? squares.top - 1023 - shift : 0;
      norm *= ScaledSquares::power_of_two(shift);
      // The scale is written as if the line had to be rounded, so that none of this takes registers from the walk.
      if (leads_) {
        constexpr double least_terms = sizeof(Real) == 8 ? 0x1.001p50 : 0x1.001p21;
        const double threshold = params.gain * params.gain * least_terms / norm;
        const float unusual = norm == 0 ? -INFINITY : INFINITY;
        IntegerScale* const scale = job_.scales.at(batch_, job_.scales.first_line + int64_t{line_});
        *scale = {exponent, is_usual ? static_cast<float>(threshold) : unusual};
        bundle.usual_scales[slot_] = is_usual ? scale : nullptr;
      }
      if (write_planes(params, exponent, is_usual ? params.gain / norm : 0)) bundle.rounded[slot_] = true;
      arch::sync_block();
      const int slot = arch::opaque(arch::thread_index());
      if (slot < job_.bundle_lines && bundle.usual_scales[slot] != nullptr && !bundle.rounded[slot])
        bundle.usual_scales[slot]->threshold = 0;
      arch::sync_block();
    }

   private:
    [[nodiscard]] TILEGEMM_DEVICE Values load(unsigned k) const {
      Array<In, width> entries = load_entries(k);
      TILEGEMM_UNROLL
      for (int i = 0; i < width; ++i) entries[i] = conjugate_if(job_.from.conjugated, entries[i]);
      return convert_array<double>(arch::bit_cast<Array<Real, parts * width>>(entries));
    }

    // Masked entries and those out of range are not read.
    [[nodiscard]] TILEGEMM_DEVICE Array<In, width> load_entries(unsigned k) const {
      const int64_t step = k_major_ ? 1 : job_.from.ld;
      const In* const first = from_ + k * step;
      const Mask mask = Masked ? job_.from.mask : Mask{};
      const int corner = job_.distance_to_diagonal(line_, k);
      const unsigned left = end_ - k;
      if (k_major_ && left >= width && rows_aligned(first, 0, vector_bytes) && mask.stores_all(corner, 1, width))
        return arch::load_array<width>(first);
      Array<In, width> values;
      TILEGEMM_UNROLL
      for (int i = 0; i < width; ++i) {
        const bool inside = static_cast<unsigned>(i) < left;
        values[i] = Masked && inside && corner == i ? Real{1} : Real{0};
        if (inside && mask.stores(corner - i)) values[i] = first[i * step];
      }
      return values;
    }

    // The sum of squares of the whole line, added in a fixed order.
    [[nodiscard]] TILEGEMM_DEVICE ScaledSquares sum_squares(Bundle& bundle) const {
      ScaledSquares squares;
      TILEGEMM_PRAGMA(unroll loads_in_flight)
      for (unsigned k = begin_; k < end_; k += leap_) squares.add(ScaledSquares::of(load(k)));
      const int spacing = k_major_ ? 1 : crosswise_lines;
      for (int distance = spacing; distance < warp_size; distance *= 2)
        squares.add({arch::swap_lanes(squares.top, distance), arch::swap_lanes(squares.sum, distance)});
      const int warp = arch::thread_index() / warp_size;
      const int column = k_major_ ? 0 : slot_;
      if (arch::thread_index() % warp_size < spacing) bundle.squares[warp][column] = squares;
      arch::sync_block();
      squares = {};
      for (int i = 0; i < job_.line_warps; ++i) squares.add(bundle.squares[(warp & -job_.line_warps) + i][column]);
      return squares;
    }

    // Returns whether any entry had to be rounded. Walking back meets what the caches still hold.
    [[nodiscard]] TILEGEMM_DEVICE bool write_planes(const Params& params, int exponent, double gain) const {
      if (begin_ >= end_) return false;
      // A line of doubles may need a power of two that no double holds.
      const int half = sizeof(Real) == 8 ? exponent / 2 : 0;
      const double factors[] = {ScaledSquares::power_of_two(-half), ScaledSquares::power_of_two(half - exponent)};
      uint8_t* const line = job_.to.data + batch_ * job_.to.stride + line_ * job_.to.ld;
      bool rounded = false;
      // The leap is a power of two. Walking back past 0 wraps round to beyond the end.
      TILEGEMM_NO_UNROLL
      for (unsigned k = begin_ + ((end_ - 1 - begin_) & ~(leap_ - 1)); k >= begin_ && k < end_; k -= leap_) {
        const Values values = load(k);
        Array<typename Weights::Integer, parts> biased[width];
        uint32_t bytes[parts][width];
        TILEGEMM_UNROLL
        for (int i = 0; i < width; ++i) {
          Array<double, parts> scaled;
          TILEGEMM_UNROLL
          for (int part = 0; part < parts; ++part) {
            const double value = values[i * parts + part];
            scaled[part] = value * factors[0] * factors[1];
            const double integer = rint(scaled[part]);
            rounded |= integer != scaled[part] || (integer == 0 && value != 0);
            biased[i][part] = static_cast<typename Weights::Integer>(arch::saturated<int64_t>(integer)) + Weights::bias;
          }
          bytes[0][i] = min(magnitude_of(scaled, gain), 255U);
        }
        uint8_t* to = line + k;
        store(to + residue_count<In> * job_.plane_stride, bytes[0]);
        TILEGEMM_UNROLL
        for (int modulus = 0; modulus < modulus_count<In>; ++modulus) {
          TILEGEMM_UNROLL
          for (int i = 0; i < width; ++i) {
            const auto residues = params.weights[modulus].residues(biased[i]);
            TILEGEMM_UNROLL
            for (int part = 0; part < parts; ++part) bytes[part][i] = residues[part];
          }
          TILEGEMM_UNROLL
          for (int part = 0; part < parts; ++part, to += job_.plane_stride) store(to, bytes[part]);
        }
      }
      return rounded;
    }

    // The result is rounded down, so that products of magnitudes are lower bounds.
    static TILEGEMM_DEVICE uint32_t magnitude_of(const Array<double, parts>& x, double gain) {
      if constexpr (parts == 1) {
        return arch::saturated<uint32_t>(fabs(x[0]) * gain);
      } else {
        const auto square = static_cast<float>(fma(x[0], x[0], x[1] * x[1]) * (gain * gain));
        return arch::saturated<uint32_t>(square * arch::reciprocal_root(square + 1e-9F) * 0.9999F);
      }
    }

    static TILEGEMM_DEVICE void store(uint8_t* to, const uint32_t (&bytes)[width]) {
      arch::store_array<true>(reinterpret_cast<uint32_t*>(to),
                              Array<uint32_t, 2>{{arch::pack_bytes(bytes), arch::pack_bytes(bytes + 4)}});
    }

    const Job& job_;
    const In* from_;
    bool k_major_;
    bool leads_;  // it writes its line's scale
    unsigned begin_;
    unsigned end_;
    unsigned leap_;
    int batch_;
    int line_;
    int slot_;  // of the line, in the bundle
  };
};

template <>
struct KernelFamily<Family::residues> {
  template <KernelSpec S, class Links>
  using Kernel = ResidueKernel<TypeOf<S.signature.a.element>, S.signature.masked>;
};

}  // namespace tilegemm::detail
