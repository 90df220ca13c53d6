// The testing tools as a user meets them, and the shipped epilogues against their formulas.
#include <tilegemm/testing/reference.hpp>
#include <tilegemm/testing/simulator.hpp>

#include "support/catch.hpp"
#include "support/epilogue_cases.hpp"

namespace tg = tilegemm;

TEST_CASE("the simulator and the reference agree on a product worked by hand") {
  const double a[] = {1, NAN, 2, 3};
  const double b[] = {4, 5, 6, 7};
  std::vector<double> simulated(4, 1);
  std::vector<double> referred(4, 1);
  const auto add_row = [](double x, tg::Coord at) { return x + 100 * static_cast<double>(at.row); };
  const auto left = tg::row_major(a, 2, 2).lower();
  const auto right = tg::col_major(b, 2, 2);
  constexpr tg::Policy policy{.block = {2, 2, 2}, .threads = {1, 2}};
  REQUIRE(tg::testing::simulate<policy>(left, right, tg::col_major(simulated.data(), 2, 2), {.alpha = 2, .beta = 1},
                                        add_row)
              .ok());
  REQUIRE(
      tg::testing::reference(left, right, tg::col_major(referred.data(), 2, 2), {.alpha = 2, .beta = 1}, add_row).ok());
  CHECK(simulated == std::vector<double>{9, 147, 13, 167});
  CHECK(referred == simulated);
}

TEST_CASE("the shipped epilogues compute their formulas on the host") {
  const auto run = [](const auto& a, const auto& b, const auto& c, const auto& functor) {
    return tg::testing::simulate<tg::Policy{.block = {16, 16, 8}, .threads = {4, 4}}>(a, b, c, {}, functor);
  };
  support::check_shipped_epilogues<float>(run);
  support::check_factors_in_memory<float>(run);
  support::check_activation_tails<float>(run);
}
