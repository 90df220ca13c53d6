// A ping-pong product that is large enough to take its tiles from a queue.
#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/runner.hpp"

using namespace support;

TEST_CASE("a large ping-pong product is right with its queue, and without room for one", "[fusion]") {
  constexpr tg::Policy turns{.engine = wgmma, .cluster = {2, 1}, .ping_pong = true};
  const Runner path = runner<turns, bf16, "NTN"_form>();
  Product product = exact_product(path, {6001, 5904, 1600});
  const tg::Plan plan = path.plan(product);
  if (plan.status.code() == tg::StatusCode::unsupported) return skip_kernel(plan.status.message());
  CHECK(plan.workspace_bytes > 0);
  CHECK(run_and_judge(path, product) == "");
  product.options.workspace = {nullptr, 0};
  CHECK(run_and_judge(path, product) == "");
}
