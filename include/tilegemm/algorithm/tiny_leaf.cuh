// The kernel for a triangle so small that a warp would mostly idle on it. A thread takes one column of one batch's B.
#pragma once

#include "tilegemm/algorithm/leaf.cuh"

namespace tilegemm::detail {

inline constexpr int max_tiny_order = 8;
inline constexpr int tiny_leaf_threads = 128;

template <class T, class Operation>
struct TinyLeafKernel {
  static constexpr Target needs{75};
  static constexpr int threads = tiny_leaf_threads;
  static constexpr int blocks_per_sm = 8;

  using Params = typename LeafKernel<T, Operation>::Params;

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const int cols = params.b.matrix.cols;
    arch::wait_for_previous_kernel();
    TILEGEMM_NO_UNROLL
    for (int64_t index = int64_t{arch::block_index()} * threads + arch::thread_index();
         index < int64_t{cols} * params.batches; index += int64_t{arch::block_count()} * threads) {
      const int batch = small_quotient(index, cols);
      work_on_column(
          params, params.a.matrix.of_batch(batch) + params.a.first,
          params.b.matrix.of_batch(batch) + params.b.first + (index - int64_t{batch} * cols) * params.b.across,
          reinterpret_cast<T*>(shared) + arch::thread_index());
    }
  }

 private:
  // `kept` has what later rows need of each row: its result in a solve, and else its old entry.
  static TILEGEMM_DEVICE void work_on_column(const Params& params, const T* triangle, T* column, T* kept) {
    const Walked<const T>& a = params.a;
    const int order = params.b.matrix.rows;
    TILEGEMM_PRAGMA(unroll 4)
    for (int row = 0; row < order; ++row) kept[row * threads] = column[row * params.b.down];
    TILEGEMM_NO_UNROLL
    for (int row = 0; row < order; ++row, triangle += a.down) {
      const auto entry = [&](int col) { return conjugate_if(a.matrix.conjugated, triangle[col * a.across]); };
      const bool is_unit = a.matrix.mask.has_unit_diagonal();
      const T diagonal = is_unit ? T(1) : entry(row);
      T x = kept[row * threads];
      if (Operation::divides || !is_unit) x = (Operation::divides ? params.alpha : diagonal) * x;
      TILEGEMM_NO_UNROLL
      for (int col = 0; col < row; ++col)
        x = arch::multiply_add(Operation::divides ? -entry(col) : entry(col), kept[col * threads], x);
      if constexpr (Operation::divides) kept[row * threads] = x = is_unit ? x : Operation::quotient(x, diagonal);
      column[row * params.b.down] = Operation::divides ? x : params.alpha * x;
    }
  }
};

// Its variant is 1 for a solve.
template <>
struct KernelFamily<Family::tiny_leaf> {
  template <KernelSpec S, class Links>
  using Kernel =
      TinyLeafKernel<TypeOf<S.signature.a.element>, std::conditional_t<S.variant == 1, Substitution, Multiplication>>;
};

}  // namespace tilegemm::detail
