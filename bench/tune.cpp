// Checks and times every registered policy on one shape, and prints the fastest.
#include <algorithm>
#include <cstdio>

#include "arguments.hpp"
#include "race.hpp"
#include "support/cases.hpp"

namespace {

using namespace support;

// Partial sums beyond this would cost more than any split could gain.
constexpr size_t max_partial_bytes = size_t{64} << 20U;

struct Result {
  const Runner* runner;
  double ms;
};

std::vector<Result> check_and_time_all(Trial& trial, const bench::Race& race) {
  std::vector<Result> results;
  double best = INFINITY;
  int done = 0;
  for (const Runner& runner : runners()) {
    std::fprintf(stderr, "\rpolicy %d of %zu, best so far %.4f ms ", ++done, runners().size(), best);
    const tg::Plan plan = runner.plan(trial.product());
    const int slices = runner.policy.split_k;
    const bool oversplit =
        plan.workspace_bytes > max_partial_bytes || int64_t{slices} * runner.policy.block.k > trial.product().a.cols;
    if (runner.automatic || !plan.status.ok() || (slices > 1 && oversplit)) continue;
    trial.reset_output();
    if (const std::string fault = run_and_judge(runner, trial, 1e8); !fault.empty()) throw std::runtime_error(fault);
    results.push_back({&runner, race.run({bench::routine_of(runner)}, 0)[0]});
    best = std::min(best, results.back().ms);
  }
  std::fputc('\n', stderr);
  if (results.empty()) throw std::runtime_error("no policy can run this product on this GPU");
  return results;
}

void tune(Sizes sizes) {
  Product product = runners().at(0).product(sizes);
  product.poisoned = false;
  Trial trial(product);
  const bench::Race race(trial.product());
  std::vector<Result> results = check_and_time_all(trial, race);

  // The leaders race again, side by side.
  const auto faster = [](const Result& x, const Result& y) { return x.ms < y.ms; };
  std::sort(results.begin(), results.end(), faster);
  results.resize(std::min<size_t>(results.size(), 6));
  const Runner& automatic = *std::ranges::find_if(runners(), &Runner::automatic);
  std::vector<Routine> finalists{cublas_gemm, bench::routine_of(automatic)};
  for (const Result& result : results) finalists.push_back(bench::routine_of(*result.runner));
  const std::vector<double> times = race.run(finalists, 0.3);
  for (size_t i = 0; i < results.size(); ++i) results[i].ms = times[i + 2];
  std::sort(results.begin(), results.end(), faster);

  const auto print = [&](double ms, const char* prefix, const tg::Policy& policy) {
    std::printf("// %.4f ms, %.2f x cuBLAS: %s%s\n", ms, times[0] / ms, prefix, tg::to_string(policy).c_str());
  };
  print(times[1], "automatic choice, ", automatic.plan(trial.product()).policy);
  for (const Result& result : results) print(result.ms, "", result.runner->policy);
  std::printf("constexpr tg::Policy tuned%s;\n", tg::to_string(results[0].runner->policy).c_str());
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4 && argc != 5) throw std::runtime_error("expected M N K [BATCHES]");
  using bench::size_from;
  const Sizes sizes{size_from(argv[1]), size_from(argv[2]), size_from(argv[3]), argc == 5 ? size_from(argv[4]) : 1};
  if (const char* reason = why_unavailable()) {
    std::fprintf(stderr, "The tuner needs a GPU: %s\n", reason);
    return 77;
  }
  tune(sizes);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "tune: %s\n", error.what());
  return 1;
}
