// Fused products on every path against the reference, in the simulator and on the GPU.
#include <cstdlib>

#include "support/catch.hpp"
#include "trial.hpp"

using namespace support;

TEST_CASE("random fused products equal the reference", "[fusion][sanitize]") {
  const char* const setting = std::getenv("TILEGEMM_CASES");
  const long cases = setting != nullptr ? std::strtol(setting, nullptr, 10) : on_gpu() ? 60 : 12;
  Random random(1);
  for (const FusedRunner& runner : usable_fused_runners()) {
    for (long i = 0; i < cases; ++i) {
      const Sizes sizes = random_sizes(runner.plain, random, on_gpu() ? 2e7 : 2e5);
      REQUIRE(FusedTrial(runner, sizes, random).faults() == "");
    }
  }
}

TEST_CASE("a fused product counts and stores each entry once however long k is", "[fusion]") {
  Random random(2);
  for (const FusedRunner& runner : usable_fused_runners()) {
    if (runner.plain.max_k() < 65536 || (!on_gpu() && runner.plain.policy.split_k < 2)) continue;
    CHECK(FusedTrial(runner, {8, 8, on_gpu() ? 65536 : 2048}, random).faults() == "");
  }
}

TEST_CASE("reductions of an empty product give the finished identity", "[fusion]") {
  Random random(3);
  for (const FusedRunner& runner : usable_fused_runners()) {
    for (const Sizes sizes : {Sizes{3, 0, 4, 2}, Sizes{0, 6, 4}, Sizes{0, 0, 0}})
      CHECK(FusedTrial(runner, sizes, random).faults() == "");
  }
}

TEST_CASE("a batch of fused products runs in pieces within a small workspace", "[fusion][sanitize]") {
  Random random(4);
  for (const FusedRunner& runner : usable_fused_runners()) {
    FusedTrial trial(runner, {33, 38, 8, 7}, random);
    tg::Options& options = trial.product().options;
    const size_t bytes = runner.plan(trial.product()).workspace_bytes - 1;
    const Buffer workspace = allocate(static_cast<int64_t>(bytes), 0xFF);
    options.workspace = {workspace.get(), bytes};
    CHECK(trial.faults() == "");
    CHECK(runner.plan(trial.product()).decision.choice.best.scratch.piece_batches < 7);

    options.workspace = {nullptr, 0};
    CHECK(runner.run(trial.product()).code() == tg::StatusCode::workspace_too_small);
  }
}
