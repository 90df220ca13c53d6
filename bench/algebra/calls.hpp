// What the algebra rows run on the GPU, besides the routines of tilegemm::compiled. All matrices are packed and
// column-major.
#pragma once

#include <cuComplex.h>

#include <cstdint>
#include <tilegemm/core/math.hpp>
#include <tilegemm/core/status.hpp>

namespace bench {

enum class Entries {
  uniform,
  triangular,  // with a heavy diagonal, so that solutions stay near their right-hand sides in size
  definite,    // uniform and symmetric, with the order added to the diagonal
  covariance,  // a Gaussian kernel of length 0.1 on random points of the unit square, with 0.01 added to the diagonal
};

template <class Real>
void fill_entries(Real* matrix, std::int64_t rows, std::int64_t count, Entries entries, std::uint64_t seed);

// The norm of the difference, over the norm of `expected`.
template <class Real>
double relative_distance(const Real* found, const Real* expected, std::int64_t count);

template <class T>
tilegemm::Status emulated_gemm(cudaStream_t stream, int m, int n, int k, const T* a, const T* b, T* c);

tilegemm::Status emulated_solve(cudaStream_t stream, int m, int n, const float* a, float* b);

template <tilegemm::Math M, class T>
tilegemm::Status factor(cudaStream_t stream, int n, T* a);

}  // namespace bench
