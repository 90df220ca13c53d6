// k-means that never forms the distance matrix. The nearest centre has the least |centre|^2 - 2 * point . centre. The
// usual way stores all those products, and searches them in a kernel.
#include <cub/warp/warp_reduce.cuh>

#include "cublas_linear.cuh"

namespace {

constexpr int points = 262144, centres = 1024, features = 128;

// Each block adds one point to its centre's sum.
__global__ void add_up(const bf16* x, const std::int64_t* nearest, float* sums, float* counts) {
  atomicAdd(sums + nearest[blockIdx.x] * features + threadIdx.x, x[blockIdx.x * features + threadIdx.x]);
  if (threadIdx.x == 0) atomicAdd(counts + nearest[blockIdx.x], 1);
}

// Each thread moves one centre. A centre that has no points stays where it is.
__global__ void move_centres(const float* sums, const float* counts, bf16* means, float* norms) {
  const unsigned centre = blockIdx.x * blockDim.x + threadIdx.x;
  norms[centre] = 0;
  for (unsigned i = centre * features; i < (centre + 1) * features; ++i) {
    if (counts[centre] > 0) means[i] = sums[i] / counts[centre];
    norms[centre] += static_cast<float>(means[i]) * static_cast<float>(means[i]);
  }
}

// Each warp finds the nearest centre of one point.
__global__ void search(const float* products, const float* norms, std::int64_t* nearest) {
  using Best = cub::KeyValuePair<unsigned, float>;
  __shared__ cub::WarpReduce<Best>::TempStorage temp[8];
  const std::int64_t point = blockIdx.x * 8 + threadIdx.y;
  Best best{0, INFINITY};
  for (unsigned centre = threadIdx.x; centre < centres; centre += 32)
    best = cub::ArgMin{}(best, {centre, norms[centre] - 2 * products[point * centres + centre]});
  best = cub::WarpReduce<Best>(temp[threadIdx.y]).Reduce(best, cub::ArgMin{});
  if (threadIdx.x == 0) nearest[point] = best.key;
}

}  // namespace

int main() {
  namespace ep = tg::epilogue;
  const Array<bf16> x(points * features), means(centres * features);
  const Array<float> norms(centres, 0), products(std::size_t{points} * centres, 0);
  const Array<std::int64_t> ours(points, 0), theirs(points, 0);

  const auto assign = [&] {
    require(tg::gemm(tg::row_major(x.data(), points, features), tg::col_major(means.data(), features, centres),
                     tg::discard(points, centres), {.alpha = -2},
                     ep::chain(ep::col_bias(norms.data()), ep::reduce_rows(ep::ArgMin{}, ours.data()))));
  };
  const auto usual = [&] {
    cublas_linear(x.data(), means.data(), products.data(), points, centres, features);
    search<<<points / 8, dim3(32, 8)>>>(products.data(), norms.data(), theirs.data());
  };

  for (int iteration = 0; iteration < 5; ++iteration) {
    const Array<float> sums(centres * features, 0), counts(centres, 0);
    if (iteration > 0) add_up<<<points, features>>>(x.data(), ours.data(), sums.data(), counts.data());
    move_centres<<<centres / 128, 128>>>(sums.data(), counts.data(), means.data(), norms.data());
    assign();
  }

  // The two ways may choose differently between centres that are equally near but for rounding.
  usual();
  const std::vector<float> all_x = x.to_host(), all_means = means.to_host();
  const auto distances = [&](const std::vector<float>& nearest) {
    std::vector<float> squares(points);
    for (int i = 0; i < points * features; ++i) {
      const float difference =
          all_x[i] - all_means.at(static_cast<int>(nearest[i / features]) * features + i % features);
      squares[i / features] += difference * difference;
    }
    return squares;
  };
  require_close(distances(ours.to_host()), distances(theirs.to_host()), 1e-6);
  race(nullptr, assign, usual);
}
