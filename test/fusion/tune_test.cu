// Tuning a fused call writes none of its outputs.
#include <tilegemm/tune.cuh>

#include "runner.hpp"
#include "support/catch.hpp"

using namespace support;

constexpr tg::Policy policy{.block = {16, 32, 4}, .threads = {4, 8}};

TEST_CASE("tune leaves a fused call's outputs alone", "[fusion]") {
  constexpr Form form = "NNN"_form;
  const FusedRunner runner = fused_runner<policy, Recipe::reductions, float, form>();
  Random random(6);
  FusedTrial trial(runner, {40, 50, 20, 2}, random);
  const auto contents = [&] {
    std::vector<std::vector<char>> all;
    for (const Matrix* matrix : trial.product().matrices()) all.push_back(bytes_of(*matrix));
    return all;
  };
  const auto before = contents();
  const tg::Tuning tuning = FusedViews<Recipe::reductions, float, float, form>::pass(
      trial.product(), [](const auto&... all) { return tg::tune<policy>(all...); });
  CHECK((tuning.status.ok() && tuning.times.size() == 1));
  CHECK((contents() == before));
  CHECK(trial.faults() == "");
}
