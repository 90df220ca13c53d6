// Narrow or grouped products and quantising on every path against the reference, in the simulator and on the GPU.
#include <cstdlib>

#include "arena.hpp"
#include "support/catch.hpp"

using namespace support;

TEST_CASE("products of small integers on every path equal the reference", "[narrow][sanitize]") {
  const char* const setting = std::getenv("TILEGEMM_CASES");
  const long cases = setting != nullptr ? std::strtol(setting, nullptr, 10) : on_gpu() ? 30 : 8;
  Random random(1);
  REQUIRE(!narrow_paths().empty());
  for (const NarrowPath& path : narrow_paths()) {
    for (long seed = 0; seed < cases; ++seed) {
      const auto size = [&](int64_t limit) {
        return random.one_in(2) ? 1 + random.below(limit) : random.log_uniform(1, limit);
      };
      Sizes sizes{};
      do {
        sizes = {size(on_gpu() ? 600 : 150), size(on_gpu() ? 700 : 280),
                 random.one_in(20) ? 0 : size(on_gpu() ? 1800 : 400), random.one_in(3) ? 3 : 1};
      } while (sizes.m * sizes.n * sizes.k * sizes.batches > (on_gpu() ? 1'500'000 : 150'000)
                                                                 << (on_gpu() && seed % 10 == 0 ? 4 : 0));
      std::string faults;
      try {
        faults = differences([&](Arena& arena, bool as_reference) { return path.run(arena, as_reference, sizes); },
                             seed, 24 << 20);
      } catch (const MissingKernel& missing) {
        skip_kernel(missing.what());
        break;
      }
      CAPTURE(path.name, seed, sizes.m, sizes.n, sizes.k, sizes.batches);
      CHECK(faults == "");
      if (!faults.empty()) break;
    }
  }
}
