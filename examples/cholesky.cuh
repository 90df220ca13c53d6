// A blocked Cholesky factorisation. A panel of columns is halved until it is narrow; then a small kernel factors its
// top, and a solve gives the rest.
#pragma once

#include <tilegemm/solve.cuh>

namespace cholesky {

namespace tg = tilegemm;

template <class T>
using Matrix = tg::View<T, tg::Layout::col_major>;

inline constexpr int leaf = 128;
inline constexpr int side = 16;  // of a block of threads

// Each thread keeps every 16th row and column in registers, and one column at a time goes through shared memory.
template <class T>
static __global__ void __launch_bounds__(side* side) factor_leaf(Matrix<T> a) {
  constexpr int own = leaf / side;
  __shared__ T columns[2][leaf];
  const auto x = static_cast<int>(threadIdx.x);
  const auto y = static_cast<int>(threadIdx.y);
  const auto n = static_cast<int>(a.cols());
  const auto for_each_entry = [&](const auto& visit) {
#pragma unroll
    for (int i = 0; i < own * own; ++i) {
      const int row = i % own * side + x;
      const int col = i / own * side + y;
      if (i % own >= i / own && row >= col && row < n) visit(i % own, i / own, a.data()[col * a.ld() + row]);
    }
  };
  T entries[own][own] = {};
  for_each_entry([&](int i, int j, const T& entry) { entries[i][j] = entry; });

#pragma unroll
  for (int band = 0; band < own; ++band) {
    for (int owner = 0; owner < min(side, n - band * side); ++owner) {
      T* const column = columns[owner % 2];
#pragma unroll
      for (int i = band; i < own; ++i) {
        if (y == owner) column[i * side + x] = entries[i][band];
      }
      __syncthreads();
      const T inverse = 1 / column[band * side + owner];
#pragma unroll
      for (int j = band; j < own; ++j) {
        const T factor = j > band || y > owner ? -column[j * side + y] * inverse : 0;
#pragma unroll
        for (int i = j; i < own; ++i) entries[i][j] = fma(column[i * side + x], factor, entries[i][j]);
      }
    }
  }

  // The roots are taken last, which keeps them out of the chain of steps. A pivot that is not positive gives NaN.
  __syncthreads();
#pragma unroll
  for (int j = 0; j < own; ++j) {
    if (x == y) columns[0][j * side + y] = sqrt(entries[j][j]);
  }
  __syncthreads();
  for_each_entry([&](int i, int j, T& entry) { entry = entries[i][j] / columns[0][j * side + y]; });
}

// Overwrites the lower half of a positive definite matrix with L, where A = L * transpose(L). The other half is not
// touched. A taller view is the first columns of such a matrix.
template <tg::Math M, class T>
static tg::Status factor(const Matrix<T>& a, cudaStream_t stream) {
  const std::int64_t m = a.rows();
  const std::int64_t n = a.cols();
  if (n <= leaf) {
    const Matrix<T> top = a.block(0, 0, n, n);
    factor_leaf<<<1, dim3(side, side), 0, stream>>>(top);
    return tg::solve<M>(top.lower(), a.block(n, 0, m - n, n).transposed(), {.stream = stream});
  }
  const std::int64_t half = (n / leaf + 1) / 2 * leaf;
  if (const tg::Status status = factor<M>(a.block(0, 0, m, half), stream); !status.ok()) return status;
  const Matrix<T> done = a.block(half, 0, m - half, half);
  const Matrix<T> rest = a.block(half, half, m - half, n - half);
  const tg::Status status = tg::gemm<M>(done, done.block(0, 0, n - half, half).transposed(), rest.lower(),
                                        {.alpha = -1, .beta = 1, .stream = stream});
  return status.ok() ? factor<M>(rest, stream) : status;
}

}  // namespace cholesky
