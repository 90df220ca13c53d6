// A splitting thread's access to its lines: one whose k runs through memory, or else four that lie side by side.
#pragma once

#include "tilegemm/method/split_half/params.hpp"

namespace tilegemm::detail {

template <Major M, bool Masked>
class SplitLines {
 public:
  static constexpr bool k_major = M == Major::k;
  static constexpr int width = split_width;
  static constexpr int count = k_major ? 1 : width;
  using Values = Array<float, width>;  // entry i is of line i % count

  TILEGEMM_DEVICE SplitLines(const SplitJob& job, int batch, int line)
      : job_(job),
        from_(job.from.of_batch(batch) + input_offset<M>(line, 0, job.from.ld)),
        batch_(batch),
        line_(line),
        has_vectors_(rows_aligned(from_, job.from.ld, vector_bytes) && job.from.rows - line >= count) {}

  // The vectors from k on, `stride` apart, with zeros for what is masked or at `end` and beyond.
  template <bool ForLastTime, int Vectors>
  TILEGEMM_DEVICE void load(Values (&values)[Vectors], int k, int stride, int end) const {
    const int span = (Vectors - 1) * stride + width / count;
    if (has_vectors_ && span <= end - k && mask().stores_all(job_.distance_to_diagonal(line_, k), count, span)) {
      TILEGEMM_UNROLL
      for (int j = 0; j < Vectors; ++j)
        values[j] =
            ForLastTime ? arch::load_for_last_time(at(k + j * stride)) : arch::load_array<width>(at(k + j * stride));
    } else {
      TILEGEMM_UNROLL
      for (int j = 0; j < Vectors; ++j) values[j] = load_carefully(k + min(j * stride, end - k), j * stride < end - k);
    }
  }

  // Divides each line by 2 to its exponent, and writes the halves. Adds the scaled magnitudes to `norms`.
  TILEGEMM_DEVICE void write_halves(int k, const Values& values, const int (&exponents)[count],
                                    float (&norms)[count]) const {
    Values rest;
    TILEGEMM_UNROLL
    for (int i = 0; i < width; ++i) {
      rest[i] = arch::PowerOfTwo::of(-min(exponents[i % count], 127)).scale(values[i]);
      norms[i % count] = arch::add_rounding_up(norms[i % count], fabsf(rest[i]));
    }
    __half* const to = job_.to.data + batch_ * job_.to.stride + input_offset<M>(line_, k, job_.to.ld);
    const Array<__half, width> high = convert_array<__half>(rest);
    TILEGEMM_UNROLL
    for (int i = 0; i < width; ++i) rest[i] = (rest[i] - convert<float>(high[i])) * low_factor;
    arch::store_array<true>(to, high);
    arch::store_array<true>(to + job_.plane_stride, convert_array<__half>(rest));
  }

 private:
  [[nodiscard]] TILEGEMM_DEVICE Mask mask() const { return Masked ? job_.from.mask : Mask{}; }
  [[nodiscard]] TILEGEMM_DEVICE const float* at(int k) const { return from_ + input_offset<M>(0, k, job_.from.ld); }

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

  const SplitJob& job_;
  const float* from_;
  int batch_;
  int line_;
  bool has_vectors_;
};

}  // namespace tilegemm::detail
