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

template <class Functor, class Scalar>
TILEGEMM_DEVICE Scalar call_epilogue(const Functor& functor, Scalar x, Coord at) {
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

// The epilogue's values for N neighbours in a row of C. `old` is their present content, or zeros if beta is 0.
template <bool WithBeta, class Problem, class Sum, int N>
TILEGEMM_DEVICE Run<typename Problem::Scalar, N> finish_run(const Problem& problem, const Run<Sum, N>& sums,
                                                            const Run<typename Problem::Out, N>& old, Coord first) {
  using Scalar = typename Problem::Scalar;
  if (problem.folded_rows != 0) {
    const auto row = static_cast<int>(first.row);
    first.batch = row / problem.folded_rows;
    first.row = row % problem.folded_rows;
  }
  Run<Scalar, N> values;
  TILEGEMM_UNROLL
  for (int i = 0; i < N; ++i) {
    Scalar x = problem.alpha * static_cast<Scalar>(sums[i]);
    if constexpr (WithBeta) x += problem.beta * convert<Scalar>(old[i]);
    values[i] = call_epilogue(problem.epilogue, x, Coord{first.row, first.col + i, first.batch});
  }
  return values;
}

template <int N, class Problem>
TILEGEMM_DEVICE Run<typename Problem::Out, N> load_old_run(const Problem& problem, const typename Problem::Out* at) {
  if (problem.beta == 0) return {};
  return arch::load_run<N>(at);
}

}  // namespace tilegemm::detail
