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

}  // namespace

TEST_CASE("Inf and NaN beside a mask reach only the entries that depend on them", "[hazards]") {
  int paths = 0;
  for (const Runner& runner :
       usable_runners([](const Product& p) { return p.has_wide_inputs() && !is_complex(p.a.element); })) {
    if (!runner.is_masked() || runner.blank.a.symmetry != Symmetry::none || runner.blank.b.symmetry != Symmetry::none)
      continue;
    ++paths;
    for (int turn = 0; turn < (on_gpu() ? 4 : 2); ++turn) {
      const int64_t side = on_gpu() ? 240 : runner.policy.engine == tg::Engine::wgmma ? 72 : 32;
      Product product =
          exact_product(runner, turn < 2 && on_gpu() ? Sizes{side, side + 24, side + 16}
                                                     : Sizes{side * 5 / 4 + 1, side * 6 / 5 + 2, side * 11 / 8 + 3});
      product.has_specials = true;
      for (Matrix* input : {&product.a, &product.b}) {
        if (turn % 2 == 1 && input->structure != tg::Structure::dense) input->option = tg::unit_diagonal;
      }
      Trial trial(product);
      fill_with_some(trial.product().a, turn % 2 == 0 ? 1 : NAN, turn);
      fill_with_some(trial.product().b, turn % 2 == 0 ? HUGE_VAL : -HUGE_VAL, 1000 + turn);
      CHECK(run_and_judge(runner, trial) == "");
    }
  }
  CHECK(paths > 0);
}
