// Libraries built with different -arch flags, in one program. Each must run its own kernels, in any link order.
#include "support/cases.hpp"
#include "support/catch.hpp"

using namespace support;

extern "C" {
void paths_75(std::vector<Runner>& paths);
void paths_80(std::vector<Runner>& paths);
void paths_90(std::vector<Runner>& paths);
void paths_90a(std::vector<Runner>& paths);
}

TEST_CASE("every build is right, and the plan says what holds it back") {
  if (device_name().find("sm_90") == std::string::npos) return skip_test("only a Hopper GPU runs all these builds");
  // How many of the paths each build can run.
  for (const auto& [get, expected] : {std::pair{&paths_75, 3}, {&paths_90a, 10}, {&paths_80, 9}, {&paths_90, 9}}) {
    std::vector<Runner> paths;
    get(paths);
    const Runner& automatic = paths[0];
    const tg::Plan plan = automatic.plan(automatic.product({4096, 4096, 4096}));
    INFO(plan.describe());
    CHECK(plan.policy.engine == (get == &paths_90a ? tg::Engine::wgmma : tg::Engine::mma));
    CHECK((plan.describe().find("-arch=sm_90a") == std::string::npos) == (get == &paths_90a));
    CHECK(run_and_judge(automatic, exact_product(automatic, {256, 256, 256})) == "");

    Random random(expected);
    int usable = 0;
    for (const Runner& runner : paths) {
      const tg::Status status = runner.plan(runner.product({16, 16, 16})).status;
      if (!status.ok()) {
        CHECK(std::string(status.message()).find("compile with -arch=sm_90a") != std::string::npos);
        continue;
      }
      ++usable;
      for (int i = 0; i < (runner.automatic ? 200 : 30); ++i) {
        REQUIRE(run_and_judge(runner, random_product(runner, random_sizes(runner, random, 5e8), random)) == "");
      }
    }
    CHECK(usable == expected);
  }
}
