// What the simulator and the GPU are compared by: one line for each product of small integers on wgmma.
#include <iostream>

#include "support/cases.hpp"
#include "support/catch.hpp"

using namespace support;

TEST_CASE("the outputs of every wgmma path have these digests", "[.digests]") {
  Random random(1);
  for (const Runner& runner : usable_runners()) {
    if (runner.is_header_only || runner.policy.engine != tg::Engine::wgmma) continue;
    Product product = random_product(runner, {137, 137, 328, 2}, random);
    product.integers = true;
    Trial trial(product);
    REQUIRE(run_and_judge(runner, trial) == "");
    std::cout << trial.output_digest() << ' ' << tg::to_string(runner.policy) << '\n';
  }
}
