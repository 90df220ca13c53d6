// tg::testing::reference against the tests' own, with which it shares no code.
#include "support/cases.hpp"
#include "support/catch.hpp"

using namespace support;

TEST_CASE("the public reference passes for a kernel", "[random]") {
  Random random(1);
  int paths = 0;
  for (Runner runner : usable_runners()) {
    if (runner.define == nullptr) continue;
    ++paths;
    runner.run = runner.define;
    for (int i = 0; i < 12; ++i)
      CHECK(run_and_judge(runner, random_product(runner, random_sizes(runner, random, 5e4), random)) == "");
  }
  CHECK(paths > 0);
}
