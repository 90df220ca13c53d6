// Solves and products in place, at the orders that halve into several leaves, and at tiny ones.
#include "support/cases.hpp"
#include "support/catch.hpp"

using namespace support;

TEST_CASE("triangles of several leaves are right", "[hazards][sanitize]") {
  Random random(1);
  for (const Runner& runner : usable_runners(&Product::is_in_place)) {
    const int64_t largest = (on_gpu() ? 600 : 180) / (is_complex(runner.blank.a.element) ? 2 : 1);
    for (int i = 0; i < (on_gpu() ? 8 : 2); ++i) {
      const Sizes sizes{largest - random.below(largest / 4), random.log_uniform(1, on_gpu() ? 800 : 8), 0,
                        random.pick({1, 1, 3})};
      CHECK(run_and_judge(runner, random_product(runner, sizes, random)) == "");
    }
  }
}

TEST_CASE("a single right-hand side is right, over one step and several", "[hazards][sanitize]") {
  Random random(2);
  for (const Runner& runner : usable_runners(&Product::is_in_place)) {
    for (const int64_t order : {int64_t{33}, int64_t{128}, 260 + random.below(on_gpu() ? 3000 : 70)})
      CHECK(run_and_judge(runner, random_product(runner, {order, 1, 0, 1}, random)) == "");
  }
}

TEST_CASE("a block takes several tiles and batches in a row", "[hazards][sanitize]") {
  Random random(3);
  for (const Runner& runner : usable_runners(&Product::is_in_place)) {
    for (int i = 0; i < (on_gpu() ? 6 : 2); ++i) {
      const Sizes sizes{i == 0 ? random.pick({3, 8}) : random.pick({16, 21}), random.pick({16, 33, 90}), 0,
                        on_gpu() ? 1000 : 9};
      CHECK(run_and_judge(runner, random_product(runner, sizes, random)) == "");
    }
  }
}
