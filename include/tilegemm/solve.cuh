// Triangular solves, and triangular products in place. docs/algebra.md is the manual. Under a host compiler it also
// includes the simulator, unless the runtime library is linked.
#pragma once

#if defined(__CUDACC__) || defined(TILEGEMM_RUNTIME)
#include "tilegemm/tilegemm.cuh"

namespace tilegemm {

// Enqueues work after which b holds X in A * X = alpha * B. For X * A, transpose both.
template <Math M = Math::native, detail::AnyView A, detail::AnyView B>
[[nodiscard]] static Status solve(const A& a, const B& b, const Options& options = {}) {
  return detail::in_place<detail::InPlace::solve, M, detail::UsualPlace>(a, b, options);
}

// The same, after which b holds alpha * A * B.
template <Math M = Math::native, detail::AnyView A, detail::AnyView B>
[[nodiscard]] static Status multiply_in_place(const A& a, const B& b, const Options& options = {}) {
  return detail::in_place<detail::InPlace::multiply, M, detail::UsualPlace>(a, b, options);
}

// For either of those: the plan of its product that needs the largest workspace. The pointers may be null.
template <Math M = Math::native, detail::AnyView A, detail::AnyView B>
[[nodiscard]] static Plan plan_solve(const A& a, const B& b, const Options& options = {}) {
  return detail::plan_in_place<M, detail::UsualPlace>(a, b, options);
}

}  // namespace tilegemm
#else
#include "tilegemm/testing/simulator.hpp"
#endif
