// What the tests of Math::emulated share.
#pragma once

#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/families.hpp"

namespace support {

// The explicit policies, which emulate whatever the size.
inline std::vector<Runner> emulating_runners(bool (Product::*kind)() const = &Product::is_plain) {
  std::vector<Runner> found;
  for (const Runner& runner : usable_runners()) {
    if (!runner.automatic && runner.policy.math == tg::Math::emulated && (runner.blank.*kind)())
      found.push_back(runner);
  }
  if (found.empty()) skip_test("emulation needs a build and a GPU from sm_80 on");
  return found;
}

inline Product real_product(const Runner& runner, Sizes sizes) {
  Product product = exact_product(runner, sizes);
  product.integers = false;
  return product;
}

inline double rejected_share(const Runner& runner, const Product& product) {
  const tg::FallbackCounts counts = count_fallbacks(runner, product);
  REQUIRE(counts.tiles > 0);
  return static_cast<double>(counts.recomputed) / static_cast<double>(counts.tiles);
}

}  // namespace support
