// FP8, INT8 and four-bit elements, scaled views and quantising. docs/narrow.md is the manual. Under a host compiler it
// adds the same to the simulator.
#pragma once

#include "tilegemm/runtime/narrow_call.cuh"

#ifdef __CUDACC__
#include "tilegemm/tilegemm.cuh"

namespace tilegemm {

// Enqueues the rounding of x to the view's codes. An autoscaled view's scales are computed and written too.
template <detail::AnyView X, detail::AnyView V>
[[nodiscard]] static Status quantize(const X& x, const V& to, const Options& options = {}) {
  return detail::quantize<detail::Gpu<>>(x, to, options);
}

}  // namespace tilegemm
#else
#include "tilegemm/testing/simulator.hpp"

namespace tilegemm::testing {

// tilegemm::quantize on the host.
template <detail::AnyView X, detail::AnyView V>
[[nodiscard]] Status simulate_quantize(const X& x, const V& to, const Options& options = {}) {
  return detail::quantize<detail::Simulator>(x, to, options);
}

}  // namespace tilegemm::testing
#endif
