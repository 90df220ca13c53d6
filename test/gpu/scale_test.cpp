// Products too large for the simulator: past 32-bit offsets, past grid limits, and in pieces.
#include "support/cases.hpp"
#include "support/catch.hpp"

using namespace support;

namespace {

void check_large(const Runner& runner, const Product& product) {
  Trial trial(product);
  REQUIRE(run_and_judge(runner, trial, 1e9) == "");
}

}  // namespace

TEST_CASE("an output of more than 2^32 elements", "[.large]") {
  for (const Runner& runner : usable_runners(&Product::is_plain)) {
    // Billions of tiles would take minutes, and a residual of doubles more memory than a GPU has.
    const tg::Policy::Block& block = runner.policy.block;
    if ((!runner.automatic && block.m * block.n < 32) ||
        (runner.blank.has(LinkKind::add) && runner.blank.c.element == Element::f64))
      continue;
    check_large(runner, exact_product(runner, {65537, 65536, 16}));
  }
}

TEST_CASE("rows and batches that lie beyond 32-bit offsets", "[.large]") {
  for (const Runner& runner : usable_runners(&Product::is_plain)) {
    for (Operand Product::* const which : {&Product::a, &Product::b, &Product::c}) {
      Product product = exact_product(runner, {24, 24, 24, 2});
      Matrix& matrix = product.*which;
      // The second batch ends past 2^31 elements.
      matrix.ld = 48'000'000;
      matrix.stride = 24 * matrix.ld;
      check_large(runner, product);
    }
  }
}

TEST_CASE("more batches than a grid dimension holds") {
  for (const Runner& runner : usable_runners(&Product::is_plain)) {
    check_large(runner, exact_product(runner, {16, 16, 8, 65537}));
  }
}

TEST_CASE("a large product goes through its workspace a window at a time", "[.large]") {
  constexpr int64_t bytes = tg::detail::min_window_bytes;
  const Buffer memory = allocate(bytes, 0xFF);
  int in_windows = 0;
  for (const Runner& runner : usable_runners(&Product::is_plain)) {
    Product product = exact_product(runner, {5901, 5901, 5903});
    product.options = {.beta = 1, .workspace = {memory.get(), bytes}};
    product.probed = runner.blank.probed;
    if (runner.blank.c.structure != tg::Structure::dense) product.c.option = tg::mirror_rest;
    const tg::Plan plan = runner.plan(product);
    REQUIRE(plan.status.ok());
    if (plan.decision.choice.best.scratch.windows(plan.decision.request.shape) == 1) continue;
    ++in_windows;
    Trial trial(product);
    if (plan.policy.math == tg::Math::emulated) {
      trial.product().integers = false;
      trial = Trial(trial.product());
      trial.unbalance_inputs(3000, 5000);
    }
    REQUIRE(run_and_judge(runner, trial, 1e9) == "");
  }
  CHECK(in_windows > 0);
}

TEST_CASE("copies beyond the pool's limit are made in pieces", "[.large]") {
  for (const tg::Math math : {tg::Math::native, tg::Math::emulated}) {
    const Runner& runner = automatic_runner(math == tg::Math::native ? Element::bf16 : Element::f32, "NNN"_form, math);
    const Product product =
        exact_product(runner, math == tg::Math::native ? Sizes{16384, 4096, 128257} : Sizes{12289, 12290, 12291});
    CHECK(runner.plan(product).workspace_bytes <= size_t{1} << 30U);
    check_large(runner, product);
  }
}
