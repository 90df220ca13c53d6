// The benchmark. Takes --seed=N for the sweeps, and Google Benchmark's flags.
#include <benchmark/benchmark.h>

#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <map>

#include "measure.hpp"
#include "support/trial.hpp"

namespace bench {
namespace {

using namespace support;

bool failed = false;  // a result was wrong, or a target was missed

// A measurement is already a median of many runs, so it is one iteration.
template <class Measure>
void add(const std::string& name, const Measure& measure_once) {
  const auto body = [=](benchmark::State& state) {
    while (state.KeepRunning()) {
      try {
        measure_once(state);
      } catch (const std::exception& error) {
        failed = true;
        std::fprintf(stderr, "%s FAILED: %s\n", name.c_str(), error.what());
        state.SkipWithError(error.what());
      }
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), body)->Iterations(1)->UseManualTime()->Unit(benchmark::kMillisecond);
}

void report(benchmark::State& state, double ours_ms, double peer_ms, double must, Peer peer = Peer::gemm) {
  state.SetIterationTime(ours_ms / 1e3);
  state.counters[peer == Peer::native ? "native_ms" : "cublas_ms"] = peer_ms;
  state.counters["ratio"] = peer_ms / ours_ms;
  state.counters["must"] = must;
}

void add_workload(const Workload& workload) {
  add(workload.name, [=](benchmark::State& state) {
    const Measurement result = measure(workload, workload.must > 0 && !workload.name.starts_with("sweep"));
    report(state, result.ours_ms, result.peer_ms, workload.must, workload.peer);
    state.counters["cublaslt_ms"] = result.cublaslt_ms;
    state.counters["floor_ms"] = result.floor_ms;
    state.counters["workspace_bytes"] = static_cast<double>(result.plan.workspace_bytes);
    const std::string plan = result.plan.describe();
    state.SetLabel(plan.substr(0, plan.find(';')));
  });
}

void add_host_times() {
  const Workload workloads[] = {
      {"host/f32 512", Element::f32, "NNN"_form, {512, 512, 512}},
      {"host/bf16 1024", Element::bf16, "NNN"_form, {1024, 1024, 1024}},
      {"host/f32 split k", Element::f32, "NNN"_form, {64, 64, 16384}},
      {"host/bf16 packed", Element::bf16, "NNN"_form, {1025, 1025, 1025}},
  };
  for (const Workload& workload : workloads) {
    add(workload.name, [=](benchmark::State& state) {
      const HostTimes times = measure_host(workload);
      report(state, times.ours_us / 1e3, times.cublas_us / 1e3, 1);
    });
  }
}

// A line for each workload. A sweep shows only its misses, and its summary at the end.
class RatioTable : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override {
    std::printf("%-42s %9s %9s %6s %5s %9s %9s\n", "workload", "ms", "peer", "ratio", "must", "cuBLASLt", "floor");
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      const auto counter = [&](const char* name) {
        return run.counters.contains(name) ? run.counters.at(name).value : 0;
      };
      const std::string& name = run.run_name.function_name;
      const double ratio = counter("ratio");
      const bool missed = ratio < counter("must");
      failed = failed || missed;
      if (name.starts_with("sweep")) sweeps_[name.substr(0, name.find('/'))].push_back(ratio);
      if (ratio == 0 || (name.starts_with("sweep") && !missed)) continue;
      std::printf("%-42s %9.4f %9.4f %6.3f %5.2f %9.4f %9.4f%s\n", name.c_str(), run.GetAdjustedRealTime(),
                  run.GetAdjustedRealTime() * ratio, ratio, counter("must"), counter("cublaslt_ms"),
                  counter("floor_ms"), missed ? "  MISS" : "");
      std::fflush(stdout);
    }
  }

  void Finalize() override {
    for (const auto& [name, ratios] : sweeps_) {
      double logs = 0;
      for (const double ratio : ratios) logs += std::log(ratio);
      const double mean = std::exp(logs / static_cast<double>(ratios.size()));
      const double must = name.starts_with("sweep_8") ? 0.97 : 1.1;
      failed = failed || mean < must;
      std::printf("%-16s %zu shapes: geometric mean %.3f (must %.2f), worst %.3f (must 0.70)%s\n", name.c_str(),
                  ratios.size(), mean, must, *std::min_element(ratios.begin(), ratios.end()),
                  mean < must ? "  MISS" : "");
    }
  }

 private:
  std::map<std::string, std::vector<double>> sweeps_;
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  std::uint64_t seed = 1;
  if (constexpr std::string_view flag = "--seed="; argc == 2 && std::string_view(argv[1]).starts_with(flag)) {
    const auto [end, error] = std::from_chars(argv[1] + flag.size(), argv[1] + std::strlen(argv[1]), seed);
    if (error == std::errc{} && *end == '\0') --argc;
  }
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  if (const char* reason = support::why_unavailable()) {
    std::fprintf(stderr, "The benchmark needs a GPU: %s\n", reason);
    return 77;
  }

  benchmark::AddCustomContext("gpu", support::device_name());
  benchmark::AddCustomContext("seed", std::to_string(seed));
  for (const bench::Workload& workload : bench::fixed_workloads()) bench::add_workload(workload);
  bench::add_host_times();
  for (const bench::Workload& workload : bench::sweep_workloads(seed)) bench::add_workload(workload);
  bench::RatioTable table;
  benchmark::RunSpecifiedBenchmarks(&table);
  return bench::failed ? 1 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench: %s\n", error.what());
  return 1;
}
