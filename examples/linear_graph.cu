// A linear layer with an activation of your own, captured in a CUDA graph. The usual way is cuBLAS and then a kernel.
#include "cublas_linear.cuh"

namespace {

constexpr std::int64_t tokens = 8192, inputs = 1024, outputs = 4096;

struct BiasAndSquaredRelu {
  const float* bias;

  __host__ __device__ float operator()(float x, tg::Coord at) const {
    const float positive = fmaxf(x + bias[at.col], 0);
    return positive * positive;
  }
};

__global__ void activate(bf16* y, BiasAndSquaredRelu activation) {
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

  const auto multiply = [&] {
    cublas_linear(x.data(), weights.data(), theirs.data(), tokens, outputs, inputs, stream);
  };
  multiply();  // sets cuBLAS up, which a capture forbids
  cudaGraphExec_t usual = capture(stream, [&] {
    multiply();
    activate<<<tokens * outputs / 8 / 256, 256, 0, stream>>>(theirs.data(), activation);
  });

  require(cudaGraphLaunch(fused, stream));
  require(cudaGraphLaunch(usual, stream));
  // The usual way rounds to bfloat16 twice.
  require_close(ours.to_host(), theirs.to_host(), 0x1p-7);
  race(stream, [&] { require(cudaGraphLaunch(fused, stream)); }, [&] { require(cudaGraphLaunch(usual, stream)); });
}
