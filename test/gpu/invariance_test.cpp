// With batch_invariant, a row's bits must not depend on the other rows, its place, its alignment or the plan.
#include <algorithm>
#include <bit>
#include <tilegemm/plan/options.hpp>

#include "paths/words.hpp"
#include "support/cases.hpp"
#include "support/catch.hpp"

using namespace paths;

namespace {

constexpr int64_t all_rows = 3001;

std::vector<Runner> invariant_paths() {
  // clang-format off
  return {
      path(native, bf16, "NTN"_form),
      path(native, product(rows(f16), rows(f16), rows(f16), {col_bias(f16), {LinkKind::gelu_tanh}})),
      path(emulated, f32, "NNN"_form),
      path(tf32, f32, "NTN"_form),
      path(native, product(rows(e4m3).scaled(1, 128, rows(f32)), cols(e4m3).scaled(128, 128, cols(f32)), rows(f32))),
      path(native, product(rows(bf16), cols(s4).scaled(128, 1, rows(bf16)), rows(f32))),
      path(native, product(rows(e4m3).scaled(1, tg::whole, rows(f32)), cols(s4).scaled(128, 1, rows(bf16)), rows(f32))),
      path(native, product(rows(s8).scaled(1, tg::whole, rows(f32)), cols(s8).scaled(tg::whole, 1, rows(f32)), rows(f32))),
      path(native, f64, "NTN"_form),
      path(native, product(rows(bf16), cols(bf16), rows(f32))),
      path(native, product(rows(bf16).grouped_rows(), cols(bf16), rows(f32).grouped_rows())),
  };
  // clang-format on
}

Product invariant_product(const Runner& runner, Sizes sizes) {
  Product product = runner.product(sizes);
  product.options.batch_invariant = true;
  return product;
}

Product rows_of(Product product, int64_t first, int64_t count) {
  for (Matrix* matrix : std::initializer_list<Matrix*>{&product.a, &product.a.scales, &product.c}) {
    matrix->offset += first * matrix->ld;
    matrix->rows = count;
  }
  return product;
}

void copy_values(const Matrix& from, const Matrix& to) {
  const std::vector<double> values = values_of(from);
  assign(to, [&](int64_t row, int64_t col) { return values[row * from.cols + col]; });
}

// The entries of `part` whose bits are not those of the same rows of the whole.
int64_t differences(const Matrix& part, const std::vector<double>& whole, int64_t first_row) {
  const std::vector<double> found = values_of(part);
  int64_t count = 0;
  for (size_t i = 0; i < found.size(); ++i)
    count += std::bit_cast<uint64_t>(found[i]) != std::bit_cast<uint64_t>(whole[first_row * part.cols + i]) ? 1 : 0;
  return count;
}

void check_parts(const Runner& runner, Trial& trial, const std::vector<double>& whole, Random& random) {
  for (const int64_t count : {1, 2, 9, 40, 130, 700}) {
    const int64_t first = count == 1 ? 5 : random.below(all_rows - count);
    Product part = rows_of(trial.product(), first, count);
    part.options.max_sms = random.pick({0, 0, 20});
    const tg::Plan plan = runner.plan(part);
    REQUIRE(plan.status.ok());
    for (const tg::detail::Option& option : promising_options(plan.decision, 2, 4)) {
      CAPTURE(count, tg::to_string(option.candidate.policy));
      trial.reset_output();
      REQUIRE(runner.run_as(part, option.candidate).ok());
      CHECK(differences(part.c, whole, first) == 0);
    }
  }
}

}  // namespace

TEST_CASE("a row has the same bits in any batch, at any alignment and under any plan", "[invariance]") {
  const std::vector<Runner> all = invariant_paths();
  precompile(all);
  Random random(setting("TILEGEMM_SEED", 0));
  for (const Runner& runner : all) {
    if (runner.blank.cut() != Cut::none) continue;
    for (const Sizes sizes : {Sizes{all_rows, 200, 5000}, Sizes{all_rows, 1032, 136}}) {
      CAPTURE(runner.blank.a.element, runner.blank.b.element, runner.blank.math, sizes.k);
      Product product = invariant_product(runner, sizes);
      if (sizes.k < 1000) product.options.beta = 1;
      Trial trial(product);
      REQUIRE(run_and_judge(runner, trial, 1e8) == "");
      const std::vector<double> whole = values_of(trial.product().c);
      check_parts(runner, trial, whole, random);

      for (Matrix* matrix : std::initializer_list<Matrix*>{&product.a, &product.c}) {
        matrix->offset = 1;
        matrix->ld += 1;
      }
      Trial unaligned(product);
      trial.reset_output();
      copy_values(trial.product().a, unaligned.product().a);
      copy_values(trial.product().c, unaligned.product().c);
      REQUIRE(runner.run(unaligned.product()).ok());
      CHECK(differences(unaligned.product().c, whole, 0) == 0);
    }
  }
}

TEST_CASE("a row has the same bits in any group", "[invariance]") {
  const std::vector<Runner> all = invariant_paths();
  const Runner& dense = all.rbegin()[1];
  const Runner& grouped = all.back();
  Trial alone(invariant_product(dense, {all_rows, 200, 2000}));
  REQUIRE(dense.run(alone.product()).ok());
  const std::vector<double> expected = values_of(alone.product().c);
  int64_t compared = 0;
  for (const int64_t groups : {2, 7, 90}) {
    Product product = invariant_product(grouped, {all_rows, 200, 2000, groups});
    product.b.batches = 1;
    Trial trial(product);
    REQUIRE(run_and_judge(grouped, trial, 1e8) == "");
    // Rows past the last group keep their poison.
    const std::vector<double> found = values_of(trial.product().c);
    Matrix written = trial.product().c;
    written.rows = (std::ranges::find_if(found, [](double x) { return std::isnan(x); }) - found.begin()) / written.cols;
    CHECK(differences(written, expected, 0) == 0);
    compared += written.rows;
  }
  CHECK(compared > 100);
}
