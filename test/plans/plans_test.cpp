// For random requests of every feature a plan exists, and its policy is legal and is what runs.
#include "features.hpp"
#include "support/catch.hpp"

using namespace plans;

namespace {

void require_plan(const tg::Plan& plan) {
  INFO(plan.describe());
  REQUIRE(plan.status.ok());
  // A split that was planned but is never run would leave most of the GPU idle.
  const tg::detail::Decision& decision = plan.decision;
  if (cuts_c(decision.request.shape.cut)) REQUIRE(plan.policy.split_k == 1);
  // Only the copies of one very long tile may exceed the pool's limit.
  if (decision.request.shape.k < 200000) REQUIRE(plan.workspace_bytes <= 1 << 30);
}

}  // namespace

TEST_CASE("every valid request has a plan") {
  for (const Feature& feature : features()) {
    for (uint64_t seed = 0; seed < 1500; ++seed) {
      const Request request = random_request(seed);
      CAPTURE(feature.name, seed, request.m, request.n, request.k, request.count, request.facts.sm);
      require_plan(feature.plan(request));
    }
    // Every kernel copies these inputs, with much padding, and the last has a k that begs to be split.
    for (const Request& request :
         {Request{257, 64, 257, 4096}, {5000000, 64, 3, 1}, {140000, 64, 257, 8}, {64, 64, 1000000, 1}}) {
      CAPTURE(feature.name, request.m);
      require_plan(feature.plan(request));
    }
  }
}

TEST_CASE("a plan's policy compiles, and gives the same plan") {
  REQUIRE(pinned_plans().size() > 4 * features().size());
  for (const Pinned& pinned : pinned_plans()) {
    const Request request = random_request(pinned.seed);
    const tg::Plan automatic = features()[pinned.feature].plan(request);
    const tg::Plan explicit_plan = pinned.plan(request);
    CAPTURE(features()[pinned.feature].name, pinned.seed);
    CHECK(what_runs(explicit_plan) == what_runs(automatic));
    CHECK(explicit_plan.decision.choice.best.candidate.kernel.shared_bytes ==
          automatic.decision.choice.best.candidate.kernel.shared_bytes);
  }
}
