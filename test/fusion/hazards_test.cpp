// The shipped ops and gates on values worked out by hand, and the arguments that a fused call refuses.
#include <cmath>

#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/header_only.hpp"
#include "support/vector.hpp"

using namespace support;
namespace ep = tg::epilogue;

namespace {

constexpr tg::Policy policy{.block = {16, 64, 4}, .threads = {4, 8}, .stages = 1, .split_k = 3};

struct Results {
  float sum, squares, largest, magnitude, log_sum_exp;
  int64_t arg_min, arg_max;
};

// Reduces `rows` copies of a row, and returns the last one's results. Only whole chunks of 16 rows take the fast path.
Results reduced(const std::vector<float>& row, int rows) {
  const auto n = std::ssize(row);
  const Vector<float> ones(std::vector<float>(rows, 1)), values(row), numbers(std::vector<float>(5 * rows, 77));
  const Vector<int64_t> indices(std::vector<int64_t>(2 * rows, 77));
  float* const out = numbers.data();
  const tg::Status status = gemm<policy>(
      tg::row_major(ones.data(), rows, 1), tg::row_major(values.data(), 1, n), tg::discard(rows, n), tg::Options{},
      ep::chain(ep::reduce_rows(ep::Sum{}, out), ep::reduce_rows(ep::SumOfSquares{}, out + rows),
                ep::reduce_rows(ep::Max{}, out + 2 * rows), ep::reduce_rows(ep::AbsMax{}, out + 3 * rows),
                ep::reduce_rows(ep::LogSumExp{}, out + 4 * rows), ep::reduce_rows(ep::ArgMin{}, indices.data()),
                ep::reduce_rows(ep::ArgMax{}, indices.data() + rows)));
  INFO(status.message());
  REQUIRE(status.ok());
  const auto last = [&](const auto& vector, int which) { return vector.values()[(which + 1) * rows - 1]; };
  return {last(numbers, 0), last(numbers, 1), last(numbers, 2), last(numbers, 3),
          last(numbers, 4), last(indices, 0), last(indices, 1)};
}

std::vector<float> row_of(float usual, std::initializer_list<std::pair<int, float>> others) {
  std::vector<float> row(133, usual);
  for (const auto& [col, value] : others) row[col] = value;
  return row;
}

bool near(double found, double expected) { return std::abs(found - expected) <= 0x1p-20 * std::abs(expected); }

}  // namespace

TEST_CASE("a reduction sees no padding", "[fusion][sanitize]") {
  for (const int rows : {1, 16}) {
    const Results r = reduced(std::vector<float>(5, -3), rows);
    CHECK((r.sum == -15 && r.squares == 45 && r.largest == -3 && r.magnitude == 3 && r.arg_min == 0 && r.arg_max == 0));
    CHECK(near(r.log_sum_exp, std::log(5) - 3));
    const Results none = reduced({}, rows);
    CHECK((none.sum == 0 && none.largest == -INFINITY && none.magnitude == 0 && none.log_sum_exp == -INFINITY));
    CHECK((none.arg_min == -1 && none.arg_max == -1));
  }
}

TEST_CASE("LogSumExp has the whole range of its type", "[fusion][sanitize]") {
  for (const int rows : {1, 16}) {
    CHECK(near(reduced({1e4, 1e4}, rows).log_sum_exp, 1e4 + std::log(2)));
    CHECK(near(reduced(row_of(-1e4, {}), rows).log_sum_exp, std::log(133) - 1e4));
    CHECK(near(reduced(row_of(1, {{7, 3}, {100, 4}}), rows).log_sum_exp,
               std::log(131 * std::exp(1) + std::exp(3) + std::exp(4))));
    CHECK(reduced(row_of(-INFINITY, {}), rows).log_sum_exp == -INFINITY);
    CHECK(reduced(row_of(-INFINITY, {{40, 2}}), rows).log_sum_exp == 2);
    CHECK(reduced(row_of(1, {{40, INFINITY}, {90, INFINITY}}), rows).log_sum_exp == INFINITY);
  }
}

TEST_CASE("the lowest index wins among equals, and NaN wins over all", "[fusion][sanitize]") {
  for (const int rows : {1, 16}) {
    const Results ties = reduced(row_of(0, {{12, 5}, {16, 5}, {20, 5}, {70, 5}, {71, -6}, {72, -6}, {132, -6}}), rows);
    CHECK((ties.arg_max == 12 && ties.arg_min == 71 && ties.largest == 5 && ties.magnitude == 6));
    CHECK(reduced(row_of(INFINITY, {}), rows).arg_min == 0);
    CHECK(reduced(row_of(-INFINITY, {}), rows).arg_max == 0);
    for (const int col : {0, 9, 63, 130}) {
      const Results r = reduced(row_of(1, {{1, INFINITY}, {2, -INFINITY}, {col, NAN}, {132, NAN}}), rows);
      CHECK((r.arg_min == col && r.arg_max == col));
      const Results one = reduced(row_of(1, {{col, NAN}}), rows);
      CHECK(
          (std::isnan(one.sum) && std::isnan(one.largest) && std::isnan(one.magnitude) && std::isnan(one.log_sum_exp)));
    }
  }
}

TEST_CASE("SwiGlu gates the odd columns by the even ones, and its arguments are checked", "[fusion][sanitize]") {
  const Vector<float> inputs({2, 1, -1.5F, 3, 5}), outputs(std::vector<float>(16, 77));
  const auto x = tg::row_major(inputs.data(), 1, 1);
  const auto gate = tg::col_major(inputs.data() + 1, 1, 2);
  const auto up = tg::col_major(inputs.data() + 3, 1, 2);
  const auto both = tg::interleaved(gate, up);
  const auto h = tg::row_major(outputs.data(), 1, 2);
  const auto pre = tg::row_major(outputs.data() + 2, 1, 4);
  float* const total = outputs.data() + 6;
  const auto run = [&](const auto& b, const auto& c, const auto& saved, float* sum, double beta = 0) {
    return gemm<policy>(x, b, c, tg::Options{.beta = beta},
                        ep::chain(ep::store(saved), ep::SwiGlu{}, ep::reduce_all(ep::Sum{}, sum)));
  };
  const auto refused = [&](const tg::Status& status, const char* words) {
    INFO(status.message());
    CHECK(status.code() == tg::StatusCode::invalid_argument);
    CHECK(std::string(status.message()).find(words) != std::string::npos);
    CHECK(outputs.values() == std::vector<float>(16, 77));
  };
  refused(run(both, h, tg::row_major(inputs.data(), 1, 4), total), "overlaps A");
  refused(run(both, tg::row_major(up.data(), 1, 2), pre, total), "overlaps B");
  refused(run(both, h, tg::row_major(outputs.data() + 1, 1, 4), total), "another output");
  refused(run(both, h, pre, total - 1), "another output");
  refused(run(both, h, pre, nullptr), "R is a null pointer");
  refused(run(both, h, pre.block(0, 0, 1, 2), total), "S is 1 x 1x2 but is given 1 x 1x4");
  refused(run(both, pre, pre, total), "combines the product's 4 into 2");
  refused(run(both, h, pre, total, 1), "beta is 1, but must be 0");
  refused(run(tg::interleaved(gate, up.block(0, 0, 1, 1)), h, pre, total), "the halves must have one size");
  refused(plan<policy>(x, tg::col_major(gate.data(), 1, 3), h, tg::Options{}, ep::GeGlu{}).status,
          "takes them in pairs");
  refused(plan<policy>(x, gate, tg::discard(1, 2), tg::Options{.beta = 1}, ep::store(h)).status, "when C is discarded");
  refused(plan<policy>(x, gate, tg::discard(1, 2), tg::Options{.beta_imag = 2}, ep::store(h)).status,
          "beta_imag is 2, but");

  REQUIRE(run(both, h, pre, total).ok());
  const std::vector<float> found = outputs.values();
  const double first = 6 * 2 / (1 + std::exp(-2));
  const double second = 10 * -3 / (1 + std::exp(3));
  CHECK((near(found[0], first) && near(found[1], second) && near(found[6], first + second)));
  CHECK(std::vector(found.begin() + 2, found.begin() + 6) == std::vector<float>{2, 6, -3, 10});
  CHECK(near(ep::GeGlu{}(2.0, 6.0, {}), 6 * (1 + std::erf(std::sqrt(2)))));
}
