// tilegemm: C = epilogue(alpha * A * B + beta * C) on raw device pointers. docs/interface.md is the manual.
#pragma once

#ifndef __CUDACC__
#error "tilegemm: compile this file as CUDA; host code can include <tilegemm/testing/simulator.hpp> instead"
#endif

#include "tilegemm/epilogue/links.hpp"
#include "tilegemm/runtime/call.cuh"
#include "tilegemm/runtime/gpu.cuh"
#include "tilegemm/runtime/prepare.cuh"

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

// The memory that `prepare` needs for this input, at any address. 0 if the math has nothing to prepare.
template <Math M, detail::AnyView V>
[[nodiscard]] std::size_t prepared_bytes(Operand operand, const V& view) {
  if constexpr (detail::check_math<true, detail::ValueOf<V>, M>()) {
    return detail::bytes_to_prepare<detail::MethodFor<detail::ValueOf<V>, M>>(operand, view);
  } else {
    return 0;
  }
}

// Enqueues the pass that M makes over an input before each product. Calls that are given the resulting view skip it,
// and need both `memory` and the input to stay as they are.
template <Math M, detail::AnyView V>
[[nodiscard]] static Prepared<V> prepare(Operand operand, const V& view, const Workspace& memory,
                                         cudaStream_t stream = nullptr) {
  if constexpr (detail::check_math<true, detail::ValueOf<V>, M>()) {
    return detail::prepare<detail::MethodFor<detail::ValueOf<V>, M>, detail::Gpu<>>(operand, view, memory, stream);
  } else {
    return {};
  }
}

}  // namespace tilegemm
