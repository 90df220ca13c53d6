#include "calls.hpp"
#include "support/product.hpp"
#include "support/vector.hpp"

namespace bench {
namespace {

using std::int64_t;
using support::uniform;

constexpr int blocks = 1024;
constexpr int threads = 256;

__device__ double entry_at(int64_t index, int64_t rows, Entries entries, uint64_t seed) {
  const int64_t row = index % rows;
  const int64_t col = index / rows % rows;
  const auto order = static_cast<double>(rows);
  const auto apart = [&](int axis) { return (uniform(2 * row + axis) - uniform(2 * col + axis)) / 2; };
  switch (entries) {
    case Entries::triangular:
      return uniform(seed + index) / sqrt(order) + (row == col ? 2 : 0);
    case Entries::definite:
      return uniform(seed + max(row, col) * rows + min(row, col)) + (row == col ? order : 0);
    case Entries::covariance:
      return exp(-50 * (apart(0) * apart(0) + apart(1) * apart(1))) + (row == col ? 0.01 : 0);
    default:
      return uniform(seed + index);
  }
}

template <class Real>
__global__ void fill_kernel(Real* matrix, int64_t rows, int64_t count, Entries entries, uint64_t seed) {
  for (int64_t i = blockIdx.x * threads + threadIdx.x; i < count; i += blocks * threads)
    matrix[i] = static_cast<Real>(entry_at(i, rows, entries, seed));
}

template <class Real>
__global__ void add_squares(const Real* found, const Real* expected, int64_t count, double* sums) {
  double difference = 0;
  double norm = 0;
  for (int64_t i = blockIdx.x * threads + threadIdx.x; i < count; i += blocks * threads) {
    difference += pow(double{found[i]} - expected[i], 2);
    norm += pow(double{expected[i]}, 2);
  }
  atomicAdd(sums, difference);
  atomicAdd(sums + 1, norm);
}

}  // namespace

template <class Real>
void fill_entries(Real* matrix, int64_t rows, int64_t count, Entries entries, uint64_t seed) {
  fill_kernel<<<blocks, threads>>>(matrix, rows, count, entries, seed << 40U);
}

template <class Real>
double relative_distance(const Real* found, const Real* expected, int64_t count) {
  const support::Vector<double> sums({0, 0});
  add_squares<<<blocks, threads>>>(found, expected, count, sums.data());
  return std::sqrt(sums.values()[0] / sums.values()[1]);
}

template void fill_entries(float*, int64_t, int64_t, Entries, uint64_t);
template void fill_entries(double*, int64_t, int64_t, Entries, uint64_t);
template double relative_distance(const float*, const float*, int64_t);
template double relative_distance(const double*, const double*, int64_t);

}  // namespace bench
