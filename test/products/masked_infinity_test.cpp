// A masked entry is no term at all, so Inf or NaN in the other input spoils only the sums that really take it.
#include "support/cases.hpp"
#include "support/catch.hpp"

using namespace support;

namespace {

// Small integers, but for a few entries.
void fill_with_some(const Matrix& matrix, double special, uint64_t seed) {
  assign(matrix, [&](int64_t row, int64_t col) {
    const uint64_t bits = hash(hash(seed + row) + col);
    const bool is_special = bits % (matrix.rows * matrix.cols / 4) == 0 || (row == col && row == matrix.rows * 5 / 12);
    return is_special ? special : static_cast<double>(bits >> 40U & 3) - 1;
  });
}

std::string first_fault(const Product& p) {
  const std::vector<double> a = values_of(p.a);
  const std::vector<double> b = values_of(p.b);
  const std::vector<double> c = values_of(p.c);
  const auto entry = [](const Matrix& matrix, const std::vector<double>& values, int64_t row, int64_t col) {
    return matrix.is_implied_one(row, col) ? 1 : values[row * matrix.cols + col];
  };
  for (int64_t i = 0; i < std::ssize(c); ++i) {
    const int64_t row = i / p.c.cols;
    const int64_t col = i % p.c.cols;
    if (!p.c.keeps(row, col)) continue;
    double sum = 0;
    for (int64_t k = 0; k < p.a.cols; ++k) {
      if (p.a.keeps(row, k) && p.b.keeps(k, col)) sum += entry(p.a, a, row, k) * entry(p.b, b, k, col);
    }
    if (std::isnan(sum) ? !std::isnan(c[i]) : c[i] != p.c.rounded(sum))
      return std::to_string(row) + ", " + std::to_string(col) + " is " + std::to_string(c[i]) + " and not " +
             std::to_string(sum);
  }
  return "";
}

}  // namespace

TEST_CASE("Inf and NaN beside a mask reach only the entries that depend on them", "[products]") {
  int paths = 0;
  for (const Runner& runner : usable_runners()) {
    if (!runner.is_masked()) continue;
    ++paths;
    for (int turn = 0; turn < (on_gpu() ? 4 : 2); ++turn) {
      Product product = exact_product(runner, !on_gpu()  ? Sizes{37, 35, 41}
                                              : turn < 2 ? Sizes{240, 264, 256}
                                                         : Sizes{301, 290, 333});
      for (Matrix* input : {&product.a, &product.b}) {
        if (turn % 2 == 1 && input->structure != tg::Structure::dense) input->option = tg::unit_diagonal;
      }
      Trial trial(product);
      fill_with_some(trial.product().a, turn % 2 == 0 ? 1 : NAN, turn);
      fill_with_some(trial.product().b, turn % 2 == 0 ? HUGE_VAL : -HUGE_VAL, 1000 + turn);
      INFO(describe(product) << "\n" << tg::to_string(runner.policy));
      REQUIRE(runner.run(trial.product()).ok());
      REQUIRE(first_fault(trial.product()) == "");
    }
  }
  CHECK(paths > 0);
}
