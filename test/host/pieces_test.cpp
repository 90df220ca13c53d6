// Products that must get by with little scratch memory, in the simulator.
#include <tilegemm/testing/simulator.hpp>

#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/full_device.hpp"
#include "support/runner.hpp"

using namespace support;
using tilegemm::detail::Simulator;

TEST_CASE("a product whose scratch memory exceeds the pool's limit runs a window at a time") {
  Random random(11);
  int in_windows = 0;
  for (const Runner& runner : usable_runners()) {
    if (runner.policy.split_k < 2) continue;
    for (int i = 0; i < 6; ++i) {
      const int64_t rows = 65 + random.below(60);
      const Product product =
          random_product(runner, {rows, i % 2 == 0 ? rows : 130, 20 + random.below(100), 1 + i % 3 / 2}, random);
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

TEST_CASE("on a full device automatic choice takes a kernel that needs no scratch memory") {
  const Runner automatic = runner<native, double, "NNN"_form>();
  const Product product = exact_product(automatic, {8, 8, 4096});
  REQUIRE(automatic.plan(product).workspace_bytes > 0);
  const Runner& split = *std::ranges::find_if(runners(), [](const Runner& r) { return r.policy.split_k > 1; });
  Trial refused(exact_product(split, {8, 8, 64}));
  const uint64_t untouched = refused.output_digest();

  const FullDevice full(0);
  CHECK(run_and_judge(automatic, product) == "");
  CHECK(split.run(refused.product()).code() == tg::StatusCode::out_of_memory);
  CHECK(refused.output_digest() == untouched);
}
