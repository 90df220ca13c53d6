// From a sum of products to an element of C: alpha, beta, the caller's functor and rounding.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/core/options.hpp"
#include "tilegemm/core/problem.hpp"

namespace tilegemm::detail {

// Gives a functor the caller's coordinates when a column-major C is computed as its transpose.
template <class Functor>
struct TransposedEpilogue {
  Functor functor;
};

// The functor may be for the device alone, if this is never called on the host.
#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
template <class Functor, class Scalar>
TILEGEMM_HOST_DEVICE Scalar call_epilogue(const Functor& functor, Scalar x, Coord at) {
  // Checked here because only device code sees the true type of a device lambda.
#if defined(__CUDA_ARCH__) || !defined(__CUDACC__)
  static_assert(std::is_trivially_copyable_v<Functor>, "tilegemm: an epilogue must be trivially copyable");
  using Result = std::remove_cvref_t<decltype(const_cast<Functor&>(functor)(x, at))>;
  static_assert(std::is_floating_point_v<Result> && sizeof(Result) >= sizeof(Scalar),
                "tilegemm: an epilogue must not return a type narrower than x, which is double for double products "
                "and float otherwise");
#endif
  if constexpr (requires { functor(x, at); }) {
    return static_cast<Scalar>(functor(x, at));
  } else {
    Functor copy = functor;
    return static_cast<Scalar>(copy(x, at));
  }
}

template <class Functor, class Scalar>
TILEGEMM_DEVICE Scalar call_epilogue(const TransposedEpilogue<Functor>& transposed, Scalar x, Coord at) {
  return call_epilogue(transposed.functor, x, Coord{at.col, at.row, at.batch});
}

// Undoes the stacking of batches, and the cutting of a long batch into pieces.
template <class Problem>
TILEGEMM_DEVICE Coord callers_coord(const Problem& problem, Coord at) {
  if (problem.folded_rows == 0) return {at.row, at.col, at.batch + problem.first_batch};
  const auto row = static_cast<int>(at.row);
  return {row % problem.folded_rows, at.col, row / problem.folded_rows};
}

// The epilogue's values for N elements in a row of C, which come in groups of Together neighbours, Spacing columns
// apart. `old` is their present content, or zeros if beta is 0.
template <bool WithBeta, int Together = 1, int Spacing = 1, class Problem, class Sum, int N>
TILEGEMM_DEVICE Array<typename Problem::Scalar, N> finish_array(const Problem& problem, const Array<Sum, N>& sums,
                                                                const Array<typename Problem::Out, N>& old,
                                                                Coord first) {
  using Scalar = typename Problem::Scalar;
  first = callers_coord(problem, first);
  Array<Scalar, N> values;
  TILEGEMM_UNROLL
  for (int i = 0; i < N; ++i) {
    Scalar x = problem.alpha * static_cast<Scalar>(sums[i]);
    if constexpr (WithBeta) x += problem.beta * convert<Scalar>(old[i]);
    values[i] = call_epilogue(problem.epilogue, x,
                              Coord{first.row, first.col + i / Together * Spacing + i % Together, first.batch});
  }
  return values;
}

template <int N, class Problem>
TILEGEMM_DEVICE Array<typename Problem::Out, N> load_old_run(const Problem& problem, const typename Problem::Out* at) {
  if (problem.beta == 0) return {};
  return arch::load_array<N>(at);
}

}  // namespace tilegemm::detail
