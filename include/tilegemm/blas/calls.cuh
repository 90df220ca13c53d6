// How the blas routines reach kernels: from the headers, or from the CMake target tilegemm::compiled.
#pragma once

// That target defines this. The routines then hold no kernels, and are plain C++.
#ifdef TILEGEMM_COMPILED
#include "tilegemm/blas/compiled.hpp"
#else
#include "tilegemm/algorithm/entrywise.cuh"
#include "tilegemm/method/complex/method.cuh"
#include "tilegemm/solve.cuh"
#endif
#include "tilegemm/blas/factors.hpp"
#include "tilegemm/blas/flags.hpp"

namespace tilegemm::detail {

// The factors take the place of the options' own.
template <Math M, AnyView A, AnyView B, AnyView C, class Alpha, class Beta>
static Status blas_product(const A& a, const B& b, const C& c, const Factors<Alpha, Beta>& factors,
                           const Options& options) {
  TILEGEMM_TRY(factors.check());
  return factors.apply(c, options, [&](const Options& scaled, const auto&... functor) {
#ifdef TILEGEMM_COMPILED
    if constexpr (sizeof...(functor) == 0) {
      return call_compiled<M>(a, b, c, scaled);
    } else if constexpr (!requires { gemm<M>(a, b, c, scaled, functor...); }) {
      static_assert(sizeof...(functor) == 0,
                    "tilegemm: tilegemm::compiled has no kernels for on_device: compile this file as CUDA, and include "
                    "<tilegemm/tilegemm.cuh> too");
      return Status{};
    } else
#endif
      return gemm<M>(a, b, c, scaled, functor...);
  });
}

// With Masked, the headers give it the kernels of a masked product of the same views, and compile no others.
template <class Operation, Math M, bool Masked, AnyView A, AnyView B>
static Status blas_in_place(const A& a, const B& b, const Options& options) {
#ifdef TILEGEMM_COMPILED
  return call_compiled_in_place<Operation, M>(a, b, options);
#else
  return in_place<Operation, M, Gpu<>, Masked>(a, b, options);
#endif
}

template <AnyView V>
static Status blas_change_entries(const V& view, EntryChange change, const ValueOf<V>* factor, Options options) {
#ifdef TILEGEMM_COMPILED
  options.stream = named_stream(options.stream);
  return compiled_change_entries(erase('C', view), change, factor, options);
#else
  return change_entries<ValueOf<V>, Gpu<> >(erase('C', view), change, factor, options);
#endif
}

// A product would call a square on the right B, so the arguments are first checked under the routine's names.
template <AnyView A, AnyView B, AnyView C>
Status check_right_side(const A& a, const B& b, const C& c, Complex<double> alpha) {
  return check_arguments(
      {erase('A', a), erase('B', b.transposed()), erase('C', c.transposed()), {.alpha = alpha == 0 ? 0.0 : 1.0}},
      false);
}

}  // namespace tilegemm::detail
