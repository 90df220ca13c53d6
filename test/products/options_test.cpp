// The options that automatic choice has, and not only the ones that it takes.
#include <map>
#include <span>
#include <tilegemm/plan/options.hpp>

#include "support/cases.hpp"
#include "support/catch.hpp"

using namespace support;

TEST_CASE("every option that automatic choice considers is right", "[random]") {
  Random random(setting("TILEGEMM_SEED", 1));
  REQUIRE(std::ranges::any_of(runners(), &Runner::automatic));
  for (const Runner& runner : runners()) {
    if (!runner.automatic || !runner.blank.is_plain()) continue;
    // This goes on until each kernel of the table has run with a few of its tiles, clusters and splits.
    std::map<int, int> runs;
    const int few = on_gpu() ? 6 : 3;
    int kernels = 1;
    for (int i = 0; std::ranges::count_if(runs, [&](const auto& entry) { return entry.second >= few; }) < kernels;
         ++i) {
      REQUIRE(i < 2000);
      Trial trial(random_product(runner, on_gpu() ? any_sizes(random, 2e9) : any_sizes(random, 2e6, 512), random));
      const tg::detail::Decision decision = runner.plan(trial.product()).decision;
      kernels = 0;
      for (const tg::detail::Candidate& entry : std::span(decision.candidates.list, decision.candidates.count)) {
        const tg::detail::Request any{.shape = {1, 1, 1}};
        kernels += obstacle_to(entry, any, decision.facts) == tg::detail::Obstacle::none ? 1 : 0;
      }
      const std::vector<tg::detail::Option> options = tg::detail::promising_options(decision, 4);
      for (int j = 0; j < 12; ++j) {
        const tg::detail::Candidate& option = options[random.below(std::ssize(options))].candidate;
        if (runs[option.entry] >= (option.kernel.shapes == nullptr ? few : 4 * few)) continue;
        ++runs[option.entry];
        INFO(describe(trial.product()) << "\n" << tg::to_string(option.policy));
        trial.reset_output();
        vary_schedule();
        REQUIRE(std::string(runner.run_as(trial.product(), option).message()) == "ok");
        REQUIRE(trial.faults(2e7) == "");
      }
    }
  }
}
