// Runs the real source of every kernel on the host, on host pointers, as on an H100. Build it with
// -fsanitize=address,undefined to try a policy or an epilogue without a GPU.
#pragma once

#include "tilegemm/backend/in_file.hpp"
#include "tilegemm/testing/simulator/device.hpp"

// For a file that links the runtime, narrow.cuh leaves these out.
#ifdef TILEGEMM_RUNTIME
#include "tilegemm/method/narrow/kernels.cuh"
#endif

namespace tilegemm::testing {

// Seeds this thread's later calls: the order in which blocks and warps run, and asynchronous work lands. It begins as
// 0.
inline void set_seed(std::uint64_t seed) { detail::Simulator::seed() = seed; }

// For this thread's later calls: ampere_rounding, hopper_rounding, or {} for exact sums, as at first.
inline void set_half_rounding(HalfRounding rounding) { detail::sim::half_rounding() = rounding; }

// tilegemm::gemm on the host. The result is there when the call returns.
template <Math M = Math::native, detail::AnyView A, detail::AnyView B, detail::AnyView C,
          class Epilogue = epilogue::Identity>
[[nodiscard]] Status simulate(const A& a, const B& b, const C& c, const Options& options = {},
                              const Epilogue& functor = {}) {
  return detail::call<detail::Automatic<M>, detail::Simulator, detail::Purpose::run>(a, b, c, options, functor).status;
}

template <Policy P, detail::AnyView A, detail::AnyView B, detail::AnyView C, class Epilogue = epilogue::Identity>
[[nodiscard]] Status simulate(const A& a, const B& b, const C& c, const Options& options = {},
                              const Epilogue& functor = {}) {
  return detail::call<detail::Explicit<P>, detail::Simulator, detail::Purpose::run>(a, b, c, options, functor).status;
}

// tilegemm::quantize on the host. It needs narrow.cuh.
template <detail::AnyView X, detail::AnyView V>
[[nodiscard]] Status simulate_quantize(const X& x, const V& to, const Options& options = {}) {
  return detail::quantize<detail::Simulator>(x, to, options);
}

// tilegemm::solve and tilegemm::multiply_in_place on the host.
template <Math M = Math::native, detail::AnyView A, detail::AnyView B>
[[nodiscard]] Status simulate_solve(const A& a, const B& b, const Options& options = {}) {
  return detail::in_place<detail::InPlace::solve, M, detail::Simulator>(a, b, options);
}

template <Math M = Math::native, detail::AnyView A, detail::AnyView B>
[[nodiscard]] Status simulate_multiply_in_place(const A& a, const B& b, const Options& options = {}) {
  return detail::in_place<detail::InPlace::multiply, M, detail::Simulator>(a, b, options);
}

}  // namespace tilegemm::testing
