// Complex elements. docs/algebra.md is the manual. Under a host compiler it adds the same to the simulator.
#pragma once

#include <cuComplex.h>

#include <cuda/std/complex>

#if defined(__CUDACC__) || defined(TILEGEMM_RUNTIME)
#include "tilegemm/tilegemm.cuh"
#endif
#ifndef __CUDACC__
#include "tilegemm/testing/simulator.hpp"
#endif

namespace tilegemm::detail {

template <IsComplex Scalar>
struct SeenAs<Scalar> : std::type_identity<::cuda::std::complex<RealOf<Scalar>>> {};

}  // namespace tilegemm::detail
