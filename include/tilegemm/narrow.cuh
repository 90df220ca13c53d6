// FP8, INT8 and four-bit elements, scaled views and quantising. docs/narrow.md is the manual. Under a host compiler it
// also includes the simulator, unless the runtime library is linked.
#pragma once

#include "tilegemm/backend/typed.hpp"
#include "tilegemm/core/scaled_view.hpp"

#if defined(__CUDACC__) || !defined(TILEGEMM_RUNTIME)
#include "tilegemm/method/narrow/kernels.cuh"
#endif

template <class Call>
struct tilegemm::detail::NarrowSupport {};

#if defined(__CUDACC__) || defined(TILEGEMM_RUNTIME)
#include "tilegemm/tilegemm.cuh"

namespace tilegemm {

// Enqueues the rounding of x to the view's codes. An autoscaled view's scales are computed and written too.
template <detail::AnyView X, detail::AnyView V>
[[nodiscard]] static Status quantize(const X& x, const V& to, const Options& options = {}) {
  return detail::quantize<detail::UsualPlace>(x, to, options);
}

}  // namespace tilegemm
#else
#include "tilegemm/testing/simulator.hpp"
#endif
