#include <tilegemm/narrow.cuh>

#include "calls.hpp"
#include "support/trial.hpp"

namespace bench {
namespace {

__global__ void fill_words(uint32_t* words, int64_t count, Draw draw, uint64_t seed) {
  for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const uint64_t bits = support::hash(seed + i);
    // These numbers lie between -1 and 1.
    const auto uniform = [&](unsigned j) {
      return static_cast<float>(static_cast<int16_t>(bits >> 16 * j) | 1) / 32768;
    };
    const auto pair = [](float x, float y) {
      return tilegemm::detail::arch::bit_cast<uint32_t>(__floats2bfloat162_rn(x, y));
    };
    auto word = static_cast<uint32_t>(bits);
    if (draw == Draw::fp8)
      word = __nv_fp8x4_e4m3(float4{448 * uniform(0), 448 * uniform(1), 448 * uniform(2), 448 * uniform(3)}).__x;
    if (draw == Draw::bfloat16) word = pair(uniform(0), uniform(1));
    if (draw == Draw::float_scales) word = __float_as_uint((2 + uniform(0)) / 1024);
    if (draw == Draw::bfloat16_scales) word = pair((2 + uniform(0)) / 16, (2 + uniform(1)) / 16);
    if (draw == Draw::zero_points) word = pair(rintf(7.5F + 2 * uniform(0)), rintf(7.5F + 2 * uniform(1)));
    words[i] = word;
  }
}

}  // namespace

void fill_memory(void* memory, int64_t bytes, Draw draw) {
  static uint64_t calls = 0;
  fill_words<<<1024, 256>>>(static_cast<uint32_t*>(memory), bytes / 4, draw, ++calls << 32U);
  support::require(cudaDeviceSynchronize());
}

tilegemm::Status quantize_a(const NarrowProduct& p) {
  return tilegemm::quantize(rows_at<__nv_bfloat16>(p.c, p.m, p.k), BlockScales::a(p), p.options);
}

}  // namespace bench
