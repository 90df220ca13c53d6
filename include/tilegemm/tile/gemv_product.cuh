// The gemv engine's arithmetic: a block multiplies some lines of a matrix, read straight into registers, by a vector.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/core/element.hpp"
#include "tilegemm/tile/team.cuh"

namespace tilegemm::detail {

inline constexpr int gemv_threads = 256;

constexpr int gemv_blocks_per_sm(int sum_bytes) { return sum_bytes >= 8 ? 2 : 3; }

template <class In>
class GemvProduct {
 public:
  using Sum = ScalarOf<In>;
  using Workers = Team<gemv_threads>;

  // Either input, from a tile's first line and first k on.
  struct Strided {
    const In* first;
    int64_t line_stride;
    int64_t k_stride;
    bool conjugated;
  };

  // Each line's sum as a few parts in shared memory.
  struct PartialSums {
    const Sum* first;
    int lines;
    int parts;

    [[nodiscard]] TILEGEMM_DEVICE Sum total(int line) const {
      Sum sum = first[line];
      TILEGEMM_UNROLL
      for (int part = 1; part < gemv_threads / warp_size; ++part) {
        if (part < parts) sum += first[part * lines + line];
      }
      return sum;
    }
  };

  // Multiplies the first `count` of `lines` lines, where `lines` is a power of two. Threads lie along whichever index
  // runs through memory. Shared memory needs room for a vector's worth of sums from each thread.
  static TILEGEMM_DEVICE PartialSums multiply(const Strided& matrix, const Strided& vector, int lines, int count, int k,
                                              Sum* shared) {
    const bool along_k = lines < width || (matrix.k_stride == 1 && matrix.line_stride != 1);
    const int parts = along_k ? multiply_along_k(matrix, vector, lines, count, k, shared)
                              : multiply_along_lines(matrix, vector, lines, count, k, shared);
    Workers::sync();
    return {shared, lines, parts};
  }

 private:
  static constexpr int width = vector_bytes / bytes_of<In>;
  static constexpr int in_flight = sizeof(In) > 8 ? 4 : 8;  // a thread's loads

  // An entry of the matrix times one of the vector.
  struct Term {
    bool conjugates_x;
    bool conjugates_y;

    [[nodiscard]] TILEGEMM_DEVICE Sum add(In x, In y, Sum sum) const {
      return arch::multiply_add(conjugate_if(conjugates_x, convert<Sum>(x)),
                                conjugate_if(conjugates_y, convert<Sum>(y)), sum);
    }
  };

  // For a k-major matrix: neighbouring lanes share a line.
  static TILEGEMM_DEVICE int multiply_along_k(const Strided& matrix, const Strided& vector, int lines, int count, int k,
                                              Sum* shared) {
    const int lanes = max(gemv_threads >> arch::highest_set_bit(lines), 1);
    const int lane = Workers::member() & (lanes - 1);
    TILEGEMM_NO_UNROLL
    for (int line = Workers::member() >> arch::highest_set_bit(lanes); line < lines; line += gemv_threads) {
      Sum sum = dot(matrix, line, vector, lane, lanes, line < count ? k : 0);
      TILEGEMM_NO_UNROLL
      for (int distance = 1; distance < min(lanes, warp_size); distance *= 2) sum += from_other_lane(sum, distance);
      if (lane % warp_size == 0) shared[lane / warp_size * lines + line] = sum;
    }
    return max(lanes / warp_size, 1);
  }

  // For an MN-major matrix: neighbouring lanes have neighbouring vectors of lines.
  static TILEGEMM_DEVICE int multiply_along_lines(const Strided& matrix, const Strided& vector, int lines, int count,
                                                  int k, Sum* shared) {
    const int member = Workers::member();
    const int lanes = lines / width;
    const int shift = arch::highest_set_bit(lanes);
    const int line = (member & (lanes - 1)) * width;
    Array<Sum, width> sums = combine(matrix, line, count - line, vector, member >> shift, gemv_threads >> shift, k);
    TILEGEMM_NO_UNROLL
    for (int distance = lanes; distance < warp_size; distance *= 2) {
      TILEGEMM_UNROLL
      for (int i = 0; i < width; ++i) sums[i] += from_other_lane(sums[i], distance);
    }
    const int part_shift = arch::highest_set_bit(max(lanes, warp_size));
    if (member % warp_size < lanes) arch::store_array(shared + (member >> part_shift) * lines + line, sums);
    return gemv_threads >> part_shift;
  }

  // One lane's part of a line times the vector.
  static TILEGEMM_DEVICE Sum dot(const Strided& matrix, int line, const Strided& vector, int lane, int lanes, int k) {
    const In* const x = matrix.first + line * matrix.line_stride;
    const In* const y = vector.first;
    const bool vectors = matrix.k_stride == 1 && vector.k_stride == 1 && rows_aligned(x, 0, vector_bytes) &&
                         rows_aligned(y, 0, vector_bytes);
    const int whole = vectors ? k / width : 0;
    const int done = whole * width;
    const Term term{matrix.conjugated, vector.conjugated};
    return dot<width, 4>(term, x, width, y, width, lane, lanes, whole) +
           dot<1, sizeof(In) <= 4 ? 12 : in_flight>(term, x + done, matrix.k_stride, y + done, vector.k_stride, lane,
                                                    lanes, k - done);
  }

  template <int Width, int Together>
  static TILEGEMM_DEVICE Sum dot(Term term, const In* x, int64_t x_stride, const In* y, int64_t y_stride, int first,
                                 int step, int count) {
    Sum sums[2] = {};
    x += first * x_stride;
    y += first * y_stride;
    TILEGEMM_NO_UNROLL
    for (int left = count - first; left > 0; left -= Together * step) {
      Array<In, Width> xs[Together] = {};
      Array<In, Width> ys[Together] = {};
      TILEGEMM_UNROLL
      for (int i = 0; i < Together; ++i, x += step * x_stride, y += step * y_stride) {
        if (i * step >= left) continue;
        xs[i] = arch::load_array<Width>(x);
        ys[i] = arch::load_array<Width>(y);
      }
      TILEGEMM_UNROLL
      for (int i = 0; i < Together * Width; ++i) {
        sums[i % 2] = term.add(xs[i / Width][i % Width], ys[i / Width][i % Width], sums[i % 2]);
      }
    }
    return sums[0] + sums[1];
  }

  // For up to `width` neighbouring lines, the sums over every `step`-th k.
  static TILEGEMM_DEVICE Array<Sum, width> combine(const Strided& matrix, int line, int count, const Strided& vector,
                                                   int first, int step, int k) {
    const In* const x = matrix.first + line + first * matrix.k_stride;
    const In* const y = vector.first + first * vector.k_stride;
    const int64_t x_stride = step * matrix.k_stride;
    const int64_t y_stride = step * vector.k_stride;
    const Term term{matrix.conjugated, vector.conjugated};
    if (count >= width && rows_aligned(x, x_stride, vector_bytes))
      return combine<width, true, width == 4 ? 8 : 4>(term, x, x_stride, width, y, y_stride, step, k - first);
    const int left = count > 0 ? k - first : 0;
    // With few lines, more values of k must be in flight.
    if constexpr (width > 4) {
      if (count <= 4) return combine<4, false, 6>(term, x, x_stride, count, y, y_stride, step, left);
    }
    return combine<width, false, min(16 / width, in_flight)>(term, x, x_stride, count, y, y_stride, step, left);
  }

  template <int Lines, bool Vectors, int Together>
  static TILEGEMM_DEVICE Array<Sum, width> combine(Term term, const In* x, int64_t x_stride, int count, const In* y,
                                                   int64_t y_stride, int step, int left) {
    Array<Sum, width> sums = {};
    TILEGEMM_NO_UNROLL
    for (; left > 0; left -= Together * step) {
      Array<In, Lines> xs[Together] = {};
      In ys[Together] = {};
      TILEGEMM_UNROLL
      for (int i = 0; i < Together; ++i, x += x_stride, y += y_stride) {
        if (i * step >= left) continue;
        ys[i] = *y;
        if constexpr (Vectors) xs[i] = arch::load_array<Lines>(x);
        TILEGEMM_UNROLL
        for (int j = 0; j < Lines; ++j) {
          if (!Vectors && j < count) xs[i][j] = x[j];
        }
      }
      TILEGEMM_UNROLL
      for (int i = 0; i < Together * Lines; ++i)
        sums[i % Lines] = term.add(xs[i / Lines][i % Lines], ys[i / Lines], sums[i % Lines]);
    }
    return sums;
  }
};

}  // namespace tilegemm::detail
