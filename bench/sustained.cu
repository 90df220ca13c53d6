// Times the planner's best options for a bfloat16 NT product, each in runs so long that it meets the power limit alone.
// Options that take turns call by call share one clock rate, which hides what each costs in energy.
#include <cstdio>
#include <set>
#include <tilegemm/plan/options.hpp>

#include "arguments.hpp"
#include "race.hpp"
#include "support/header_only.hpp"

namespace {

using namespace support;
using tilegemm::detail::Option;

constexpr double run_milliseconds = 120;
constexpr int rounds = 3;

// Picks the cheapest option for each tile and cluster, including those that the planner charges for their energy.
std::vector<Option> options_to_time(const tg::Plan& plan) {
  std::set<std::array<int, 4>> seen;
  std::vector<Option> options;
  for (const Option& option : promising_options(plan.decision, 1.06 + tg::detail::narrow_tile_energy)) {
    const tg::Policy& p = option.candidate.policy;
    if (options.size() < 12 && seen.insert({p.block.m, p.block.n, p.cluster.m, p.cluster.n}).second)
      options.push_back(option);
  }
  return options;
}

void compare(Sizes sizes) {
  const Runner automatic = runner<native, __nv_bfloat16, "NTN"_form>();
  Product product = automatic.product(sizes);
  product.poisoned = false;
  Trial trial(product);
  const std::vector<Option> options = options_to_time(automatic.plan(trial.product()));
  std::vector<Routine> routines{cublas_gemm};
  for (const Option& option : options) routines.push_back(bench::routine_of(automatic, option.candidate));

  const bench::Race race(trial.product());
  const int calls = 1 + static_cast<int>(run_milliseconds / race.run({cublas_gemm}, 0, rounds)[0]);
  const std::vector<double> times = race.run(routines, calls, rounds);
  for (size_t i = 0; i < options.size(); ++i) {
    std::printf("%.4f ms, %.3f x cuBLAS, estimated at %.3f of the first: %s\n", times[i + 1], times[0] / times[i + 1],
                options[i].clocks / options[0].clocks, tg::to_string(options[i].candidate.policy).c_str());
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::runtime_error("expected M N K");
  const Sizes sizes{bench::size_from(argv[1]), bench::size_from(argv[2]), bench::size_from(argv[3])};
  if (const char* reason = why_unavailable()) {
    std::fprintf(stderr, "This needs a GPU: %s\n", reason);
    return 77;
  }
  compare(sizes);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "sustained: %s\n", error.what());
  return 1;
}
