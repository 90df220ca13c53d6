// Tuning a fused call writes none of its outputs.
#include <tilegemm/tune.cuh>

#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/header_only.hpp"
#include "support/views.hpp"

using namespace support;

namespace {

constexpr tg::Policy tuned{.block = {16, 32, 4}, .threads = {4, 8}};

auto fused_arguments(const Product& p) {
  namespace ep = tg::epilogue;
  const Matrix& results = p.links[1].matrix;
  return std::tuple(p.a.view<const float, by_rows>(), p.b.view<const float, by_rows>(), p.c.view<float, by_rows>(),
                    p.options,
                    ep::chain(ep::store(p.links[0].matrix.view<float, by_rows>()),
                              ep::reduce_rows(ep::ArgMin{}, results.data<int64_t>(), results.stride)));
}

}  // namespace

TEST_CASE("tune leaves a fused call's outputs alone", "[fusion]") {
  const Operand floats = rows(Element::f32);
  const Runner runner = header_only<tuned>(
      product(floats, floats, floats, {links::store(floats), links::reduce_rows(ReductionOp::arg_min)}),
      fused_arguments);
  Random random(6);
  Trial trial(random_product(runner, {40, 50, 20, 2}, random));
  const uint64_t before = trial.output_digest() + trial.input_digest();
  const tg::Tuning tuning =
      std::apply([](const auto&... all) { return tg::tune<tuned>(all...); }, fused_arguments(trial.product()));
  CHECK((tuning.status.ok() && tuning.times.size() == 1));
  CHECK(trial.output_digest() + trial.input_digest() == before);
  CHECK(run_and_judge(runner, trial) == "");
}
