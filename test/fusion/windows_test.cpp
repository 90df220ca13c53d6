// Fused products that run a window of C at a time. Only the simulator's pool can be made small enough.
#include <tilegemm/testing/simulator.hpp>

#include "support/catch.hpp"
#include "trial.hpp"

using namespace support;
using tilegemm::detail::Simulator;

TEST_CASE("reductions carry their states from one window to the next", "[fusion]") {
  Random random(5);
  for (const FusedRunner& runner : usable_fused_runners()) {
    const tg::Policy::Block& tile = runner.plain.policy.block;
    FusedTrial trial(runner, {std::max(3 * tile.m + 5, 20), 3 * tile.n + 9, 8, 2}, random);
    Simulator::facts().pool_limit = static_cast<int64_t>(runner.plan(trial.product()).workspace_bytes) / 64;
    const tg::Plan plan = runner.plan(trial.product());
    const std::string fault = trial.faults();
    Simulator::facts() = {};
    CHECK(fault == "");
    CHECK(plan.decision.choice.best.scratch.pieces_down(plan.decision.request.shape) > 1);
    CHECK(plan.decision.choice.best.scratch.pieces_across(plan.decision.request.shape) > 1);
  }
}
