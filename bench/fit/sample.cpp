// Times the planner's options on random products, for solve.cpp. Takes the file to write, a count and a seed.
#include "sample.hpp"

#include <cuda_runtime_api.h>

#include <cstdio>
#include <fstream>
#include <map>
#include <tilegemm/plan/options.hpp>

#include "race.hpp"
#include "workloads.hpp"

namespace {

using namespace support;
using namespace tilegemm::detail;

constexpr size_t best_options = 14;
constexpr size_t other_options = 16;
constexpr double max_clocks = 3e6;

// Mostly the benchmark's sweeps, and then what they lack: one huge size, and batches.
Sizes any_sizes(Random& random, const Runner& runner) {
  const int64_t multiple = random.pick({8, 8, 1});
  Sizes sizes = bench::sweep_sizes(random, multiple);
  const auto size = [&](int64_t low, int64_t high) { return round_up(random.log_uniform(low, high), multiple); };
  if (runner.is_masked()) {
    const int64_t side = size(random.pick({256, 1536}), 8192);
    return {side, side, side};
  }
  // Emulation pays only on large products.
  if (runner.blank.math == tg::Math::emulated) return {size(512, 8192), size(512, 8192), size(256, 8192)};
  switch (random.below(16)) {
    case 0:
      return {size(1 << 15, 1 << 23), size(1, 48), size(1, 48)};
    case 1:
      return random.one_in(2) ? Sizes{size(1, 48), size(1 << 15, 1 << 23), size(1, 48)}
                              : Sizes{size(1, 256), size(1, 256), size(1 << 15, 1 << 24)};
    case 2:
      return {size(2048, 32768), size(2048, 32768), size(2, 128)};
    case 3:
      return {size(4, 512), size(4, 512), size(4, 512), random.log_uniform(4, 100000)};
    case 4:
    case 6:
      return {size(1024, 8192), size(1024, 8192), size(512, 8192)};
    case 5:
      return {random.pick<int64_t>({1, 1, 2, 8, 16, 32, 64}), size(1024, 32768), size(1024, 16384)};
    default:
      return sizes;
  }
}

// Half are 16-bit, which have the most options. Both such types run the same kernels.
const Runner& any_runner(Random& random) {
  const Element element =
      random.pick({Element::bf16, Element::bf16, Element::bf16, Element::f32, Element::f32, Element::f64});
  while (true) {
    const Runner& runner = runners()[random.below(std::ssize(runners()))];
    const bool usual = !runner.is_masked() && runner.blank.math == tg::Math::native;
    if (runner.automatic && runner.blank.a.element == element && (usual || random.one_in(2))) return runner;
  }
}

// The cheapest, some of the rest, and each kernel's cheapest unless it would take long.
std::vector<Option> options_to_time(const Decision& decision, Random& random) {
  const std::vector<Option> all = promising_options(decision, 2);
  std::vector<Option> chosen{decision.choice.best};
  std::map<int, int> of_entry;
  for (size_t i = 0; i < all.size(); ++i) {
    const int rank = of_entry[all[i].candidate.entry]++;
    const bool lucky = static_cast<size_t>(random.below(std::ssize(all))) < other_options;
    const bool affordable = all[i].clocks < 3 * all[0].clocks || (all[i].clocks < max_clocks && random.one_in(4));
    if ((i < best_options || lucky || rank == 0) && affordable && all[i].candidate.policy != chosen[0].candidate.policy)
      chosen.push_back(all[i]);
  }
  return chosen;
}

// False if the product is too large.
bool sample_product(std::ofstream& out, int index, const Runner& runner, Random& random, double clocks_per_ms) {
  const Sizes sizes = any_sizes(random, runner);
  support::Product product = runner.product(sizes);
  product.poisoned = false;
  product.options.beta = random.one_in(2) && !product.has(LinkKind::add) ? 1 : 0;
  const double estimate = runner.plan(product).decision.choice.best.clocks;
  if (estimate > max_clocks) return false;

  Trial trial(product);
  const Decision decision = runner.plan(trial.product()).decision;
  const std::vector<Option> options = options_to_time(decision, random);
  std::vector<Routine> routines;
  routines.reserve(options.size());
  for (const Option& option : options) routines.push_back(bench::routine_of(runner, option.candidate));
  const int calls = estimate > 1e5 ? 0 : estimate > 3e4 ? 6 : 12;
  const std::vector<double> times = bench::Race(trial.product(), random.one_in(2)).run(routines, calls, 3);
  for (size_t i = 0; i < options.size(); ++i) {
    const tg::Policy& entry = decision.candidates.list[options[i].candidate.entry].policy;
    bench::Sample sample{index,
                         decision.request,
                         key_of(entry, decision.request.a.element_bytes),
                         options[i].candidate,
                         options[i].scratch,
                         times[i] * clocks_per_ms};
    sample.candidate.method = nullptr;
    sample.candidate.kernel.shapes = nullptr;
    out.write(reinterpret_cast<const char*>(&sample), sizeof sample);
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::runtime_error("expected FILE PRODUCTS SEED");
  const int count = std::stoi(argv[2]);
  Random random(std::stoull(argv[3]));
  if (const char* reason = why_unavailable()) {
    std::fprintf(stderr, "The fit needs a GPU: %s\n", reason);
    return 77;
  }
  int device = 0;
  int kilohertz = 0;
  require(cudaGetDevice(&device));
  require(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, device));

  std::ofstream out(argv[1], std::ios::binary);
  out.exceptions(std::ios::failbit | std::ios::badbit);
  bench::SampleHeader header{runners()[0].plan(runners()[0].product({1, 1, 1})).decision.facts, ""};
  device_name().copy(header.gpu, sizeof header.gpu - 1);
  out.write(reinterpret_cast<const char*>(&header), sizeof header);
  for (int done = 0; done < count;) {
    if (!sample_product(out, done, any_runner(random), random, kilohertz)) continue;
    if (++done % 100 == 0) std::fprintf(stderr, "%d of %d products timed\n", done, count);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "fit: %s\n", error.what());
  return 1;
}
