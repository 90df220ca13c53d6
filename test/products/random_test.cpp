// Seeded random products on every kernel path, in the simulator and on the GPU.
#include "support/cases.hpp"
#include "support/catch.hpp"

using namespace support;

namespace {

void check_random_products(uint64_t seed, int64_t cases_per_path, double max_terms) {
  Random random(seed + 4 * setting("TILEGEMM_SEED", 0));
  for (const Runner& runner : usable_runners()) {
    std::string fault;
    for (int64_t i = 0; i < cases_per_path && fault.empty(); ++i)
      fault = run_and_judge(runner, random_product(runner, random_sizes(runner, random, max_terms), random));
    CHECK(fault == "");
  }
}

}  // namespace

TEST_CASE("small random products are right", "[random]") {
  check_random_products(1, setting("TILEGEMM_CASES", on_gpu() ? 30 : 6), 5e5);
}

TEST_CASE("large random products are right", "[random]") {
  check_random_products(2, on_gpu() ? 25 : 1, on_gpu() ? 2e9 : 3e6);
}

TEST_CASE("a few products on every path, for slow tools", "[.sanitize]") { check_random_products(3, 4, 2e7); }
