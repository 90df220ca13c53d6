// How the blas routines reach kernels.
#pragma once

// The CMake target tilegemm::compiled defines this. The routines then hold no kernels, and are plain C++.
#ifdef TILEGEMM_COMPILED
#include "tilegemm/blas/compiled.hpp"
#else
#include "tilegemm/solve.cuh"
#endif
#include "tilegemm/blas/factors.hpp"
#include "tilegemm/blas/flags.hpp"

namespace tilegemm::detail {

#ifdef TILEGEMM_COMPILED
using BlasPlace = Precompiled;
#else
using BlasPlace = UsualPlace;
#endif

// The factors take the place of the options' own.
template <Math M, AnyView A, AnyView B, AnyView C, class Alpha, class Beta>
static Status blas_product(const A& a, const B& b, const C& c, const Factors<Alpha, Beta>& factors,
                           const Options& options) {
  TILEGEMM_TRY(factors.check());
  return factors.apply(c, options, [&](const Options& scaled, const auto&... functor) {
#ifdef TILEGEMM_COMPILED
    if constexpr (sizeof...(functor) == 0) {
      return call<Automatic<M>, Precompiled, Purpose::run>(a, b, c, scaled, epilogue::Identity{}).status;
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

template <AnyView V>
static Status blas_change_entries(const V& view, EntryChange change, const ValueOf<V>* factor, const Options& options) {
  return Backend<BlasPlace>::template change_entries<spec_of<V>.element()>(erase('C', view), change, factor, options);
}

// A product would call a square on the right B, so the arguments are first checked under the routine's names.
template <AnyView A, AnyView B, AnyView C>
Status check_right_side(const A& a, const B& b, const C& c, Complex<double> alpha) {
  return check_arguments(
      {erase('A', a), erase('B', b.transposed()), erase('C', c.transposed()), {.alpha = alpha == 0 ? 0.0 : 1.0}},
      false);
}

}  // namespace tilegemm::detail
