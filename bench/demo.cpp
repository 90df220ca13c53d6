// The four headline products, each checked and then timed beside cuBLAS, in native and in emulated math.
#include <cstdio>

#include "measure.hpp"
#include "support/trial.hpp"

int main() try {
  if (const char* reason = support::why_unavailable()) {
    std::printf("There is no GPU here (%s), so nothing can be timed.\n", reason);
    return 77;
  }
  std::printf("On %s. Every result is checked before it is timed.\n\n", support::device_name().c_str());
  std::printf("%-32s %-24s %9s %10s %8s\n", "product", "batches x m x n x k", "ms", "cuBLAS ms", "speed");
  for (const bench::Workload& workload : bench::fixed_workloads()) {
    const std::string what = workload.name.substr(workload.name.find('/') + 1);
    if (!workload.name.starts_with("core/") && !workload.name.starts_with("emulated/")) continue;
    if (what != "f32 square" && what != "f32 tall-skinny" && what != "f32 batched, shared B" &&
        what != "f32 lower x lower")
      continue;
    const bench::Measurement result = bench::measure(workload, false);
    const auto [m, n, k, batches] = workload.sizes;
    const std::string shape =
        std::to_string(batches) + " x " + std::to_string(m) + " x " + std::to_string(n) + " x " + std::to_string(k);
    std::printf("%-32s %-24s %9.3f %10.3f %7.2fx\n", workload.name.c_str(), shape.c_str(), result.ours.chained,
                result.peer.chained, result.peer.chained / result.ours.chained);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "FAILED: %s\n", error.what());
  return 1;
}
