// All that the planner knows of a GPU, or of a context's share of one, and of the code that the program holds for it.
#pragma once

#include <cstring>
#include <initializer_list>

#include "tilegemm/core/target.hpp"

namespace tilegemm::detail {

// The defaults are an H100 SXM running code built for sm_90a.
struct DeviceFacts {
  int sm = 90;  // 10 * major + minor
  int multiprocessors = 132;
  int shared_bytes_per_block = 227 * 1024;
  int shared_bytes_per_sm = 228 * 1024;

  double memory_bytes_per_clock = 1700;  // peak bandwidth over the multiprocessors' clock rate
  Target code = {90, true};

  bool fast_fp64 = true;
  bool has_memory_pools = true;
  int64_t pool_limit = int64_t{1} << 30;  // the most scratch memory that a call takes from the pool
  // For each size of cluster, how many run at once if each block has a multiprocessor.
  int resident_clusters[max_cluster_size + 1] = {0, 132, 66, 39, 30, 22, 17, 15, 15};
  int l2_bytes = 50 << 20;
  bool is_geforce = false;  // its tensor cores then run at half their rate if the sums are floats

  friend bool operator==(const DeviceFacts&, const DeviceFacts&) = default;

  // The fastest code that this GPU could run.
  [[nodiscard]] Target best_code() const { return {sm, sm == 90}; }

  // Multiply-adds per clock of one multiprocessor. The H100's are measured, and the others from NVIDIA's data sheets.
  [[nodiscard]] double peak_rate(Throughput throughput) const {
    const double fp64 = !fast_fp64 ? 2 : sm == 80 ? 32 : 64;
    // Hopper takes Ampere's FP64 instruction at half its rate.
    const bool has_fast_fp64_tensor = fast_fp64 && (sm == 80 || (sm == 90 && code.sm >= 90));
    const double halves = sm == 90 || sm == 100 ? 1280 : sm == 80 ? 1024 : 512;
    const double by_unit[] = {sm <= 80 ? 64.0 : 128.0,
                              fp64,
                              has_fast_fp64_tensor ? 2 * fp64 : fp64,
                              is_geforce ? halves / 2 : halves,
                              2048,
                              4096,
                              2 * halves};
    return by_unit[static_cast<int>(throughput.unit)] / throughput.turns;
  }
};

// Some parts of an architecture, such as the H20 and the H800, have little FP64 hardware, and the driver's ratio of
// float to double speed need not show it. So the part must also be known, and in doubt float runs on FMAs.
inline bool has_fast_fp64(const char* device_name, int float_to_double_ratio) {
  for (const char* known : {"A100", "A800", "A30", "H100", "H200", "B200"}) {
    const char* const found = std::strstr(device_name, known);
    if (found != nullptr && found[std::strlen(known)] != '0') return float_to_double_ratio <= 2;
  }
  return false;
}

}  // namespace tilegemm::detail
