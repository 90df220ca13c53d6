// The benchmark's sweeps through cublasGemmEx, with the drop-in and without it. The drop-in must be in LD_PRELOAD.
// Takes a seed, and ends with status 1 if any shape is under the target.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>

#include "race.hpp"
#include "workloads.hpp"

namespace {

using namespace support;

constexpr double least_ratio = 0.92;

double ratio_apart(const bench::Workload& workload) {
  Product product =
      Runner{blank_product(workload.element, workload.element, workload.form, workload.math)}.product(workload.sizes);
  product.poisoned = false;
  product.options.beta = workload.beta;
  Trial trial(product);
  const bench::Race race(trial.product(), workload.warm);
  const std::vector<double> times = race.run(bench::apart({cublas_gemm, cublas_gemm_past_drop_in}), 0.004);
  return times[1] / times[0];
}

}  // namespace

int main(int argc, char** argv) try {
  if (const char* reason = why_unavailable()) {
    std::fprintf(stderr, "The sweeps need a GPU: %s\n", reason);
    return 77;
  }
  std::map<std::string, std::vector<double>> sweeps;
  int misses = 0;
  for (const bench::Workload& workload : bench::sweep_workloads(argc > 1 ? std::stoull(argv[1]) : 1)) {
    const double ratio = ratio_apart(workload);
    sweeps[workload.name.substr(0, workload.name.rfind('/'))].push_back(ratio);
    if (ratio >= least_ratio) continue;
    ++misses;
    std::printf("%s: %.3f  MISS\n", workload.name.c_str(), ratio);
  }
  for (const auto& [name, ratios] : sweeps) {
    double logs = 0;
    for (const double ratio : ratios) logs += std::log(ratio);
    std::printf("%-40s mean %.3f, worst %.3f (must %.2f)\n", name.c_str(),
                std::exp(logs / static_cast<double>(ratios.size())), std::ranges::min(ratios), least_ratio);
  }
  return misses > 0 ? 1 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "drop_in_sweeps: %s\n", error.what());
  return 1;
}
