// The products across GPUs of release 0.2.0, on one rank. Without a GPU it ends as skipped.
#include <tilegemm/nccl.cuh>

#include "program.hpp"

int main() {
  float* p = nullptr;
  if (cudaMallocManaged(&p, 12 * sizeof(float)) != cudaSuccess) {
    EXPECT(std::getenv("TILEGEMM_REQUIRE_GPU") == nullptr);
    return 77;
  }
  for (int i = 0; i < 12; ++i) p[i] = static_cast<float>(i + 1);
  const auto a = tg::row_major(p, 2, 2);
  const auto b = tg::row_major(p + 4, 2, 2);
  const auto c = tg::row_major(p + 8, 2, 2);
  const auto gives = [&](const tg::Status& status, std::initializer_list<double> expected) {
    return status.ok() && cudaDeviceSynchronize() == cudaSuccess && holds(p + 8, expected);
  };

  constexpr tg::nccl::Share last = tg::nccl::share(7, 2, 1);
  static_assert(last.first == 4 && last.count == 3);
  ncclComm_t comm = nullptr;
  EXPECT(ncclCommInitAll(&comm, 1, nullptr) == ncclSuccess);
  EXPECT(gives(tg::nccl::all_gather_gemm(comm, a, b, c), {19, 22, 43, 50}));
  EXPECT(gives(tg::nccl::gemm_reduce_scatter(comm, a, b, c, {.beta = 1}), {38, 44, 86, 100}));
  EXPECT(gives(tg::nccl::summa(comm, comm, 2, a, b, c, {.alpha = -1}), {-19, -22, -43, -50}));
  static_assert(tg::StatusCode::nccl_error != tg::StatusCode::ok);
  return ncclCommDestroy(comm) == ncclSuccess ? 0 : 1;
}
