// A linear layer with an activation of your own, captured in a CUDA graph. The usual way is cuBLAS and then a kernel.
#include <cublas_v2.h>

#include "example.cuh"

namespace {

using bf16 = __nv_bfloat16;

constexpr std::int64_t tokens = 8192, inputs = 1024, outputs = 4096;

struct BiasAndSquaredRelu {
  const float* bias;

  __host__ __device__ float operator()(float x, tg::Coord at) const {
    const float positive = fmaxf(x + bias[at.col], 0);
    return positive * positive;
  }
};

// A thread takes 16 bytes, so this runs at the speed of memory.
__global__ void activate(bf16* y, BiasAndSquaredRelu activation) {
  struct alignas(16) Eight {
    bf16 values[8];
  };
  const std::int64_t first = (std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x) * 8;
  Eight eight = *reinterpret_cast<Eight*>(y + first);
  for (int i = 0; i < 8; ++i) eight.values[i] = activation(eight.values[i], {first / outputs, first % outputs + i, 0});
  *reinterpret_cast<Eight*>(y + first) = eight;
}

}  // namespace

int main() {
  const Array<bf16> x(tokens * inputs), weights(outputs * inputs, 1.0F / 32);
  const Array<bf16> ours(tokens * outputs, 0), theirs(tokens * outputs, 0);
  const Array<float> bias(outputs);
  const BiasAndSquaredRelu activation{bias.data()};
  cudaStream_t stream = nullptr;
  require(cudaStreamCreate(&stream));

  cudaGraphExec_t fused = capture(stream, [&] {
    require(tg::gemm(tg::row_major(x.data(), tokens, inputs),
                     tg::row_major(weights.data(), outputs, inputs).transposed(),
                     tg::row_major(ours.data(), tokens, outputs), {.stream = stream}, activation));
  });

  const auto check = [](cublasStatus_t status) {
    require(status == CUBLAS_STATUS_SUCCESS, cublasGetStatusString(status));
  };
  constexpr std::size_t workspace_bytes = 32 << 20;
  const Array<char> workspace(workspace_bytes, 0);
  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle));
  check(cublasSetStream(handle, stream));
  check(cublasSetWorkspace(handle, workspace.data(), workspace_bytes));
  cudaGraphExec_t usual = capture(stream, [&] {
    const float one = 1, zero = 0;
    check(cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, outputs, tokens, inputs, &one, weights.data(), CUDA_R_16BF,
                       inputs, x.data(), CUDA_R_16BF, inputs, &zero, theirs.data(), CUDA_R_16BF, outputs,
                       CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    activate<<<tokens * outputs / 8 / 256, 256, 0, stream>>>(theirs.data(), activation);
  });

  require(cudaGraphLaunch(fused, stream));
  require(cudaGraphLaunch(usual, stream));
  // The usual way rounds to bfloat16 twice.
  require_close(ours.to_host(), theirs.to_host(), 0x1p-7);
  race(stream, [&] { require(cudaGraphLaunch(fused, stream)); }, [&] { require(cudaGraphLaunch(usual, stream)); });
}
