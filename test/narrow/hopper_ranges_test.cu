// The range of scales on wgmma.
#include "ranges.hpp"

namespace support {
namespace {

constexpr tg::Policy sixteen_tokens{.engine = wgmma, .block = {16, 256, 128}, .cluster_k = 2};
constexpr tg::Policy many_tokens{.engine = wgmma, .block = {128, 256, 128}};
constexpr tg::Policy two_parts{.engine = wgmma, .block = {192, 128}};
constexpr tg::Policy widest{.engine = wgmma};
constexpr tg::Policy halved{.engine = wgmma, .block = {128, 128}, .split_k = 2};

}  // namespace

TEST_CASE("on wgmma weights keep their bound for any scales and zero points", "[narrow]") {
  check_weight_ranges<sixteen_tokens, f16, RangeInput<e5m2, float, 128>>(30);
  check_weight_ranges<many_tokens, f16, RangeInput<tg::u4, f16, 128, true>>(150);
  check_weight_ranges<sixteen_tokens, f16, RangeInput<e4m3, float, 32>>(16);
  check_weight_ranges<many_tokens, bf16, RangeInput<int8_t, float, 64, true>>(100);
  check_weight_ranges<sixteen_tokens, bf16, RangeInput<tg::e2m1, bf16, whole, true>>(20);
}

TEST_CASE("on wgmma 8-bit products keep their bound for any scales", "[narrow]") {
  check_byte_ranges<widest, RangeInput<e4m3, float, 128>, RangeInput<e4m3, float, 128>>();
  check_byte_ranges<widest, RangeInput<int8_t, float, whole>, RangeInput<int8_t, float, whole>>();
  check_byte_ranges<two_parts, RangeInput<e4m3, float, 128>, RangeInput<tg::u4, f16, 128, true>>();
  check_byte_ranges<two_parts, RangeInput<e5m2, float, whole>, RangeInput<tg::u4, float, whole, true>>();
  check_byte_ranges<sixteen_tokens, RangeInput<e4m3, bf16, whole>, RangeInput<tg::e2m1, float, 16>>();
  check_byte_ranges<halved, RangeInput<e5m2, float, whole>, RangeInput<e4m3, bf16, 128>>();
  check_byte_ranges<halved, RangeInput<e4m3, float, 128>, RangeInput<e5m2, float, whole>, lower>();
}

}  // namespace support
