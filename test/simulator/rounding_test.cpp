// Emulated float under the models of the tensor cores' rounding, and on a GPU whose FP64 units are slow.
#include <tilegemm/testing/simulator.hpp>

#include "products/emulating.hpp"

using namespace support;
using tg::testing::HalfRounding;

namespace {

// The terms are 1 and then fifteen of 2^-12 * 2^exponent.
float sum_under(HalfRounding rounding, int exponent) {
  std::vector<__half> a(16, __half(0x1p-12F));
  std::vector<__half> b(16, __half(std::ldexp(1.0F, exponent)));
  a[0] = b[0] = __half(1.0F);
  float sum = 0;
  tg::testing::set_half_rounding(rounding);
  const tg::Status status =
      tg::testing::simulate<tg::Policy{.engine = tg::Engine::mma, .block = {16, 16, 16}, .threads = {8, 4}}>(
          tg::row_major(a.data(), 1, 16), tg::col_major(b.data(), 16, 1), tg::row_major(&sum, 1, 1));
  tg::testing::set_half_rounding({});
  REQUIRE(status.ok());
  return sum;
}

}  // namespace

TEST_CASE("the models cut off the bits that those GPUs do", "[.emulation]") {
  CHECK(sum_under({}, -13) == 1 + 4 * 0x1p-23F);
  CHECK(sum_under(tg::testing::hopper_rounding, -13) == 1 + 3 * 0x1p-23F);
  CHECK(sum_under(tg::testing::hopper_rounding, -14) == 1);
  CHECK(sum_under(tg::testing::ampere_rounding, -12) == 1 + 7 * 0x1p-23F);
  CHECK(sum_under(tg::testing::ampere_rounding, -13) == 1);
}

TEST_CASE("emulated float keeps its bound under each GPU's rounding", "[.emulation]") {
  // Every term but the first lies just under a place where it is cut off.
  std::vector<Family> families = input_families();
  for (const int bits : {24, 25}) {
    families.push_back({"cut off", [=](const Site& at) {
                          return at.k % 16 == 0 ? 1 : at.left ? 0x1p-12 : std::ldexp(1 - 0x1p-11, 12 - bits);
                        }});
  }
  for (const Runner& runner : emulating_runners()) {
    if (runner.form != "NNN ddd+"_form || runner.blank.a.element != Element::f32) continue;
    for (const HalfRounding rounding : {tg::testing::hopper_rounding, tg::testing::ampere_rounding}) {
      if (runner.policy.engine != tg::Engine::mma && rounding.terms < 16) continue;
      tg::testing::set_half_rounding(rounding);
      for (size_t i = 0; i < families.size(); ++i) {
        for (const int64_t k : {i % 2 == 0 ? 8 : 80, 16}) {
          Trial trial(real_product(runner, {12, 12, k}));
          fill(trial.product(), families[i]);
          CAPTURE(families[i].name, rounding.terms);
          CHECK(run_and_judge(runner, trial) == "");
        }
      }
    }
  }
  tg::testing::set_half_rounding({});
}

TEST_CASE("where FP64 is slow, FMAs recompute float's rejected tiles", "[.emulation]") {
  tg::detail::Simulator::facts().fast_fp64 = false;
  for (const Runner& runner : emulating_runners()) {
    if (runner.policy.engine != tg::Engine::mma || runner.blank.a.element != Element::f32) continue;
    Trial trial(real_product(runner, {70, 131, 40}));
    trial.unbalance_inputs();
    CHECK(run_and_judge(runner, trial) == "");
    CHECK(rejected_share(runner, trial.product()) > 0);
  }
  tg::detail::Simulator::facts() = {};
}
