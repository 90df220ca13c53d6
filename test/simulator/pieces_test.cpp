// Products that must get by with little scratch memory, in the simulator.
#include <tilegemm/testing/simulator.hpp>

#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/full_device.hpp"

using namespace support;
using tilegemm::detail::Simulator;

TEST_CASE("a product whose scratch memory exceeds the pool's limit runs a window at a time", "[hazards]") {
  Random random(11);
  int in_windows = 0;
  for (const Runner& runner : usable_runners()) {
    if (runner.policy.split_k < 2 && !runner.blank.is_indexed()) continue;
    if (runner.policy.block.m * runner.policy.block.n < 128) continue;
    for (int i = 0; i < (runner.blank.is_plain() ? 6 : 2); ++i) {
      const int64_t rows = 65 + random.below(60);
      const Product product =
          random_product(runner,
                         {rows, i % 2 == 0 ? rows : 130, std::min(20 + random.below(100), runner.max_k()),
                          1 + i % 3 / 2 + (runner.blank.is_indexed() ? 4 : 0)},
                         random);
      Simulator::facts().pool_limit = static_cast<int64_t>(runner.plan(product).workspace_bytes) / 4;
      const tg::Plan plan = runner.plan(product);
      const std::string fault = run_and_judge(runner, product);
      Simulator::facts() = {};
      REQUIRE(fault == "");
      if (plan.decision.choice.best.scratch.windows(plan.decision.request.shape) > 1) ++in_windows;
    }
  }
  CHECK(in_windows >= 12);
}

TEST_CASE("on a full device automatic choice takes a kernel that needs no scratch memory", "[hazards]") {
  const Runner& automatic =
      *std::ranges::find_if(runners(), [](const Runner& r) { return r.automatic && r.blank.is_plain(); });
  const Product product = exact_product(automatic, {8, 8, 8192});
  // Without clusters a long k is split.
  Simulator::facts().code = {80, false};
  CHECK(automatic.plan(product).workspace_bytes > 0);
  const Runner& split = *std::ranges::find_if(runners(), [](const Runner& r) { return r.policy.split_k > 1; });
  Trial refused(exact_product(split, {8, 8, 64}));
  const uint64_t untouched = refused.output_digest();

  const FullDevice full(0);
  CHECK(run_and_judge(automatic, product) == "");
  Simulator::facts() = {};
  CHECK(split.run(refused.product()).code() == tg::StatusCode::out_of_memory);
  CHECK(refused.output_digest() == untouched);
}

TEST_CASE("reductions carry their states from one window to the next", "[hazards]") {
  Random random(5);
  for (const Runner& runner :
       usable_runners([](const Product& p) { return std::ranges::any_of(p.links, &Link::reduces); })) {
    if (runner.blank.is_indexed()) continue;
    const tg::Policy::Block tile = tg::detail::cluster_tile(runner.policy);
    const int tiles = runner.policy.engine == tg::Engine::wgmma ? 1 : 3;
    const Product product =
        random_product(runner, {std::max(tiles * tile.m + 5, 20), tiles * tile.n + 9, 8, 2}, random);
    Simulator::facts().pool_limit = static_cast<int64_t>(runner.plan(product).workspace_bytes) / 64;
    const tg::detail::Decision decision = runner.plan(product).decision;
    const std::string fault = run_and_judge(runner, product);
    Simulator::facts() = {};
    CHECK(fault == "");
    INFO(describe(product));
    CHECK(decision.choice.best.scratch.pieces_down(decision.request.shape) > 1);
    CHECK(decision.choice.best.scratch.pieces_across(decision.request.shape) > 1);
  }
}
