// What only a call that stores or reduces can get wrong.
#include <algorithm>

#include "support/cases.hpp"
#include "support/catch.hpp"

using namespace support;

namespace {

bool reduces(const Product& p) { return p.cut() == Cut::none && std::ranges::any_of(p.links, &Link::reduces); }

}  // namespace

TEST_CASE("a fused product counts and stores each entry once however long k is", "[hazards]") {
  Random random(2);
  for (const Runner& runner : usable_runners(reduces)) {
    if (runner.max_k() < 65536 || (!on_gpu() && runner.policy.split_k < 2)) continue;
    CHECK(run_and_judge(runner, random_product(runner, {8, 8, on_gpu() ? 65536 : 2048}, random)) == "");
  }
}

TEST_CASE("reductions of an empty product give the finished identity", "[hazards]") {
  Random random(3);
  for (const Runner& runner : usable_runners(reduces)) {
    for (const Sizes sizes : {Sizes{3, 0, 4, 2}, Sizes{0, 6, 4}, Sizes{0, 0, 0}})
      CHECK(run_and_judge(runner, random_product(runner, sizes, random)) == "");
  }
}

TEST_CASE("a batch of fused products runs in pieces within a small workspace", "[hazards][sanitize]") {
  Random random(4);
  for (const Runner& runner : usable_runners(reduces)) {
    Trial trial(random_product(runner, {33, 38, 8, 7}, random));
    tg::Options& options = trial.product().options;
    const size_t bytes = runner.plan(trial.product()).workspace_bytes - 1;
    const Buffer workspace = allocate(static_cast<int64_t>(bytes), 0xFF);
    options.workspace = {workspace.get(), bytes};
    CHECK(run_and_judge(runner, trial) == "");
    CHECK(runner.plan(trial.product()).decision.choice.best.scratch.piece_batches < 7);

    options.workspace = {nullptr, 0};
    CHECK(runner.run(trial.product()).code() == tg::StatusCode::workspace_too_small);
  }
}
