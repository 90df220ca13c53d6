// Error and time of each kind of float and double math, and of cuBLAS, on each family of inputs. Prints Markdown
// tables.
#include <cstdio>

#include "race.hpp"
#include "support/cases.hpp"
#include "support/families.hpp"

namespace {

using namespace support;

// The first kind of math is Math::emulated.
void print_table(Element element, int64_t side, const char* header, const std::vector<tg::Math>& maths) {
  const auto runner = [&](tg::Math math) { return automatic_runner(element, "NNN"_form, math); };
  std::vector<Routine> routines{cublas_gemm};
  for (const tg::Math math : maths) routines.push_back(bench::routine_of(runner(math)));
  Trial trial(runner(tg::Math::native).product({side, side, side}));
  const Product& product = trial.product();

  std::printf("| inputs | recomputed | %s |\n|---|---|", header);
  for (size_t i = 0; i < routines.size(); ++i) std::printf("---|");
  for (const Family& family : input_families()) {
    fill(product, family);
    const tg::FallbackCounts counts = count_fallbacks(runner(maths[0]), product);
    std::printf("\n| %s | %.0f%% |", family.name.c_str(),
                100 * static_cast<double>(counts.recomputed) / static_cast<double>(counts.tiles));
    const std::vector<double> times = bench::Race(product).run(routines, 0.03);
    for (size_t i = 0; i < routines.size(); ++i) {
      trial.reset_output();
      routines[i](product);
      // An odd step, so that about 1024 entries fall in every row and column of a tile.
      std::printf(" %.2f in %.3f ms |", errors_of(product, side * side / 1024 + 3).largest, times[i]);
    }
  }
  std::puts("\n");
}

}  // namespace

int main() try {
  using enum tg::Math;
  if (const char* reason = why_unavailable()) throw std::runtime_error(std::string("a GPU is needed: ") + reason);
  print_table(Element::f32, 2048, "SGEMM | emulated | native | tf32", {emulated, native, tf32});
  print_table(Element::f64, 4096, "DGEMM | emulated | native", {emulated, native});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "accuracy: %s\n", error.what());
  return 1;
}
