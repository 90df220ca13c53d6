// tilegemm: C = epilogue(alpha * A * B + beta * C) on raw device pointers. docs/interface.md is the manual.
#pragma once

#ifndef __CUDACC__
#error "tilegemm: compile this file as CUDA; host code can include <tilegemm/testing/simulator.hpp> instead"
#endif

#include "tilegemm/epilogue/functors.hpp"
#include "tilegemm/runtime/call.cuh"
#include "tilegemm/runtime/gpu.cuh"

namespace tilegemm {

// These are static so that each file runs the kernels that were built with its own -arch flags.

// Enqueues the product on options.stream, with a kernel of the library's choice.
template <Math M = Math::native, detail::AnyView A, detail::AnyView B, detail::AnyView C,
          class Epilogue = epilogue::Identity>
[[nodiscard]] static Status gemm(const A& a, const B& b, const C& c, const Options& options = {},
                                 const Epilogue& functor = {}) {
  return detail::call<detail::Automatic<M>, detail::Gpu<>, false>(a, b, c, options, functor).status;
}

// The same, with exactly the kernel that P describes.
template <Policy P, detail::AnyView A, detail::AnyView B, detail::AnyView C, class Epilogue = epilogue::Identity>
[[nodiscard]] static Status gemm(const A& a, const B& b, const C& c, const Options& options = {},
                                 const Epilogue& functor = {}) {
  return detail::call<detail::Explicit<P>, detail::Gpu<>, false>(a, b, c, options, functor).status;
}

// What gemm would do with these arguments. Launches nothing, and the pointers may be null.
template <Math M = Math::native, detail::AnyView A, detail::AnyView B, detail::AnyView C,
          class Epilogue = epilogue::Identity>
[[nodiscard]] static Plan plan(const A& a, const B& b, const C& c, const Options& options = {},
                               const Epilogue& functor = {}) {
  return detail::call<detail::Automatic<M>, detail::Gpu<>, true>(a, b, c, options, functor);
}

template <Policy P, detail::AnyView A, detail::AnyView B, detail::AnyView C, class Epilogue = epilogue::Identity>
[[nodiscard]] static Plan plan(const A& a, const B& b, const C& c, const Options& options = {},
                               const Epilogue& functor = {}) {
  return detail::call<detail::Explicit<P>, detail::Gpu<>, true>(a, b, c, options, functor);
}

}  // namespace tilegemm
