// Complex elements. docs/algebra.md is the manual. Under a host compiler it also includes the simulator, unless the
// runtime library is linked.
#pragma once

#include <cuComplex.h>

#include <cuda/std/complex>

#if defined(__CUDACC__) || defined(TILEGEMM_RUNTIME)
#include "tilegemm/tilegemm.cuh"
#else
#include "tilegemm/testing/simulator.hpp"
#endif

namespace tilegemm::detail {

template <IsComplex Scalar>
struct SeenAs<Scalar> : std::type_identity<::cuda::std::complex<RealOf<Scalar>>> {};

}  // namespace tilegemm::detail
