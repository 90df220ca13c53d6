// The benchmark. Takes --seed=N for the sweeps and the neighbours, and Google Benchmark's flags.
#include <benchmark/benchmark.h>

#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <map>

#include "algebra/rows.hpp"
#include "fused/rows.hpp"
#include "grouped/rows.hpp"
#include "measure.hpp"
#include "narrow/rows.hpp"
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

void report(benchmark::State& state, Time ours, Time peer, double must, Peer kind = Peer::gemm) {
  state.SetIterationTime(ours.chained / 1e3);
  state.counters[kind == Peer::native ? "native_ms" : "cublas_ms"] = peer.chained;
  state.counters["ratio"] = peer.chained / ours.chained;
  state.counters["apart_ms"] = ours.apart;
  state.counters["apart_ratio"] = ours.apart > 0 ? peer.apart / ours.apart : 0;
  state.counters["must"] = must;
}

void add_workload(const Workload& workload, bool with_cublaslt) {
  add(workload.name, [=](benchmark::State& state) {
    const Measurement result = measure(workload, with_cublaslt);
    report(state, result.ours, result.peer, workload.must, workload.peer);
    state.counters["cublaslt_ms"] = result.cublaslt_ms;
    state.counters["floor_ms"] = result.floor_ms;
    state.counters["must_apart"] = workload.must_apart;
    state.counters["roofline_must"] = workload.roofline_must;
    state.counters["workspace_bytes"] = static_cast<double>(result.plan.workspace_bytes);
    state.counters["recomputed"] = result.recomputed;
    state.SetLabel(tg::to_string(result.plan.policy));
  });
}

template <class Row>
void add_row(const Row& row) {
  add(row.workload.name, [=](benchmark::State& state) {
    const Measurement result = measure(row);
    report(state, result.ours, result.peer, row.workload.must);
  });
}

void add_narrow(const NarrowRow& row) {
  add(row.workload.name, [=](benchmark::State& state) {
    const Measurement result = row.measure(row);
    report(state, result.ours, result.peer, row.workload.must);
    state.counters["cublaslt_ms"] = result.cublaslt_ms;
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
      report(state, {times.ours_us / 1e3}, {times.cublas_us / 1e3}, 1);
    });
  }
}

double geometric_mean(const std::vector<double>& ratios) {
  double logs = 0;
  for (const double ratio : ratios) logs += std::log(ratio);
  return std::exp(logs / static_cast<double>(ratios.size()));
}

// A line for each workload. Neighbours and sweeps are judged together, at the end.
class RatioTable : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override {
    std::printf("%-50s %9s %9s %6s %5s %6s %9s %9s\n", "workload", "ms", "peer", "ratio", "must", "apart", "cuBLASLt",
                "floor");
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      const auto counter = [&](const char* name) {
        return run.counters.contains(name) ? run.counters.at(name).value : 0;
      };
      const std::string& name = run.run_name.function_name;
      const double ratio = counter("ratio");
      const bool neighbour = name.starts_with("neighbours");
      const bool sweep = name.starts_with("sweep");
      const double apart = counter("apart_ratio") > 0 ? counter("apart_ratio") : ratio;
      if (neighbour || sweep) {
        const std::string group_name = name.substr(0, name.rfind('/'));
        Group& group = groups_[group_name];
        group.ratios.push_back(ratio);
        group.apart_ratios.push_back(apart);
        group.targets =
            sweep ? targets_of_sweep(group_name)
                  : SweepTargets{{0.95 * counter("must"), INT32_MAX}, {0.95 * counter("must_apart"), INT32_MAX}};
      }
      const bool missed = ratio < counter("must") || apart < counter("must_apart") ||
                          counter("floor_ms") < counter("roofline_must") * run.GetAdjustedRealTime();
      failed = failed || (missed && !neighbour);
      if (ratio == 0 || neighbour || (sweep && !missed)) continue;
      std::printf("%-50s %9.4f %9.4f %6.3f %5.2f %6.3f %9.4f %9.4f%s\n", name.c_str(), run.GetAdjustedRealTime(),
                  run.GetAdjustedRealTime() * ratio, ratio, counter("must"), counter("apart_ratio"),
                  counter("cublaslt_ms"), counter("floor_ms"), missed ? "  MISS" : "");
      std::fflush(stdout);
    }
  }

  void Finalize() override {
    for (const auto& [name, group] : groups_) {
      std::printf("%-50s", name.c_str());
      const bool misses_chained = summarize("chained", group.ratios, group.targets.chained);
      const bool missed = summarize("apart", group.apart_ratios, group.targets.apart) || misses_chained;
      failed = failed || missed;
      std::puts(missed ? "  MISS" : "");
    }
  }

 private:
  struct Group {
    std::vector<double> ratios;
    std::vector<double> apart_ratios;  // a long product has the same in both
    SweepTargets targets;
  };

  // Returns whether they miss.
  static bool summarize(const char* timed, const std::vector<double>& ratios, SweepTarget target) {
    const double mean = geometric_mean(ratios);
    const auto slow = std::ranges::count_if(ratios, [](double ratio) { return ratio < 0.95; });
    std::printf(" %s: mean %.3f (must %.2f), worst %.3f, %td of %zu under 0.95.", timed, mean, target.mean,
                std::ranges::min(ratios), slow, ratios.size());
    return mean < target.mean || slow > target.slow;
  }

  std::map<std::string, Group> groups_;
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
  for (const bench::Workload& workload : bench::fixed_workloads()) bench::add_workload(workload, workload.must > 0);
  for (const bench::Workload& workload : bench::cliff_workloads()) bench::add_workload(workload, false);
  for (const bench::Workload& workload : bench::neighbour_workloads(seed)) bench::add_workload(workload, false);
  for (const bench::FusedRow& row : bench::fused_rows(seed)) bench::add_row(row);
  for (const bench::GroupedRow& row : bench::grouped_rows(seed)) bench::add_row(row);
  for (const bench::NarrowRow& row : bench::narrow_rows(seed)) bench::add_narrow(row);
  for (const bench::AlgebraRow& row : bench::algebra_rows(seed)) bench::add_row(row);
  for (const bench::AlgebraRow& row : bench::list_rows(seed)) bench::add_row(row);
  bench::add_host_times();
  for (const bench::Workload& workload : bench::sweep_workloads(seed)) bench::add_workload(workload, false);
  bench::RatioTable table;
  benchmark::RunSpecifiedBenchmarks(&table);
  return bench::failed ? 1 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench: %s\n", error.what());
  return 1;
}
