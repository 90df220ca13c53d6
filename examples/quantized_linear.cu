// A linear layer quantised two ways, beside cuBLAS in bfloat16: FP8 on both sides for many tokens, and four-bit weights
// for a few.
#include <tilegemm/narrow.cuh>

#include "cublas_linear.cuh"

int main() {
  constexpr int many = 4096, few = 4, inputs = 4096, outputs = 14336, blocks = inputs / 128;
  const Array<bf16> x(many * inputs), w(outputs * inputs, 1.0F / 64);
  const auto weights = tg::col_major(w.data(), inputs, outputs);

  const auto compare = [&](int tokens, double tolerance, const auto& layer) {
    const Array<bf16> ours(static_cast<std::size_t>(tokens) * outputs, 0), theirs(ours.size(), 0);
    const auto quantized = [&] {
      layer(tg::row_major(x.data(), tokens, inputs), tg::row_major(ours.data(), tokens, outputs));
    };
    const auto usual = [&] { cublas_linear(x.data(), w.data(), theirs.data(), tokens, outputs, inputs); };
    quantized();
    usual();
    require_close(ours.to_host(), theirs.to_host(), tolerance);
    race(nullptr, quantized, usual);
  };

  std::puts("FP8 in blocks; the time includes quantising the activations");
  const Array<__nv_fp8_e4m3> x_codes(x.size(), 0), w_codes(w.size(), 0);
  const Array<float> x_scales(many * blocks, 0), w_scales(blocks * outputs / 128, 0);
  const auto x8 =
      tg::autoscaled<1, 128>(tg::row_major(x_codes.data(), many, inputs), tg::col_major(x_scales.data(), many, blocks));
  const auto w8 = tg::autoscaled<128, 128>(tg::col_major(w_codes.data(), inputs, outputs),
                                           tg::col_major(w_scales.data(), blocks, outputs / 128));
  require(tg::quantize(weights, w8));
  compare(many, 0.05, [&](const auto& in, const auto& out) {
    require(tg::quantize(in, x8));
    require(tg::gemm(x8, w8, out));
  });

  std::puts("Four-bit weights, rounded to nearest");
  const Array<tg::s4> nibbles(w.size() / 2, 0);
  const Array<bf16> scales(blocks * outputs, 0);
  const auto w4 = tg::autoscaled<128, 1>(tg::col_major(nibbles.data(), inputs, outputs),
                                         tg::row_major(scales.data(), blocks, outputs));
  require(tg::quantize(weights, w4));
  compare(few, 0.13, [&](const auto& in, const auto& out) { require(tg::gemm(in, w4, out)); });
}
