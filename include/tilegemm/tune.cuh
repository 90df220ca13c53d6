// Finds the fastest policy for a product by timing the candidates on the caller's own inputs.
#pragma once

#include "tilegemm/runtime/timer.cuh"
#include "tilegemm/tilegemm.cuh"

namespace tilegemm {

// Takes gemm's arguments, and times the kernels that automatic choice has. No output is read or written. It waits for
// the stream, which must not be capturing.
template <Math M = Math::native, detail::AnyView A, detail::AnyView B, detail::AnyView C,
          class Epilogue = epilogue::Identity>
[[nodiscard]] static Tuning tune(const A& a, const B& b, const C& c, const Options& options = {},
                                 const Epilogue& functor = {}) {
  detail::Timer<detail::Gpu<>> timer;
  timer.note(
      detail::call<detail::Automatic<M>, detail::Gpu<>, false>(a, b, c, options, functor, timer.action()).status);
  return timer.result();
}

// The same for these policies. One that cannot run here is left out.
template <Policy First, Policy... Rest, detail::AnyView A, detail::AnyView B, detail::AnyView C,
          class Epilogue = epilogue::Identity>
[[nodiscard]] static Tuning tune(const A& a, const B& b, const C& c, const Options& options = {},
                                 const Epilogue& functor = {}) {
  detail::Timer<detail::Gpu<>> timer;
  const auto time = [&]<class Selector>(Selector /*policy*/) {
    timer.note(detail::call<Selector, detail::Gpu<>, false>(a, b, c, options, functor, timer.action()).status);
  };
  (time(detail::Explicit<First>{}), ..., time(detail::Explicit<Rest>{}));
  return timer.result();
}

}  // namespace tilegemm
