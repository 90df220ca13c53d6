// Fills the cache with the kernels of every path, side by side, so that the tests do not wait for one after another.
#include "support/catch.hpp"
#include "support/erased.hpp"

TEST_CASE("the kernels of every path compile", "[.precompile]") {
  REQUIRE(support::precompile(support::runners()) > 0);
}
