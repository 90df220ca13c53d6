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

TEST_CASE("gathered rows and computed scales need no copy") {
  for (const DeviceFacts& facts : {DeviceFacts{.code = {90, true}}, {80, 108, 163 * 1024, 164 * 1024, 1400, {80}}}) {
    const Request request{65536, 1536, 2048, 128, {}, facts};
    const auto [m, n, k] = std::tuple(request.m, request.n, request.k);
    const tg::Groups groups = groups_of(request);
    using Automatic = tg::detail::Automatic<tg::Math::native>;
    const tg::Plan gathered = plan_of<Automatic>(request, rows<bf16>(m, k).gathered<int>(nullptr, m).grouped(groups),
                                                 cols<bf16>(k, n, 128), rows<bf16>(m, n).grouped(groups));
    CHECK(gathered.status.ok());
    CHECK(gathered.workspace_bytes < 64 * 1024);
    const tg::Plan quantized = plan_of<Automatic>(request, rows<bf16>(m, k), cols<bf16>(k, n),
                                                  tg::autoscaled<1, 128>(rows<e4m3>(m, n), rows<float>(m, n / 128)));
    CHECK(quantized.status.ok());
    CHECK((quantized.workspace_bytes == 0) == (facts.sm == 90));
  }
}

TEST_CASE("a heavy epilogue overlaps the next tile on a large product") {
  const Request request{9000, 13000, 4000, 1};
  const tg::Plan plan = plan_of<tg::detail::Automatic<tg::Math::native>>(
      request, rows<bf16>(9000, 4000), cols<bf16>(4000, 13000), rows<bf16>(9000, 13000),
      ep::chain(ep::store(rows<bf16>(9000, 13000)), ep::Gelu{}));
  INFO(plan.describe());
  CHECK(plan.policy.ping_pong);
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
