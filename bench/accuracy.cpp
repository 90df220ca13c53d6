// Error and time of each kind of float math, and of SGEMM, on each family of inputs. Prints a Markdown table.
#include <cstdio>

#include "race.hpp"
#include "support/cases.hpp"
#include "support/families.hpp"

int main() try {
  using namespace support;
  if (const char* reason = why_unavailable()) throw std::runtime_error(std::string("a GPU is needed: ") + reason);
  const auto runner = [](tg::Math math) { return automatic_runner(Element::f32, "NNN"_form, math); };
  const std::vector<Routine> routines{cublas_gemm, bench::routine_of(runner(tg::Math::native)),
                                      bench::routine_of(runner(tg::Math::emulated)),
                                      bench::routine_of(runner(tg::Math::tf32))};
  // A prime, so that the sample of entries falls in every row and column of a tile.
  constexpr int64_t sampling = 4099;
  Trial trial(runner(tg::Math::native).product({2048, 2048, 2048}));
  const Product& product = trial.product();

  std::puts("| inputs | SGEMM | native | emulated | tf32 |\n|---|---|---|---|---|");
  for (const Family& family : input_families()) {
    fill(product, family);
    const std::vector<double> times = bench::Race(product).run(routines, 0.03);
    std::printf("| %s |", family.name);
    for (size_t i = 0; i < routines.size(); ++i) {
      trial.reset_output();
      routines[i](product);
      std::printf(" %.2f in %.3f ms |", errors_of(product, sampling).largest, times[i]);
    }
    std::puts("");
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "accuracy: %s\n", error.what());
  return 1;
}
