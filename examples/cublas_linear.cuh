// The usual way's product, for the examples that are timed beside it.
#pragma once

#include <cublas_v2.h>

#include "example.cuh"

using bf16 = __nv_bfloat16;

// y = x * transpose(weights). All three are row-major and packed.
template <class Out>
void cublas_linear(const bf16* x, const bf16* weights, Out* y, int tokens, int outputs, int inputs,
                   cudaStream_t stream = nullptr) {
  const auto check = [](cublasStatus_t status) {
    require(status == CUBLAS_STATUS_SUCCESS, cublasGetStatusString(status));
  };
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) check(cublasCreate(&handle));
  // With a workspace of its own, cuBLAS allocates nothing under capture.
  static const Array<char> workspace(32 << 20, 0);
  check(cublasSetStream(handle, stream));
  check(cublasSetWorkspace(handle, workspace.data(), workspace.size()));
  const float one = 1, zero = 0;
  check(cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, outputs, tokens, inputs, &one, weights, CUDA_R_16BF, inputs, x,
                     CUDA_R_16BF, inputs, &zero, y, std::is_same_v<Out, float> ? CUDA_R_32F : CUDA_R_16BF, outputs,
                     CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}

// A thread that moves 16 bytes at a time runs at the speed of memory.
struct alignas(16) Eight {
  bf16 values[8];
};
