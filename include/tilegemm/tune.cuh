// Finds the fastest policy for a product by timing the candidates on the caller's own inputs.
#pragma once

#ifndef __CUDACC__
#error "tilegemm: compile a file that tunes as CUDA"
#endif

#include "tilegemm/backend/timer.cuh"
#include "tilegemm/tilegemm.cuh"

namespace tilegemm {
namespace detail {

template <class... Selectors, class A, class B, class C, class Epilogue>
static Tuning tune(const A& a, const B& b, const C& c, Options options, const Epilogue& functor) {
  options.stream = named_stream(options.stream);
  Timer timer;
  (timer.note(call<Selectors, Gpu<>, Purpose::tune>(a, b, c, options, functor, timer.action()).status), ...);
  return timer.result();
}

}  // namespace detail

// Takes gemm's arguments, and times the kernels that automatic choice has. No output is read or written. It waits for
// the stream, which must not be capturing.
template <Math M = Math::native, detail::AnyView A, detail::AnyView B, detail::AnyView C,
          class Epilogue = epilogue::Identity>
[[nodiscard]] static Tuning tune(const A& a, const B& b, const C& c, const Options& options = {},
                                 const Epilogue& functor = {}) {
  return detail::tune<detail::Automatic<M>>(a, b, c, options, functor);
}

// The same for these policies. One that cannot run here is left out.
template <Policy First, Policy... Rest, detail::AnyView A, detail::AnyView B, detail::AnyView C,
          class Epilogue = epilogue::Identity>
[[nodiscard]] static Tuning tune(const A& a, const B& b, const C& c, const Options& options = {},
                                 const Epilogue& functor = {}) {
  return detail::tune<detail::Explicit<First>, detail::Explicit<Rest>...>(a, b, c, options, functor);
}

}  // namespace tilegemm
