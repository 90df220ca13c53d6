// The range of scales on the engines that every GPU has, and of computed scales.
#include "ranges.hpp"

namespace support {
namespace {

constexpr tg::Policy few_tokens{.engine = gemv};
constexpr tg::Policy decoding_tile{.engine = mma, .block = {16, 32, 32}, .stages = 2};
constexpr tg::Policy byte_tile{.engine = mma, .block = {32, 32}, .stages = 2};

template <class Code, class S>
void check_computed_scales(float step) {
  using Codes = tg::detail::Codes<Code>;
  using Scales = tg::detail::Scales<S>;
  constexpr int64_t rows = 2000;
  std::vector<float> peaks;
  for (int64_t i = 0; i < rows; ++i) {
    const double octaves = std::log2(double{Scales::largest} / Scales::smallest) * (uniform(i) + 1) / 2;
    peaks.insert(peaks.end(),
                 {0, static_cast<float>(std::min(Scales::smallest * std::exp2(octaves) * Codes::largest, 1e38))});
  }
  const Vector<float> x(peaks);
  const Vector<uint8_t> codes(std::vector<uint8_t>(2 * rows, 0));
  const Vector<S> scales(std::vector<S>(rows, S{}));
  const auto to = tg::autoscaled<1, whole>(tg::row_major(reinterpret_cast<Code*>(codes.data()), rows, 2),
                                           tg::row_major(scales.data(), rows, 1));
#ifdef __CUDACC__
  REQUIRE(tg::quantize(tg::row_major(x.data(), rows, 2), to).ok());
#else
  REQUIRE(tg::testing::simulate_quantize(tg::row_major(x.data(), rows, 2), to).ok());
#endif
  const std::vector<uint8_t> bytes = codes.values();
  const std::vector<S> found = scales.values();
  for (int64_t i = 0; i < rows; ++i) {
    const double scale = Scales::value(found[i]);
    CAPTURE(peaks[2 * i + 1], scale);
    REQUIRE(std::abs(Codes::decode(tg::detail::code_at<Code>(bytes.data(), 2 * i + 1)) - peaks[2 * i + 1] / scale) <=
            0.50001 * step);
  }
}

}  // namespace

TEST_CASE("weights keep their bound for any scales and zero points", "[narrow]") {
  check_weight_ranges<few_tokens, f16, RangeInput<e5m2, float, 128>>(8);
  check_weight_ranges<few_tokens, f16, RangeInput<e4m3, bf16, 16>>(7);
  check_weight_ranges<few_tokens, f16, RangeInput<tg::u4, f16, 32, true>>(8);
  check_weight_ranges<few_tokens, f16, RangeInput<int8_t, float, 64, true>>(8);
  check_weight_ranges<few_tokens, bf16, RangeInput<int8_t, float, 64, true>>(8);
  check_weight_ranges<few_tokens, bf16, RangeInput<tg::e2m1, f16, whole, true>>(5);
  check_weight_ranges<decoding_tile, f16, RangeInput<e4m3, float, 32, true>>(20);
  check_weight_ranges<decoding_tile, f16, RangeInput<tg::s4, float, whole>, upper>(20);
}

TEST_CASE("8-bit products keep their bound for any scales", "[narrow]") {
  check_byte_ranges<byte_tile, RangeInput<e4m3, float, 128>, RangeInput<e5m2, bf16, whole>>();
  check_byte_ranges<byte_tile, RangeInput<int8_t, float, whole>, RangeInput<int8_t, float, 128>, lower>();
}

TEST_CASE("FP8 x four bits keeps its bound for any scales and zero points", "[narrow]") {
  constexpr tg::Policy widening{.engine = wgmma, .block = {32, 64}};
  check_byte_ranges<decoding_tile, RangeInput<e5m2, float, whole>, RangeInput<tg::u4, float, whole, true>>();
  check_byte_ranges<decoding_tile, RangeInput<e4m3, float, 128>, RangeInput<tg::e2m1, bf16, 16>>();
  check_byte_ranges<widening, RangeInput<e4m3, float, whole>, RangeInput<tg::s4, float, 64, true>>();
}

TEST_CASE("a computed scale never saturates its block's peak", "[narrow]") {
  check_computed_scales<e5m2, f16>(8192);
  check_computed_scales<int8_t, e4m3>(1);
  check_computed_scales<tg::e2m1, e4m3>(2);
}

}  // namespace support
