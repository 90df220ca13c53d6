// A user's host file that only links the kernels. With a GPU it checks a product, and without one the refusal.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstring>
#include <tilegemm/blas.cuh>

static_assert(TILEGEMM_VERSION >= 200);

int main() {
  double on_host[] = {1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 0, 0};
  void* memory = nullptr;
  const bool has_gpu = cudaMallocManaged(&memory, sizeof on_host, cudaMemAttachGlobal) == cudaSuccess;
  double* const data = has_gpu ? static_cast<double*>(std::memcpy(memory, on_host, sizeof on_host)) : on_host;

  using tilegemm::blas::Op;
  const tilegemm::Status status =
      tilegemm::blas::gemm(nullptr, Op::n, Op::n, 2, 2, 2, 1, data, 2, data + 4, 2, 0, data + 8, 2);
  std::puts(status.message());
  if (!has_gpu) return std::strstr(status.message(), "no CUDA driver or GPU") != nullptr ? 0 : 1;
  return status.ok() && cudaDeviceSynchronize() == cudaSuccess && data[8] == 23 && data[11] == 46 ? 0 : 1;
}
