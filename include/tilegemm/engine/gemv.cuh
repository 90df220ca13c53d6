// The gemv kernel. A tile is part of one column or one row of C, so one input is a matrix that is read once, straight
// into registers, and the other a vector.
#pragma once

#include "tilegemm/engine/global_params.cuh"
#include "tilegemm/tile/cluster_sum.cuh"

namespace tilegemm::detail {

inline constexpr int gemv_threads = 256;

constexpr int gemv_blocks_per_sm(int sum_bytes) { return sum_bytes >= 8 ? 2 : 3; }

// The tile's size and direction are run-time values.
template <class Scheduler, class OperandA, class OperandB, class Sink>
struct GemvKernel {
  using In = typename OperandA::Element;
  using Sum = ScalarOf<In>;
  using Params = GlobalParams<Scheduler, OperandA, OperandB, Sink>;

  static constexpr int width = vector_bytes / bytes_of<In>;
  static constexpr int in_flight = sizeof(In) > 8 ? 4 : 8;  // a thread's loads

  static constexpr Target needs{75};
  static constexpr int threads = gemv_threads;
  static constexpr int max_lines = threads * width;
  static constexpr int blocks_per_sm = gemv_blocks_per_sm(bytes_of<Sum>);
  using Workers = Team<threads>;

  static TILEGEMM_DEVICE void run(const Params& all, char* shared) {
    const Policy::Block& tile = all.scheduler.tile();
    const bool down = tile.n == 1;
    const int lines = tile.m * tile.n;
    const ClusterSum cluster = ClusterSum::among(all.cluster_k);
    Sum* const sums = reinterpret_cast<Sum*>(shared);
    for (int64_t round = 0;; ++round) {
      Work work = all.scheduler.template next<Workers>(cluster.cluster_index(), round, shared);
      if (work.steps == Work::no_more) break;
      const auto& params = seen_by(work, all);
      const Sink& sink = params.sink;
      if (cluster.parts > 1) work.keep_part(cluster.part, cluster.parts);
      const auto count = static_cast<int>(min<int64_t>(lines, down ? sink.c.rows - work.row : sink.c.cols - work.col));
      const int64_t begin = int64_t{work.first_step} * tile.k;
      const auto k = static_cast<int>(clamp<int64_t>(params.a.cols - begin, 0, int64_t{work.steps} * tile.k));
      arch::wait_for_previous_kernel();
      if (cluster.part == 0) sink.template prefetch<Workers>(work, tile.m, tile.n);
      const Strided a = k > 0 ? strided(params.a, work.batch, work.row, begin) : Strided{};
      const Strided b = k > 0 ? strided(params.b, work.batch, work.col, begin) : Strided{};
      multiply(Strided::pick(down, a, b), Strided::pick(down, b, a), lines, count, k, sums);

      if (cluster.parts > 1) {
        cluster.gather<Workers>(sums, cluster.part == 0 ? count : 0);
        Workers::sync();
      }
      TILEGEMM_NO_UNROLL
      for (int i = Workers::member(); i < count && cluster.part == 0; i += threads)
        sink.store(work, down ? i : 0, down ? 0 : i, sums[i]);
      if (cluster.parts > 1) ClusterSum::wait_for_readers();
      Workers::sync();
    }
  }

 private:
  struct Strided {
    const In* first;
    int64_t line_stride;
    int64_t k_stride;
    bool conjugated;

    // Field by field, or both would go to local memory.
    static TILEGEMM_DEVICE Strided pick(bool former, Strided x, Strided y) {
      return {former ? x.first : y.first, former ? x.line_stride : y.line_stride, former ? x.k_stride : y.k_stride,
              former ? x.conjugated : y.conjugated};
    }
  };

  // An entry of the matrix times one of the vector.
  struct Term {
    bool conjugates_x;
    bool conjugates_y;

    [[nodiscard]] TILEGEMM_DEVICE Sum add(In x, In y, Sum sum) const {
      return arch::multiply_add(conjugate_if(conjugates_x, convert<Sum>(x)),
                                conjugate_if(conjugates_y, convert<Sum>(y)), sum);
    }
  };

  template <class Operand>
  static TILEGEMM_DEVICE Strided strided(const Operand& input, int batch, int64_t line, int64_t k) {
    constexpr Major major = Operand::major;
    return {input.of_batch(batch) + input_offset<major>(line, k, input.ld), input_offset<major>(1, 0, input.ld),
            input_offset<major>(0, 1, input.ld), input.conjugated};
  }

  // Leaves the sums of the first `count` of `lines` in shared memory. Threads lie along whichever index runs through
  // memory, and each place of shared memory first gets one thread's part of a line's sum.
  static TILEGEMM_DEVICE void multiply(const Strided& matrix, const Strided& vector, int lines, int count, int k,
                                       Sum* sums) {
    const unsigned member = Workers::member();
    const bool along_k = lines < width || (matrix.k_stride == 1 && matrix.line_stride != 1);
    if (along_k) {
      const int lanes = max(threads / lines, 1);
      const auto lane = static_cast<int>(member) & (lanes - 1);
      TILEGEMM_NO_UNROLL
      for (auto line = static_cast<int>(member / lanes); line < lines; line += threads)
        sums[lane * lines + line] = dot(matrix, line, vector, lane, lanes, line < count ? k : 0);
    } else {
      const int lanes = lines / width;
      const int line = (static_cast<int>(member) & (lanes - 1)) * width;
      arch::store_array(sums + member * width, combine(matrix, line, count - line, vector,
                                                       static_cast<int>(member / lanes), threads / lanes, k));
    }
    // Four parts become one at each turn.
    TILEGEMM_NO_UNROLL
    for (int size = along_k ? threads : max_lines; size > lines;) {
      const int rest = max(size / 4, lines);
      Workers::sync();
      TILEGEMM_NO_UNROLL
      for (auto i = static_cast<int>(member); i < rest; i += threads) {
        const Sum half = sums[i] + sums[i + rest];
        sums[i] = 4 * rest > size ? half : half + (sums[i + 2 * rest] + sums[i + 3 * rest]);
      }
      size = rest;
    }
    Workers::sync();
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
           dot<1, in_flight>(term, x + done, matrix.k_stride, y + done, vector.k_stride, lane, lanes, k - done);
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

template <>
struct KernelFamily<Family::gemv> {
  template <KernelSpec S, class Links>
  using Kernel =
      GemvKernel<SchedulerOf<S.signature>, GlobalA<S.signature>, GlobalB<S.signature>, SinkOf<S.signature, Links>>;
};

}  // namespace tilegemm::detail
