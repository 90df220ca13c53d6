// The gemv kernel. A tile is part of one column or one row of C, so one input is a matrix that is read once, straight
// into registers, and the other a vector.
#pragma once

#include "tilegemm/engine/global_params.cuh"
#include "tilegemm/tile/cluster_sum.cuh"
#include "tilegemm/tile/gemv_product.cuh"

namespace tilegemm::detail {

// The tile's size and direction are run-time values.
template <class Scheduler, class OperandA, class OperandB, class Sink>
struct GemvKernel {
  using In = typename OperandA::Element;
  using Sum = ScalarOf<In>;
  using Params = GlobalParams<Scheduler, OperandA, OperandB, Sink>;

  static constexpr Target needs{75};
  static constexpr int threads = gemv_threads;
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
      auto partial = GemvProduct<In>::multiply(pick(down, a, b), pick(down, b, a), lines, count, k, sums);

      if (cluster.parts > 1) {
        TILEGEMM_NO_UNROLL
        for (int i = Workers::member(); i < count; i += threads) sums[i] = partial.total(i);
        partial.parts = 1;
        cluster.gather<Workers>(sums, cluster.part == 0 ? count : 0);
        Workers::sync();
      }
      TILEGEMM_NO_UNROLL
      for (int i = Workers::member(); i < count && cluster.part == 0; i += threads)
        sink.store(work, down ? i : 0, down ? 0 : i, partial.total(i));
      if (cluster.parts > 1) ClusterSum::wait_for_readers();
      Workers::sync();
    }
  }

 private:
  using Strided = typename GemvProduct<In>::Strided;

  // Selects field by field, or both structs would go to local memory.
  static TILEGEMM_DEVICE Strided pick(bool former, Strided x, Strided y) {
    return {former ? x.first : y.first, former ? x.line_stride : y.line_stride, former ? x.k_stride : y.k_stride,
            former ? x.conjugated : y.conjugated};
  }

  template <class Operand>
  static TILEGEMM_DEVICE Strided strided(const Operand& input, int batch, int64_t line, int64_t k) {
    constexpr Major major = Operand::major;
    return {input.of_batch(batch) + input_offset<major>(line, k, input.ld), input_offset<major>(1, 0, input.ld),
            input_offset<major>(0, 1, input.ld), input.conjugated};
  }
};

template <>
struct KernelFamily<Family::gemv> {
  template <KernelSpec S, class Links>
  using Kernel =
      GemvKernel<SchedulerOf<S.signature>, GlobalA<S.signature>, GlobalB<S.signature>, SinkOf<S.signature, Links>>;
};

}  // namespace tilegemm::detail
