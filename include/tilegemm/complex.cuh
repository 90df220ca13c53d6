// Complex elements. docs/algebra.md is the manual. Under a host compiler it adds the same to the simulator.
#pragma once

#include <cuComplex.h>

#include <cuda/std/complex>

#include "tilegemm/method/complex/method.cuh"

#ifdef __CUDACC__
#include "tilegemm/tilegemm.cuh"
#else
#include "tilegemm/testing/simulator.hpp"
#endif

namespace tilegemm::detail {

template <IsComplex Scalar>
struct SeenAs<Scalar> : std::type_identity<::cuda::std::complex<RealOf<Scalar>>> {};

}  // namespace tilegemm::detail
