// What the simulator and the GPU are compared by: one line for each product of small integers on wgmma, and for each
// emulated one of floats, which holds the model of Hopper's rounding against the GPU.
#include <iostream>
#include <tilegemm/testing/simulator/tensor_core.hpp>

#include "emulating.hpp"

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
  tg::detail::sim::half_rounding() = tg::testing::hopper_rounding;
  for (const Runner& runner : emulating_runners()) {
    if (runner.is_header_only || runner.blank.a.element != Element::f32) continue;
    Trial trial(real_product(runner, {40, 40, 200}));
    fill(trial.product(), log_normal(2));
    REQUIRE(run_and_judge(runner, trial) == "");
    std::cout << trial.output_digest() << " floats " << tg::to_string(runner.policy) << '\n';
  }
  tg::detail::sim::half_rounding() = {};
}
