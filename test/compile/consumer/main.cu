// A user's whole program. With a GPU it checks a product, and without one that the refusal says so.
#include <cstdio>
#include <cstring>
#include <tilegemm/tilegemm.cuh>

namespace tg = tilegemm;

#ifndef KERNEL
#define KERNEL \
  tg::Policy { .block = {8, 8, 4}, .threads = {4, 8} }
#endif

int main() {
  float on_host[] = {1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 0, 0};
  float* data = on_host;
  const bool has_gpu = cudaMallocManaged(&data, sizeof on_host) == cudaSuccess;
  data = has_gpu ? static_cast<float*>(std::memcpy(data, on_host, sizeof on_host)) : on_host;

  const tg::Status status = tg::gemm<KERNEL>(tg::row_major(data, 2, 2), tg::row_major(data + 4, 2, 2),
                                             tg::row_major(data + 8, 2, 2), {.alpha = 2});
  std::puts(status.message());
  if (!has_gpu) return std::strstr(status.message(), "no CUDA driver or GPU") != nullptr && data[8] == 0 ? 0 : 1;
  return status.ok() && cudaDeviceSynchronize() == cudaSuccess && data[8] == 38 && data[11] == 100 ? 0 : 1;
}
