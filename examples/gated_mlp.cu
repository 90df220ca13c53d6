// A Llama-style MLP whose gate and up projections are one product. The usual way stores both, and gates them in a
// kernel.
#include "cublas_linear.cuh"

namespace {

constexpr int tokens = 8192, width = 1024, hidden = 2816;

__global__ void gate(Eight* gates, const Eight* ups) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  Eight result = gates[i];
  const Eight up = ups[i];
  for (int j = 0; j < 8; ++j) {
    const float x = result.values[j];
    result.values[j] = x / (1 + __expf(-x)) * static_cast<float>(up.values[j]);
  }
  gates[i] = result;
}

}  // namespace

int main() {
  const Array<bf16> x(tokens * width), gate_weights(hidden * width, 1.0F / 32), up_weights(hidden * width, 1.0F / 32);
  const Array<bf16> down_weights(width * hidden, 1.0F / 64);
  const Array<bf16> h(tokens * hidden, 0), ups(tokens * hidden, 0), ours(tokens * width, 0), theirs(tokens * width, 0);

  const auto fused = [&] {
    // The weights stay where the checkpoint put them.
    const auto both = tg::interleaved(tg::col_major(gate_weights.data(), width, hidden),
                                      tg::col_major(up_weights.data(), width, hidden));
    const auto gated = tg::row_major(h.data(), tokens, hidden);
    require(tg::gemm(tg::row_major(x.data(), tokens, width), both, gated, {}, tg::epilogue::SwiGlu{}));
    require(
        tg::gemm(gated, tg::col_major(down_weights.data(), hidden, width), tg::row_major(ours.data(), tokens, width)));
  };
  const auto usual = [&] {
    cublas_linear(x.data(), gate_weights.data(), h.data(), tokens, hidden, width);
    cublas_linear(x.data(), up_weights.data(), ups.data(), tokens, hidden, width);
    gate<<<tokens * hidden / 8 / 256, 256>>>(reinterpret_cast<Eight*>(h.data()), reinterpret_cast<Eight*>(ups.data()));
    cublas_linear(h.data(), down_weights.data(), theirs.data(), tokens, width, hidden);
  };

  fused();
  usual();
  // The usual way rounds to bfloat16 twice more.
  require_close(ours.to_host(), theirs.to_host(), 0x1p-7);
  race(nullptr, fused, usual);
}
