// The four headline products at small sizes, through the kernels' own source in the simulator.
#include <cstdio>

#include "support/cases.hpp"
#include "support/header_only.hpp"

int main() {
  using namespace support;
  std::printf("Running small versions of the four products in the simulator, with no timings.\n");
  constexpr tg::Policy tiled{.engine = mma, .block = {64, 128, 32}};
  constexpr tg::Policy shallow{.engine = small_k};
  const struct {
    const char* name;
    Runner runner;
    Sizes sizes;
  } products[] = {
      {"square, 128 x 128 x 128", runner<tiled, float, "NNN"_form>(), {128, 128, 128}},
      {"tall-skinny, 256 x 256 x 32", runner<shallow, float, "NNN"_form>(), {256, 256, 32}},
      {"batched, shared B, 4 x 32 x 24 x 64", runner<tiled, float, "NNN"_form>(), {32, 24, 64, 4}},
      {"lower x lower, 160 x 160 x 160", runner<tiled, float, "NNN lld"_form>(), {160, 160, 160}},
  };
  for (const auto& [name, runner, sizes] : products) {
    Product product = runner.product(sizes);
    product.b.batches = 1;
    const std::string fault = run_and_judge(runner, product);
    std::printf("%-38s %s\n", name, fault.empty() ? "right" : fault.c_str());
    if (!fault.empty()) return 1;
  }
  return 0;
}
