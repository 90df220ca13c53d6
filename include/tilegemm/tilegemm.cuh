// tilegemm: C = epilogue(alpha * A * B + beta * C) on raw device pointers. docs/interface.md is the manual.
#pragma once

#if !defined(__CUDACC__) && !defined(TILEGEMM_RUNTIME)
#error \
    "tilegemm: compile this file as CUDA, or link tilegemm::runtime; host code can include <tilegemm/testing/simulator.hpp> instead"
#endif

#include "tilegemm/backend/places.cuh"

namespace tilegemm {

// These are static so that each file runs the kernels that were built with its own -arch flags.

// Enqueues the product on options.stream, with a kernel of the library's choice.
template <Math M = Math::native, detail::AnyView A, detail::AnyView B, detail::AnyView C,
          class Epilogue = epilogue::Identity>
[[nodiscard]] static Status gemm(const A& a, const B& b, const C& c, const Options& options = {},
                                 const Epilogue& functor = {}) {
  return detail::call<detail::Automatic<M>, detail::PlaceFor<A, Epilogue>, detail::Purpose::run>(a, b, c, options,
                                                                                                 functor)
      .status;
}

// The same, with exactly the kernel that P describes.
template <Policy P, detail::AnyView A, detail::AnyView B, detail::AnyView C, class Epilogue = epilogue::Identity>
[[nodiscard]] static Status gemm(const A& a, const B& b, const C& c, const Options& options = {},
                                 const Epilogue& functor = {}) {
  return detail::call<detail::Explicit<P>, detail::OwnFile, detail::Purpose::run>(a, b, c, options, functor).status;
}

// What gemm would do with these arguments. Launches nothing, and the pointers may be null.
template <Math M = Math::native, detail::AnyView A, detail::AnyView B, detail::AnyView C,
          class Epilogue = epilogue::Identity>
[[nodiscard]] static Plan plan(const A& a, const B& b, const C& c, const Options& options = {},
                               const Epilogue& functor = {}) {
  return detail::call<detail::Automatic<M>, detail::PlaceFor<A, Epilogue>, detail::Purpose::plan>(a, b, c, options,
                                                                                                  functor);
}

template <Policy P, detail::AnyView A, detail::AnyView B, detail::AnyView C, class Epilogue = epilogue::Identity>
[[nodiscard]] static Plan plan(const A& a, const B& b, const C& c, const Options& options = {},
                               const Epilogue& functor = {}) {
  return detail::call<detail::Explicit<P>, detail::OwnFile, detail::Purpose::plan>(a, b, c, options, functor);
}

// The memory that `prepare` needs for this input, at any address. 0 if the math has nothing to prepare.
template <Math M, detail::AnyView V>
[[nodiscard]] static std::size_t prepared_bytes(Operand operand, const V& view) {
  return detail::prepared_bytes<M, detail::UsualPlace>(operand, view);
}

// Enqueues the pass that M makes over an input before each product. Calls that are given the resulting view skip it,
// and need both `memory` and the input to stay as they are.
template <Math M, detail::AnyView V>
[[nodiscard]] static Prepared<V> prepare(Operand operand, const V& view, const Workspace& memory,
                                         cudaStream_t stream = nullptr) {
  return detail::prepare<M, detail::UsualPlace>(operand, view, memory, stream);
}

// Returns idle scratch memory to the driver, on every device. Memory of calls that the host has not yet seen finish
// stays, so synchronise first.
[[maybe_unused]] static inline Status release_scratch() {
#ifdef __CUDACC__
  TILEGEMM_TRY(detail::trim_scratch_pools());
#endif
#ifdef TILEGEMM_RUNTIME
  TILEGEMM_TRY(detail::from_c(tilegemm_release_scratch()));
#endif
  return {};
}

}  // namespace tilegemm
