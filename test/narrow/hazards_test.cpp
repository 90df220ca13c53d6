// Narrow products on values worked out by hand, their error bounds, and the arguments that they refuse.
#include <cmath>

#include <tilegemm/testing/scaled_reference.hpp>

#include "header_only/calls.hpp"
#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/vector.hpp"

using namespace support;
using tg::detail::Codes;

namespace {

// A GPU build tests the kernels that it would choose.
#ifdef __CUDACC__
constexpr auto for_bytes = native;
constexpr auto for_weights = native;
#else
constexpr tg::Policy for_bytes{.engine = mma, .block = {16, 16}, .split_k = 2};
constexpr tg::Policy for_weights{.engine = gemv};
#endif

template <class T>
Vector<T> filled(int64_t count, float value) {
  return Vector<T>(std::vector<T>(count, static_cast<T>(value)));
}

void check_refusal(const tg::Status& status, const char* words) {
  INFO(status.message());
  CHECK(!status.ok());
  CHECK(std::string(status.message()).find(words) != std::string::npos);
}

// The usual block scaling, with a float C.
tg::Status multiply_blocks(const e4m3* a, const float* a_scales, const e4m3* b, const float* b_scales, float* c,
                           Sizes s, int64_t ld, int64_t blocks) {
  return gemm<for_bytes>(
      tg::scaled<1, 128>(tg::row_major(a, s.m, s.k, ld), tg::row_major(a_scales, s.m, blocks)),
      tg::scaled<128, 128>(tg::col_major(b, s.k, s.n, ld), tg::col_major(b_scales, blocks, (s.n + 127) / 128)),
      tg::row_major(c, s.m, s.n), tg::Options{});
}

std::vector<float> product_of_ones(Sizes s, const std::vector<float>& along_k) {
  const int64_t lines = std::max(s.m, s.n);
  const int64_t ld = s.k + 16 - s.k % 16;
  std::vector<e4m3> ones(lines * ld + 256, e4m3(NAN));
  std::vector<float> scales;
  for (int64_t line = 0; line < lines; ++line) {
    std::fill_n(&ones[line * ld], s.k, e4m3(1.0F));
    scales.insert(scales.end(), along_k.begin(), along_k.end());
  }
  scales.push_back(NAN);
  const Vector<e4m3> inputs(ones);
  const Vector<float> factors(scales), c = filled<float>(s.m * s.n, NAN);
  REQUIRE(multiply_blocks(inputs.data(), factors.data(), inputs.data(), factors.data(), c.data(), s, ld,
                          std::ssize(along_k))
              .ok());
  return c.values();
}

// Each code times one, in a product of its own, since one NaN would spoil all sums.
template <auto Kernel, class Code, class T>
void check_every_code() {
  constexpr int packed = tg::detail::packed_elements<Code>;
  constexpr int count = packed == 2 ? 16 : 256;
  std::vector<uint8_t> bytes(count * 16 * 4);
  for (int i = 0; i < 4 * count; ++i) bytes[16 * i + i % 4 / packed] = i / 4 << i % packed * 4;
  const Vector<uint8_t> codes(bytes);
  const Vector<T> ones = filled<T>(16, 1);
  const Vector<float> c = filled<float>(4 * count, 77);
  REQUIRE(gemm<Kernel>(tg::row_major(ones.data(), 1, 4),
                       tg::col_major(reinterpret_cast<const Code*>(codes.data()), 4, 4 * count, 16 * packed),
                       tg::row_major(c.data(), 1, 4 * count), tg::Options{})
              .ok());
  const std::vector<float> found = c.values();
  for (int i = 0; i < 4 * count; ++i) {
    const float expected = Codes<Code>::decode(i / 4);
    if (found[i] != expected && !(std::isnan(found[i]) && std::isnan(expected)))
      FAIL("code " << i / 4 << " gives " << found[i]);
  }
}

void check_every_widened_code() {
  constexpr tg::Policy widening{.engine = wgmma, .block = {16, 64}, .lean = true};
  check_every_code<widening, tg::u4, e4m3>();
  check_every_code<widening, tg::s4, e5m2>();
  check_every_code<widening, tg::e2m1, e4m3>();
}

template <class... Code>
void check_every_weight() {
#ifdef __CUDACC__
  constexpr tg::Policy hopper{.engine = wgmma, .block = {8, 64}};
  if (!tg::plan<hopper>(tg::row_major<f16>(nullptr, 8, 16), tg::col_major<e4m3>(nullptr, 16, 8),
                        tg::row_major<float>(nullptr, 8, 8))
           .status.ok())
    return skip_kernel("wgmma needs an sm_90a build and a Hopper GPU");
  (check_every_code<hopper, Code, f16>(), ...);
  (check_every_code<hopper, Code, bf16>(), ...);
  check_every_widened_code();
#else
  (check_every_code<for_weights, Code, bf16>(), ...);
  check_every_widened_code();
#endif
}

template <class T>
std::vector<T> drawn(int64_t count, Random& random, float low, float high) {
  std::vector<T> values(count);
  for (T& value : values)
    value = static_cast<T>(low + (high - low) * static_cast<float>(random.below(1 << 20)) * 0x1p-20F);
  return values;
}

// The largest error, as a share of |A| |B|.
double worst_error(const auto& a, const auto& b, const std::vector<float>& found) {
  double worst = 0;
  for (int64_t i = 0; i < std::ssize(found); ++i) {
    double sum = 0;
    double size = 0;
    for (int64_t k = 0; k < a.cols(); ++k) {
      const double term =
          tg::detail::scaled_entry(a, {i / b.cols(), k, 0}) * tg::detail::scaled_entry(b, {k, i % b.cols(), 0});
      sum += term;
      size += std::abs(term);
    }
    worst = std::isnan(found[i]) ? INFINITY : std::max(worst, std::abs(found[i] - sum) / size);
  }
  return worst;
}

}  // namespace

TEST_CASE("scales follow their blocks through a split of k, a ragged end and a long sum", "[narrow][sanitize]") {
  const int64_t side = on_gpu() ? 256 : 20;
  CHECK(product_of_ones({side, side, 512}, {1, 2, 4, 8}) == std::vector<float>(side * side, 10880));
  CHECK(product_of_ones({1, 1, 130}, {1, 1}) == std::vector<float>{130});
  const int64_t k = on_gpu() ? 65536 : 20480;
  CHECK(product_of_ones({16, 16, k}, std::vector<float>(k / 128, 1)) == std::vector<float>(256, static_cast<float>(k)));
}

TEST_CASE("INT8 sums are exact, and wrap", "[narrow]") {
  const auto multiply = [](const Vector<int8_t>& a, const Vector<int8_t>& b, const Vector<int32_t>& c,
                           tg::Options options) {
    return gemm<for_bytes>(tg::row_major(a.data(), 2, 2), tg::row_major(b.data(), 2, 2), tg::row_major(c.data(), 2, 2),
                           options);
  };
  const Vector<int8_t> a({-44, -20, -126, 6}), b({24, -75, 127, -101});
  const Vector<int32_t> c({0, INT32_MAX, 0, 1});
  check_refusal(multiply(a, b, c, {.alpha = 2}), "takes alpha 1");
  REQUIRE(multiply(a, b, c, {.beta = 1}).ok());
  CHECK(c.values() == std::vector<int32_t>{-3596, INT32_MIN + 5319, -2262, 8845});
  REQUIRE(multiply(a, b, c, {}).ok());
  CHECK(c.values() == std::vector<int32_t>{-3596, 5320, -2262, 8844});
}

TEST_CASE("a quantised output stands for the product", "[narrow][sanitize]") {
  constexpr tg::Policy policy{.engine = mma, .block = {16, 16}};
  const Vector<e4m3> ones = filled<e4m3>(256, 1), c = filled<e4m3>(256, NAN);
  const Vector<float> scale({NAN});
  const auto x = tg::row_major(ones.data(), 16, 16);
  const auto to = tg::autoscaled<128, 128>(tg::row_major(c.data(), 16, 16), tg::row_major(scale.data(), 1, 1));
  check_refusal(gemm<policy>(x, x.transposed(), to, tg::Options{.beta = 1}), "must be 0 when C's scales are computed");
  check_refusal(gemm<policy>(x, to.values.transposed(), to, tg::Options{}), "overlaps B");
  REQUIRE(gemm<policy>(x, x.transposed(), to, tg::Options{}).ok());
  for (const e4m3 entry : c.values()) REQUIRE(static_cast<float>(entry) * scale.values()[0] == 16);
}

TEST_CASE("every code has its value", "[narrow][sanitize]") {
  check_every_weight<tg::u4, tg::s4, tg::e2m1, int8_t, e4m3, e5m2>();
  constexpr tg::Policy portable{.engine = mma, .block = {16, 64}};
  check_every_code<portable, e4m3, e5m2>();
  check_every_code<portable, e5m2, e4m3>();
}

TEST_CASE("random FP8 keeps its error bound, and bad scales are refused", "[narrow][sanitize]") {
  Random random(1);
  const Sizes s = on_gpu() ? Sizes{150, 270, 1000} : Sizes{9, 17, 1000};
  const std::vector<e4m3> a = drawn<e4m3>(s.m * s.k, random, -448, 448), b = drawn<e4m3>(s.n * s.k, random, -20, 448);
  const std::vector<float> scales = drawn<float>(s.m * 8, random, -3, 3);
  const Vector<e4m3> left(a), right(b);
  const Vector<float> factors(scales), c = filled<float>(s.m * s.n, 77);
  const auto multiply = [&](const float* a_scales, int64_t blocks) {
    return multiply_blocks(left.data(), a_scales, right.data(), factors.data(), c.data(), s, s.k, blocks);
  };
  check_refusal(multiply(factors.data(), 7), "x7 but must be");
  check_refusal(multiply(nullptr, 8), "in A's scales, A is a null pointer");
  check_refusal(multiply(c.data(), 8), "share memory with scales");
  CHECK(c.values() == std::vector<float>(s.m * s.n, 77));
  REQUIRE(multiply(factors.data(), 8).ok());
  CHECK(worst_error(
            tg::scaled<1, 128>(tg::row_major(a.data(), s.m, s.k), tg::row_major(scales.data(), s.m, 8)),
            tg::scaled<128, 128>(tg::col_major(b.data(), s.k, s.n), tg::col_major(scales.data(), 8, (s.n + 127) / 128)),
            c.values()) < 0x1p-12);
}

TEST_CASE("weights keep their error bound with any zero point", "[narrow][sanitize]") {
  const auto weights = [](const uint8_t* codes, const float* scales, const float* zeros, Sizes s) {
    const int64_t blocks = (s.k + 127) / 128;
    return tg::scaled<128, 1>(tg::col_major(reinterpret_cast<const tg::u4*>(codes), s.k, s.n),
                              tg::row_major(scales, blocks, s.n), tg::row_major(zeros, blocks, s.n));
  };
  const auto multiply = [&](const std::vector<bf16>& x, const std::vector<uint8_t>& codes,
                            const std::vector<float>& scales, const std::vector<float>& zeros, Sizes s) {
    const Vector<bf16> left(x);
    const Vector<uint8_t> right(codes);
    const Vector<float> factors(scales), points(zeros), c = filled<float>(s.m * s.n, NAN);
    REQUIRE(gemm<for_weights>(tg::row_major(left.data(), s.m, s.k),
                              weights(right.data(), factors.data(), points.data(), s),
                              tg::row_major(c.data(), s.m, s.n), tg::Options{})
                .ok());
    return c.values();
  };
  CHECK(multiply(std::vector<bf16>(128, bf16(1.0F)), std::vector<uint8_t>(64, 0x33), {1}, {0}, {1, 1, 128}) ==
        std::vector<float>{384});

  Random random(2);
  for (const Sizes s : {Sizes{5, 70, 2}, Sizes{on_gpu() ? 200 : 3, on_gpu() ? 4000 : 40, 32}, Sizes{3, 40, 640}}) {
    const std::vector<bf16> x = drawn<bf16>(s.m * s.k, random, -1, 1);
    const std::vector<uint8_t> codes = drawn<uint8_t>(s.n * s.k / 2, random, 0, 256);
    const std::vector<float> scales = drawn<float>(s.n * 5, random, -0.1F, 0.1F),
                             zeros = drawn<float>(s.n * 5, random, -3, 18);
    CHECK(worst_error(tg::row_major(x.data(), s.m, s.k), weights(codes.data(), scales.data(), zeros.data(), s),
                      multiply(x, codes, scales, zeros, s)) < 0x1p-7 + 0x1p-12);
  }
}
