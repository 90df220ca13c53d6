// The panel kernel for outer products and others of very few terms, whose time goes into writing C. A block computes
// one small tile and ends, and needs so few registers that many hide each other's latency.
#pragma once

#include "tilegemm/arch/cluster.cuh"
#include "tilegemm/engine/global_params.cuh"

namespace tilegemm::detail {

inline constexpr Policy::Block lean_panel_block{8, 256, 4};

constexpr int lean_panel_blocks_per_sm(int sum_bytes) { return sum_bytes <= 8 ? 4 : 2; }

// A thread has one column of the tile.
template <class OperandA, class OperandB, class Sink>
struct LeanPanelKernel {
  using In = typename OperandA::Element;
  using Out = typename Sink::Out;
  using Sum = ScalarOf<In>;

  static constexpr int rows = lean_panel_block.m;

  static constexpr Target needs{75};
  static constexpr int threads = lean_panel_block.n;
  static constexpr int blocks_per_sm = lean_panel_blocks_per_sm(bytes_of<Sum>);

  struct Params {
    Cell origin;  // of the grid's first tile, from which x goes across C and y down it
    int first_batch;
    OperandA a;
    OperandB b;
    Sink sink;
  };

  static TILEGEMM_DEVICE void run(const Params& params, char* /*shared*/) {
    const auto& [origin, first_batch, a, b, sink] = params;
    const arch::ClusterPlace place = arch::cluster_place();
    const Coord first{origin.row + int64_t{place.y} * rows,
                      origin.col + int64_t{arch::block_index()} * threads + arch::thread_index(),
                      first_batch + place.z};
    const auto batch = static_cast<int>(first.batch);
    const int count = first.col < sink.c.cols ? sink.c.rows - static_cast<int>(first.row) : 0;
    arch::wait_for_previous_kernel();
    if (count == 0) return;

    Array<Sum, 1> sums[rows] = {};
    TILEGEMM_NO_UNROLL
    for (int k = 0; k < a.cols; ++k) {
      const In* const x = a.of_batch(batch) + input_offset<OperandA::major>(first.row, k, a.ld);
      const Sum y = conjugate_if(b.conjugated,
                                 convert<Sum>(b.of_batch(batch)[input_offset<OperandB::major>(first.col, k, b.ld)]));
      TILEGEMM_UNROLL
      for (int i = 0; i < rows; ++i) {
        const In entry = i < count ? x[input_offset<OperandA::major>(i, 0, a.ld)] : In{};
        sums[i][0] = arch::multiply_add(conjugate_if(a.conjugated, convert<Sum>(entry)), y, sums[i][0]);
      }
    }
    Out* const column = sink.c.of_batch(batch) + first.row * sink.c.ld + first.col;
    Array<Out, 1> old[rows] = {};
    TILEGEMM_UNROLL
    for (int i = 0; i < rows; ++i) {
      if (sink.beta != 0 && i < count) old[i][0] = column[i * sink.c.ld];
    }
    TILEGEMM_UNROLL
    for (int i = 0; i < rows; ++i) {
      const Coord at{first.row + i, first.col, first.batch};
      if (i < count) column[i * sink.c.ld] = convert<Out>(sink.template finish<true>(sums[i], old[i], at)[0]);
    }
  }
};

template <>
struct KernelFamily<Family::lean_panel> {
  template <KernelSpec S, class Links>
  using Kernel = LeanPanelKernel<GlobalA<S.signature>, GlobalB<S.signature>, SinkOf<S.signature, Links>>;
};

}  // namespace tilegemm::detail
