// The gemv kernels in the simulator, on the thin products that they are made for.
#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/runner.hpp"

namespace support {
namespace {

constexpr tg::Policy column{.engine = gemv, .block = {8, 1, 64}};
constexpr tg::Policy row{.engine = gemv, .block = {1, 64, 16}, .split_k = 3};
constexpr tg::Policy dot{.engine = gemv, .block = {1, 1, 512}, .split_k = 2};

TEST_CASE("products with a few rows or columns are right on gemv") {
  Random random(5);
  for (const Runner& path : {runner<column, double, "TNN"_form>(), runner<row, bf16, "NNN ddd+"_form>(),
                             runner<dot, bf16, "NNN ddd+"_form>()}) {
    const tg::Policy::Block& block = path.policy.block;
    for (int i = 0; i < 15; ++i) {
      const Sizes sizes{1 + random.below(3LL * block.m), 1 + random.below(3LL * block.n), random.log_uniform(1, 3000),
                        1 + random.below(2)};
      REQUIRE(run_and_judge(path, random_product(path, sizes, random)) == "");
    }
  }
}

}  // namespace
}  // namespace support
