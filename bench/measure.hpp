// Checks one workload's result, and then times it beside cuBLAS.
#pragma once

#include "race.hpp"
#include "workloads.hpp"

namespace bench {

struct Measurement {
  Time ours;
  Time peer;
  double cublaslt_ms = 0;  // the best of its heuristic's candidates; 0 if not measured
  double floor_ms = 0;     // on an H100, by its peak rates
  tilegemm::Plan plan;
  double recomputed = 0;  // the share of tiles that a guard rejected
};

// Throws if the result is wrong.
Measurement measure(const Workload& workload, bool with_cublaslt);

struct HostTimes {
  double ours_us;
  double cublas_us;
};

// What a warm call costs the calling thread.
HostTimes measure_host(const Workload& workload);

}  // namespace bench
