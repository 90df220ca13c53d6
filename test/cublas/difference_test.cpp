// How the drop-in's check judges a difference. A share over 1 is reported as beyond its bound.
#include "../../bindings/cublas/difference.hpp"

#include "support/catch.hpp"

using drop_in::Difference;

TEST_CASE("a difference is a share of its bound, or for a solve of the largest entry") {
  CHECK(Difference{.size = 1, .bound = 4, .largest_entry = 8}.share() == 0.25);
  CHECK(Difference{.size = 1, .largest_entry = 8}.share() == 0.125);
}

TEST_CASE("a bound of zero or NaN admits only equal results") {
  const double bound = GENERATE(0.0, std::nan(""));
  CHECK(Difference{.size = 0, .bound = bound}.share() == 0);
  CHECK(Difference{.size = 1e-30, .bound = bound, .largest_entry = 8}.share() > 1);
}

TEST_CASE("a NaN in one result alone is beyond any bound") {
  const double bound = GENERATE(1.0, HUGE_VAL, std::nan(""));
  CHECK(Difference{.size = HUGE_VAL, .bound = bound}.share() > 1);
}
