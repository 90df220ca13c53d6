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
  for (const Runner& runner : usable_runners()) {
    const Product product = exact_product(runner, {65537, 65536, 16});
    // The partial sums of an explicit split would not fit beside it.
    if (runner.policy.split_k < 2) check_large(runner, product);
  }
}

TEST_CASE("rows and batches that lie beyond 32-bit offsets", "[.large]") {
  for (const Runner& runner : usable_runners()) {
    for (Matrix Product::* const which : {&Product::a, &Product::b, &Product::c}) {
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
  for (const Runner& runner : usable_runners()) {
    const Product product = exact_product(runner, {16, 16, 8, 65537});
    // An explicit split keeps whole tiles of partial sums for every batch.
    if (runner.plan(product).workspace_bytes < size_t{4} << 30U) check_large(runner, product);
  }
}

TEST_CASE("a batch goes through a small workspace in pieces") {
  int in_pieces = 0;
  for (const Runner& runner : usable_runners()) {
    for (const bool shared : {false, true}) {
      Product product = exact_product(runner, {131, 133, 135, 7});
      if (shared) product.a.batches = 1;
      Trial trial(product);
      const size_t bytes = runner.plan(trial.product()).workspace_bytes * 9 / 10;
      const Buffer memory = allocate(static_cast<int64_t>(bytes), 0xFF);
      trial.product().options.workspace = {memory.get(), bytes};
      const tg::Plan plan = runner.plan(trial.product());
      if (!plan.status.ok() || plan.notes.launch.option.scratch.piece_batches == 7) continue;
      REQUIRE(run_and_judge(runner, trial) == "");
      ++in_pieces;
    }
  }
  const auto is_wgmma = [](const Runner& runner) { return runner.policy.engine == tg::Engine::wgmma; };
  CHECK((in_pieces > 0) == std::any_of(usable_runners().begin(), usable_runners().end(), is_wgmma));
}
