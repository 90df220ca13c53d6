// The gemv kernel for small products, in which a block computes one tile and ends. The host has worked out which input
// is the matrix, so that the first load waits for few instructions.
#pragma once

#include "tilegemm/arch/cluster.cuh"
#include "tilegemm/core/kernel_spec.hpp"
#include "tilegemm/epilogue/sinks.cuh"
#include "tilegemm/tile/gemv_product.cuh"

namespace tilegemm::detail {

template <class T>
struct GemvInput {
  DeviceMatrix<const T> memory;
  int64_t line_stride;
  int64_t k_stride;
  int first_line;  // of the grid's first tile
  int end_line;
};

template <class In, class Sink>
struct LeanGemvKernel {
  using Product = GemvProduct<In>;
  using Sum = typename Product::Sum;
  using Out = typename Sink::Out;

  static constexpr Target needs{75};
  static constexpr int threads = gemv_threads;
  static constexpr int blocks_per_sm = gemv_blocks_per_sm(bytes_of<Sum>);

  // The grid's x goes along the matrix's lines, and its y through the vectors.
  struct Params {
    GemvInput<In> matrix;
    GemvInput<In> vector;
    int lines;  // of a tile
    int first_batch;
    bool is_a_the_matrix;
    Sink sink;
  };

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const Sink& sink = params.sink;
    const arch::ClusterPlace place = arch::cluster_place();
    const int line = params.matrix.first_line + arch::block_index() * params.lines;
    const int vector = params.vector.first_line + static_cast<int>(place.y);
    const int batch = params.first_batch + static_cast<int>(place.z);
    const int count = min(params.lines, params.matrix.end_line - line);
    const int k = params.matrix.memory.cols;
    const int own = Product::Workers::member();
    const int64_t own_line = int64_t{line} + own;
    const Coord at{params.is_a_the_matrix ? own_line : vector, params.is_a_the_matrix ? vector : own_line, batch};

    arch::wait_for_previous_kernel();
    Out* const entry = own < count ? sink.c.of_batch(batch) + at.row * sink.c.ld + at.col : nullptr;
    Array<Out, 1> old = {};
    if (own < count && sink.beta != 0) old[0] = *entry;
    const auto sums = Product::multiply(strided(params.matrix, batch, line), strided(params.vector, batch, vector),
                                        params.lines, count, k, reinterpret_cast<Sum*>(shared));
    if (own < count) *entry = convert<Out>(sink.template finish<true>(Array<Sum, 1>{{sums.total(own)}}, old, at)[0]);
  }

 private:
  // With no terms an input may be a null pointer.
  static TILEGEMM_DEVICE typename Product::Strided strided(const GemvInput<In>& input, int batch, int line) {
    if (input.memory.cols == 0) return {};
    return {input.memory.of_batch(batch) + line * input.line_stride, input.line_stride, input.k_stride,
            input.memory.conjugated};
  }
};

template <>
struct KernelFamily<Family::lean_gemv> {
  template <KernelSpec S, class Links>
  using Kernel = LeanGemvKernel<TypeOf<S.signature.a.element>, SinkOf<S.signature, Links>>;
};

}  // namespace tilegemm::detail
