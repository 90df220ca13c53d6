// Factors a random matrix and a Gaussian kernel's covariance, checks each by its residual, and times it beside
// cuSOLVER. The order is the first argument, if there is one.
#include <cublas_v2.h>
#include <cusolverDn.h>

#include "cholesky.cuh"
#include "example.cuh"

namespace {

// Hashes a key to a uniform number in (-1, 1).
__device__ double noise(std::uint64_t key) {
  for (int round = 0; round < 3; ++round) key = (key ^ key >> 31U) * 0x9E3779B97F4A7C15ULL + 1;
  return static_cast<double>(key >> 11U) * 0x1p-52 - 1;
}

// The upper half is zero. The covariance is of random points in a square, a tenth of whose side is the kernel's length.
template <class T>
__global__ void fill(T* a, std::int64_t n, bool covariance) {
  const std::int64_t col = blockIdx.x;
  for (std::int64_t row = threadIdx.x; row < n; row += blockDim.x) {
    const double distance = hypot(noise(2 * row) - noise(2 * col), noise(2 * row + 1) - noise(2 * col + 1)) / 2;
    const double shift = row != col ? 0 : covariance ? 0.01 : static_cast<double>(n);
    const double entry = covariance ? exp(-50 * distance * distance) : noise(col * n + row);
    a[col * n + row] = static_cast<T>(row < col ? 0 : entry + shift);
  }
}

template <class T>
auto for_type(auto of_float, auto of_double) {
  return std::get<sizeof(T) / 8>(std::tuple(of_float, of_double));
}

template <tg::Math M, class T>
void run(const char* name, int n, bool covariance) {
  constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
  const std::size_t count = std::size_t{1} * n * n;
  const Array<T> a(count, 0);
  const Array<T> l(count, 0);
  const Array<int> info(1, 0);
  cublasHandle_t blas = nullptr;
  cusolverDnHandle_t solver = nullptr;
  int size = 0;
  require(cublasCreate(&blas) == 0 && cusolverDnCreate(&solver) == 0 &&
              for_type<T>(cusolverDnSpotrf_bufferSize, cusolverDnDpotrf_bufferSize)(solver, lower, n, l.data(), n,
                                                                                    &size) == 0,
          "setting up cuBLAS and cuSOLVER");
  const Array<T> workspace(size + 1, 0);
  fill<<<n, 256>>>(a.data(), n, covariance);

  const auto restore = [&] { require(cudaMemcpyAsync(l.data(), a.data(), count * sizeof(T), cudaMemcpyDefault)); };
  const auto ours = [&] { require(cholesky::factor<M>(tg::col_major(l.data(), n, n), nullptr)); };
  const auto theirs = [&] {
    require(for_type<T>(cusolverDnSpotrf, cusolverDnDpotrf)(solver, lower, n, l.data(), n, workspace.data(), size,
                                                            info.data()) == 0,
            "cuSOLVER");
  };
  std::printf("%s, order %d: ", name, n);
  race(nullptr, ours, theirs, "cuSOLVER", 5, restore);

  // A becomes A - L * transpose(L).
  restore();
  ours();
  const T factors[] = {-1, 1};
  T norms[2] = {};
  const auto norm = for_type<T>(cublasSnrm2_64, cublasDnrm2_64);
  require(norm(blas, count, a.data(), 1, &norms[0]) == 0 &&
              for_type<T>(cublasSsyrk, cublasDsyrk)(blas, lower, CUBLAS_OP_N, n, n, &factors[0], l.data(), n,
                                                    &factors[1], a.data(), n) == 0 &&
              norm(blas, count, a.data(), 1, &norms[1]) == 0,
          "cuBLAS");
  std::printf("  relative residual %.2g\n", norms[1] / norms[0]);
  require(norms[1] <= std::sqrt(n + 16.0) * std::numeric_limits<T>::epsilon() * norms[0], "the residual is too large");
  cusolverDnDestroy(solver);
  cublasDestroy(blas);
}

}  // namespace

int main(int argc, char** argv) {
  const long order = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 16384;
  require(order > 0 && order <= 46340, "the order must be a number from 1 to 46340");
  const auto n = static_cast<int>(order);
  run<tg::Math::native, float>("float", n, false);
  run<tg::Math::native, double>("double", n, false);
  run<tg::Math::emulated, float>("emulated float", n, false);
  run<tg::Math::emulated, float>("emulated float, a covariance", n, true);
}
