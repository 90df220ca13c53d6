// Narrow codes, scaled views and quantising, on the host.
#include <tilegemm/testing/scaled_reference.hpp>

#include "support/catch.hpp"

using namespace tilegemm;
using namespace tilegemm::detail;

namespace {

// Every code is its own value's, and a number between two neighbours goes to the nearer, or else the even one.
template <class T>
void check_codes(int count, int positive) {
  for (int code = 0; code < count; ++code) {
    CAPTURE(code);
    const float value = Codes<T>::decode(code);
    if (std::isfinite(value)) CHECK(Codes<T>::encode(value) == code);
    if (code + 1 >= positive) continue;
    const float middle = (value + Codes<T>::decode(code + 1)) / 2;
    CHECK(Codes<T>::encode(std::nextafter(middle, 0.0F)) == code);
    CHECK(Codes<T>::encode(middle) == code + code % 2);
    CHECK(Codes<T>::encode(std::nextafter(middle, INFINITY)) == code + 1);
  }
  CHECK(Codes<T>::decode(positive - 1) == Codes<T>::largest);
  CHECK(Codes<T>::encode(INFINITY) == positive - 1);
  CHECK(std::isnan(Codes<T>::decode(Codes<T>::encode(NAN))) == Codes<T>::has_nan);
}

void check_refusal(const Status& status, const std::string& words) {
  INFO(status.message());
  CHECK(status.code() == StatusCode::invalid_argument);
  CHECK(std::string(status.message()).find(words) != std::string::npos);
}

}  // namespace

TEST_CASE("every narrow code has its value, and numbers round to the nearest") {
  check_codes<u4>(16, 16);
  check_codes<s4>(16, 8);
  check_codes<e2m1>(16, 8);
  check_codes<std::int8_t>(256, 128);
  check_codes<__nv_fp8_e4m3>(256, 127);
  check_codes<__nv_fp8_e5m2>(256, 124);
  constexpr float sizes[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
  for (int code = 0; code < 16; ++code) CHECK(Codes<e2m1>::decode(code) == (code < 8 ? 1 : -1) * sizes[code % 8]);
  CHECK((Codes<s4>::decode(8) == -8 && Codes<s4>::encode(-100) == 8 && Codes<u4>::encode(-1) == 0));
}

TEST_CASE("a scaled view's entries follow it through blocks and transposition") {
  // Columns of five codes, six apart.
  constexpr u4 bytes[] = {u4{0x21}, u4{0x43}, u4{0xF5}, u4{0x76}, u4{0x98}, u4{0xFA}};
  constexpr float scales[] = {2, 10, -1, 0.5};
  constexpr float zeros[] = {0, 1, 8, 8};
  const auto codes = col_major(bytes, 5, 2, 6);
  const auto view = scaled<4, 1>(codes, col_major(scales, 2, 2), col_major(zeros, 2, 2));
  constexpr double expected[2][5] = {{2, 4, 6, 8, 40}, {2, 1, 0, -1, 1}};
  REQUIRE((check_scaled('B', view, false).ok() && check_scaled('A', view.transposed(), false).ok()));
  for (int i = 0; i < 10; ++i) {
    CHECK(scaled_entry(view, {i % 5, i / 5, 0}) == expected[i / 5][i % 5]);
    CHECK(scaled_entry(view.transposed(), {i / 5, i % 5, 0}) == expected[i / 5][i % 5]);
  }
  const auto once = [&](const auto& values) { return scaled<whole, whole>(values, row_major(scales, 1, 1)); };
  CHECK(scaled_entry(once(codes.block(2, 1, 3, 1)), {1, 0, 0}) == 18);

  check_refusal(check_scaled('B', once(codes.block(1, 0, 2, 2)), false), "begins within a byte");
  check_refusal(check_scaled('B', once(col_major(bytes, 5, 2).block(0, 1, 5, 1)), false), "begins within a byte");
  check_refusal(check_scaled('B', once(col_major(bytes, 5, 2)), false), "both must be even");
  check_refusal(check_scaled('B', scaled<2, whole>(codes, view.scales), false),
                "in B's scales, they are 2x2 but must be 3x1");
  check_refusal(check_scaled('B', scaled<4, 1>(codes, view.scales, view.zeros.batched(2, 0)), false),
                "zero points, they have 2 batches");
  check_refusal(check_scaled('B', scaled<4, 1>(codes, col_major<float>(nullptr, 2, 2)), false), "null pointer");
}

TEST_CASE("quantising gives each block a scale that can be divided by, and hides no NaN") {
  constexpr float x[] = {14, -5, 3, 0, 0, 0, 1, NAN, 1, -28};
  const auto value = [&](Coord at) { return x[at.col]; };
  float scales[4] = {};
  s4 nibbles[6] = {s4{}, s4{}, s4{}, s4{}, s4{}, s4{0x55}};
  const auto narrow = autoscaled<1, 3>(row_major(nibbles, 1, 10), row_major(scales, 1, 4));
  REQUIRE(quantize_on_host(narrow, value).ok());
  CHECK((scales[0] == 2 && scales[1] > 0 && std::isnan(scales[2]) && scales[3] == 4));
  CHECK((nibbles[0] == s4{0xE7} && nibbles[1] == s4{0x02} && nibbles[4] == s4{0x90} && nibbles[5] == s4{0x55}));

  __nv_fp8_e4m3 bytes[10] = {};
  const auto fp8 = autoscaled<whole, whole>(row_major(bytes, 1, 10), row_major(scales, 1, 1));
  REQUIRE(quantize_on_host(fp8, value).ok());
  CHECK((scales[0] == 0.0625F && scaled_entry(fp8, {0, 1, 0}) == -5 && std::isnan(scaled_entry(fp8, {0, 7, 0}))));

  // Given scales stay, and entries saturate.
  scales[0] = 0x1p-5F;
  REQUIRE(quantize_on_host(scaled<whole, whole>(fp8.values, fp8.scales), value).ok());
  CHECK((scales[0] == 0x1p-5F && scaled_entry(fp8, {0, 9, 0}) == -14));
  check_refusal(quantize_on_host(autoscaled<whole, whole>(fp8.values.batched(2, 0), fp8.scales), value),
                "needs its own");
}

TEST_CASE("a scale stays within its type") {
  const auto scale = []<class S>(S /*type*/, float peak) { return Scales<S>::value(scale_for<S, e2m1>(peak)); };
  CHECK((scale(__half{}, 0) == 0x1p-24F && scale(__half{}, 1e9F) == 65504 && scale(__nv_bfloat16{}, 12) == 2));
  CHECK((scale(__nv_fp8_e4m3{}, 1e9F) == 448 && std::isnan(scale(__nv_fp8_e4m3{}, INFINITY))));
#if CUDART_VERSION >= 12080
  CHECK((scale(__nv_fp8_e8m0{}, 12) == 2 && scale(__nv_fp8_e8m0{}, 12.01F) == 4 && scale(__nv_fp8_e8m0{}, 0) > 0));
  CHECK(std::isnan(scale(__nv_fp8_e8m0{}, INFINITY)));
#endif
}
