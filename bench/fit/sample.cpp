// Times the planner's options on random products, for solve.cpp. Takes the file to write, a count, a seed and
// optionally "emulated" or "widened".
#include "sample.hpp"

#include <cuda_runtime_api.h>

#include <cstdio>
#include <fstream>
#include <map>
#include <tilegemm/plan/options.hpp>

#include "race.hpp"
#include "support/erased.hpp"
#include "workloads.hpp"

namespace {

using namespace support;
using namespace tilegemm::detail;

constexpr size_t best_options = 24;
constexpr size_t other_options = 32;
constexpr double max_clocks = 3e6;

// Most sizes are drawn as the benchmark's sweeps are. The rest add what those lack: one huge size, and batches.
Sizes any_sizes(Random& random, const Runner& runner) {
  const int64_t multiple =
      is_narrow(runner.blank.b.element) ? random.pick({32, 128}) : random.pick({8, 8, 8, 64, 1, 1});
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
    case 8:
      if (multiple > 1) return sizes;
      return {size(256, 16384), size(256, 16384), size(1, 6)};
    case 3:
      return {size(4, 512), size(4, 512), size(4, 512), random.log_uniform(4, 100000)};
    case 4:
    case 6:
      return {size(1024, 8192), size(1024, 8192), size(512, 8192)};
    case 5:
      return {random.pick<int64_t>({1, 1, 2, 8, 16, 32, 64}), size(1024, 32768), size(1024, 16384)};
    case 7: {
      const auto vectors = random.pick<int64_t>({1, 1, 1, 2, 3});
      const int64_t lines = size(16, 16384);
      const int64_t k = size(16, random.pick({16384, 1 << 20}));
      return random.one_in(2) ? Sizes{lines, vectors, k} : Sizes{vectors, lines, k};
    }
    default:
      return sizes;
  }
}

// The kinds of product, each with as many lots as it is to be drawn in about a thousand.
struct Kinds {
  std::vector<Runner> all;
  std::vector<size_t> lots;

  // Both 16-bit types run the same kernels, and have the most options.
  explicit Kinds(bench::Refitted refitted) {
    using enum tg::detail::ElementType;
    using enum tg::Math;
    if (refitted != bench::Refitted::emulated) {
      const support::Operand tokens = rows(e4m3).scaled(1, tg::whole, rows(f32));
      add(20, path(native, product(tokens, cols(s4).scaled(128, 1, rows(bf16)), rows(bf16))));
      add(10, path(native, product(tokens, cols(u4).scaled(128, 1, rows(bf16)).with_zeros(), rows(bf16))));
    }
    if (refitted == bench::Refitted::widened) return;
    for (const Element element : {f32, f64, c32, c64}) add(6, path(emulated, element, "NNN"_form));
    add(12, path(emulated, f32, "NTN"_form));
    add(3, path(emulated, f32, "NNN lld"_form));
    if (refitted == bench::Refitted::emulated) return;
    for (const Form form : {"NNN"_form, "NTN"_form, "TNN"_form, "TTN"_form}) {
      add(115, path(native, bf16, form));
      add(35, path(native, f32, form));
      add(25, path(native, f64, form));
    }
    for (const Form form : {"NNN lld"_form, "NTN ddl"_form}) {
      for (const Element element : {bf16, f32, f64}) add(8, path(native, element, form));
    }
    for (const Element element : {c32, c64}) {
      for (const Form form : {"NNN"_form, "NTN"_form}) add(16, path(native, element, form));
    }
    add(16, path(tf32, f32, "NTN"_form));
    add(25, path(native, product(rows(e4m3).scaled(1, tg::whole, rows(f32)), cols(e4m3).scaled(tg::whole, 1, rows(f32)),
                                 rows(bf16))));
    add(15, path(native,
                 product(rows(e4m3).scaled(1, 128, cols(f32)), cols(e4m3).scaled(128, 128, cols(f32)), rows(bf16))));
    add(25, path(native, product(rows(s8), cols(s8), rows(s32))));
    add(50, path(native, product(rows(bf16), cols(s4).scaled(128, 1, rows(bf16)), rows(bf16))));
    add(25, path(native, product(rows(bf16), cols(s8).scaled(tg::whole, 1, rows(bf16)), rows(bf16))));
  }

  void add(size_t count, const Runner& runner) {
    lots.insert(lots.end(), count, all.size());
    all.push_back(runner);
  }
};

// Picks the cheapest options, some of the rest, and each kernel's cheapest unless that would take long.
std::vector<Option> options_to_time(const Decision& decision, Random& random) {
  const std::vector<Option> all = promising_options(decision, 2);
  // Long products differ less in their options, and each takes longer.
  const size_t share = all[0].clocks > 1e5 ? 3 : 1;
  std::vector<Option> chosen{decision.choice.best};
  std::map<int, int> of_entry;
  for (size_t i = 0; i < all.size(); ++i) {
    const int rank = of_entry[all[i].candidate.entry]++;
    const bool lucky = static_cast<size_t>(random.below(std::ssize(all))) < other_options / share;
    const bool affordable = all[i].clocks < 3 * all[0].clocks || (all[i].clocks < max_clocks && random.one_in(4));
    if ((i < best_options / share || lucky || rank == 0) && affordable &&
        all[i].candidate.policy != chosen[0].candidate.policy)
      chosen.push_back(all[i]);
  }
  return chosen;
}

// Returns false if the product is too large to sample.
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
  const int calls = estimate > 1e5 ? 0 : estimate > 2e4 ? 4 : 8;
  const std::vector<double> times =
      bench::Race(trial.product(), random.one_in(2)).run(bench::apart(routines), calls, 3);
  for (size_t i = 0; i < options.size(); ++i) {
    const bench::Sample sample{index,
                               decision.request,
                               key_of(decision.candidates.list[options[i].candidate.entry]),
                               options[i].candidate,
                               options[i].scratch,
                               times[i] * clocks_per_ms};
    out.write(reinterpret_cast<const char*>(&sample), sizeof sample);
  }
  out.flush();
  return true;
}

}  // namespace

int main(int argc, char** argv) try {
  using enum bench::Refitted;
  const std::string_view kind = argc == 5 ? argv[4] : "";
  const bench::Refitted refitted = kind == "emulated" ? emulated : kind == "widened" ? widened : all;
  if (argc != 4 && refitted == all) throw std::runtime_error("expected FILE PRODUCTS SEED [emulated|widened]");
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
  const Kinds kinds(refitted);
  // A short run needs too few of the kernels for this to pay.
  if (count >= 200) precompile(kinds.all);
  bench::SampleHeader header{kinds.all[0].plan(kinds.all[0].product({1, 1, 1})).decision.facts, "", refitted};
  device_name().copy(header.gpu, sizeof header.gpu - 1);
  out.write(reinterpret_cast<const char*>(&header), sizeof header);
  for (int done = 0; done < count;) {
    if (!sample_product(out, done, kinds.all[kinds.lots[random.below(std::ssize(kinds.lots))]], random, kilohertz))
      continue;
    if (++done % 100 == 0) std::fprintf(stderr, "%d of %d products timed\n", done, count);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "fit: %s\n", error.what());
  return 1;
}
