// Two layers in one kernel on BlockGemm, which is in two_layers.cuh. The usual way is two products and a kernel.
#include "two_layers.cuh"

#include "cublas_linear.cuh"

namespace {

using two_layers::width;
constexpr int tokens = 1 << 19;

__global__ void relu(Eight* hidden) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  Eight eight = hidden[i];
  for (bf16& value : eight.values) value = fmaxf(value, 0);
  hidden[i] = eight;
}

}  // namespace

int main() {
  using enum tg::Engine;
  const Array<bf16> x(tokens * width), first(width * width, 0.1F), second(width * width, 0.1F);
  const Array<bf16> hidden(tokens * width, 0), ours(tokens * width, 0), theirs(tokens * width, 0);
  const auto rows = [](const Array<bf16>& array) { return tg::row_major(array.data(), tokens, width); };
  const auto weights = [](const Array<bf16>& array) { return tg::col_major(array.data(), width, width); };
  int sms = 0;
  require(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));

  // A plan checks the views, and says whether this build and this GPU have the engine.
  const bool has_wgmma = tg::plan<two_layers::Layers<wgmma>::policy>(rows(x), weights(first), rows(ours)).status.ok();
  const auto launch = has_wgmma ? two_layers::launch<wgmma> : two_layers::launch<mma>;
  const auto fused = [&] { require(launch(rows(x), weights(first), weights(second), rows(ours), sms, nullptr)); };
  const auto usual = [&] {
    cublas_linear(x.data(), first.data(), hidden.data(), tokens, width, width);
    relu<<<tokens * width / 8 / 256, 256>>>(reinterpret_cast<Eight*>(hidden.data()));
    cublas_linear(hidden.data(), second.data(), theirs.data(), tokens, width, width);
  };

  fused();
  usual();
  require_close(ours.to_host(), theirs.to_host(), 0x1p-9);
  race(nullptr, fused, usual);
}
