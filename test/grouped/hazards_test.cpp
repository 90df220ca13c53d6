// Grouped products on values worked out by hand, and the arguments that they refuse.
#include <cmath>

#include "support/catch.hpp"
#include "support/header_only.hpp"
#include "support/vector.hpp"

using namespace support;

namespace {

// A GPU build tests the kernels that it would choose.
#ifdef __CUDACC__
constexpr auto kernel = native;
#else
constexpr tg::Policy kernel{.engine = mma, .block = {32, 32}, .stages = 2};
#endif

Vector<f16> filled(int64_t count, float value) { return Vector<f16>(std::vector<f16>(count, f16(value))); }

std::vector<float> floats_of(const Vector<f16>& vector) {
  const std::vector<f16> values = vector.values();
  return {values.begin(), values.end()};
}

// Multiplies groups of x's rows by `weights` matrices of n x k.
tg::Status forward(const tg::Groups& of_x, const tg::Groups& of_y, const f16* x, const f16* w, f16* y, Sizes s,
                   const tg::Options& options = {}) {
  return gemm<kernel>(tg::row_major(x, s.m, s.k).grouped(of_x),
                      tg::col_major(w, s.k, s.n).batched(s.batches, s.k * s.n),
                      tg::row_major(y, s.m, s.n).grouped(of_y), options);
}

tg::Status gradient(const tg::Groups& groups, const f16* x, const f16* dy, f16* dw, Sizes s) {
  return gemm<kernel>(tg::row_major(x, s.k, s.m).grouped(groups).transposed(),
                      tg::row_major(dy, s.k, s.n).grouped(groups),
                      tg::row_major(dw, s.m, s.n).batched(s.batches, s.m * s.n), tg::Options{});
}

}  // namespace

TEST_CASE("empty groups along k give zeros, and NaN stays in its group", "[grouped][sanitize]") {
  constexpr int side = 24;
  constexpr int rows = 3268;
  std::vector<f16> x(rows * side, f16(0.25F));
  std::fill_n(&x[2739 * side], side, f16(NAN));
  const Vector<f16> inputs(x), dw = filled(6 * side * side, NAN);
  const Vector<int> ends({162, 162, 2739, 3185, 3185, 3268}), none(std::vector<int>(6));
  REQUIRE(gradient(tg::groups(ends.data(), 6), inputs.data(), inputs.data(), dw.data(), {side, side, rows, 6}).ok());
  const std::vector<float> found = floats_of(dw);
  const float sizes[] = {162, 0, 2577, NAN, 0, 83};
  for (int i = 0; i < std::ssize(found); ++i) {
    const float expected = f16(sizes[i / (side * side)] / 16);
    REQUIRE((std::isnan(expected) ? std::isnan(found[i]) : found[i] == expected));
  }
  REQUIRE(gradient(tg::groups(none.data(), 6), inputs.data(), inputs.data(), dw.data(), {side, side, rows, 6}).ok());
  CHECK(floats_of(dw) == std::vector<float>(found.size(), 0));
}

TEST_CASE("many odd groups", "[grouped]") {
  for (const Sizes s : {Sizes{36, 36, 64, on_gpu() ? 512 : 16}, Sizes{1, 8, 16, on_gpu() ? 65536 : 600}}) {
    std::vector<int64_t> ends(s.batches);
    std::vector<f16> weights;
    std::vector<float> expected;
    for (int64_t group = 0; group < s.batches; ++group) {
      ends[group] = (group + 1) * s.m;
      const auto weight = static_cast<float>(1 + group % 13);
      weights.resize(weights.size() + s.n * s.k, f16(weight));
      expected.resize(expected.size() + s.m * s.n, weight * static_cast<float>(s.k));
    }
    const Vector<int64_t> on_device(ends);
    const Vector<f16> x = filled(ends.back() * s.k, 1), w(weights), y = filled(ends.back() * s.n, NAN);
    const tg::Groups groups = tg::groups(on_device.data(), s.batches);
    REQUIRE(forward(groups, groups, x.data(), w.data(), y.data(), {ends.back(), s.n, s.k, s.batches}).ok());
    CHECK(floats_of(y) == expected);
  }
}

TEST_CASE("bad ends are clamped, and groups that disagree are refused", "[grouped][sanitize]") {
  const Vector<int> ends({5, 3, 1'000'000'000}), others({5, 3, 8});
  const tg::Groups groups = tg::groups(ends.data(), 3);
  const Vector<f16> x = filled(8, 1), w({f16(1.0F), f16(2.0F), f16(3.0F)}), y = filled(8, 7);
  const auto check_refusal = [&](const tg::Status& status, const char* words) {
    INFO(status.message());
    CHECK(std::string(status.message()).find(words) != std::string::npos);
    CHECK(floats_of(y) == std::vector<float>(8, 7));
  };
  const auto multiply = [&](const tg::Groups& of_x, const tg::Groups& of_y, int64_t matrices,
                            const tg::Options& options = {}) {
    return forward(of_x, of_y, x.data(), w.data(), y.data(), {8, 1, 1, matrices}, options);
  };
  check_refusal(multiply(groups, tg::groups(others.data(), 3), 3), "must have the same groups");
  check_refusal(multiply(groups, tg::groups(ends.data(), 2), 3), "must have the same groups");
  check_refusal(multiply(groups, groups, 2), "B has 2 batches but C has 3 groups");
  const tg::Groups null = tg::groups<int>(nullptr, 3), negative = tg::groups(ends.data(), -1);
  check_refusal(multiply(null, null, 3), "group ends are a null");
  check_refusal(multiply(negative, negative, 1), "has -1 groups");
  check_refusal(multiply(groups, groups, 3, {.workspace = {nullptr, 0}}), "needs a workspace");
  check_refusal(gradient(groups, x.data(), x.data(), y.data(), {1, 1, 8, 2}), "3 groups cut k, but C has 2 batches");

  const tg::Groups none = tg::groups<int>(nullptr, 0);
  REQUIRE(multiply(none, none, 0).ok());
  CHECK(floats_of(y) == std::vector<float>(8, 7));
  REQUIRE(multiply(groups, groups, 3).ok());
  CHECK(floats_of(y) == std::vector<float>{1, 1, 1, 1, 1, 3, 3, 3});
}

TEST_CASE("an empty product's reductions leave the lines past the last group alone", "[grouped][sanitize]") {
  const Vector<int> ends({2, 3, 1});
  const auto sums = [&](bool of_cols, const int* given, int count) {
    const Vector<float> out(std::vector<float>(5, 7));
    const tg::Groups groups = tg::groups(given, count);
    const auto lines = tg::row_major<f16>(nullptr, 5, 4).grouped(groups);
    const auto none = tg::row_major<f16>(nullptr, 4, 0);
    const auto c = tg::row_major<f16>(nullptr, 5, 0).grouped(groups);
    constexpr tg::Policy small{.engine = mma, .block = {32, 32}, .stages = 2};
    const tg::Status status =
        of_cols
            ? gemm<small>(none.transposed(), lines.transposed(), c.transposed(), tg::Options{},
                          tg::epilogue::reduce_cols(tg::epilogue::Sum{}, out.data()))
            : gemm<small>(lines, none, c, tg::Options{}, tg::epilogue::reduce_rows(tg::epilogue::Sum{}, out.data()));
    CHECK(status.ok() == (given != nullptr || count == 0));
    return out.values();
  };
  for (const bool of_cols : {false, true}) {
    CHECK(sums(of_cols, ends.data(), 3) == std::vector<float>{0, 0, 0, 7, 7});
    CHECK(sums(of_cols, nullptr, 0) == std::vector<float>(5, 7));
    CHECK(sums(of_cols, nullptr, 3) == std::vector<float>(5, 7));
  }
}
