// All that the planner knows of a GPU, and of the code that the program holds for it.
#pragma once

#include "tilegemm/arch/thread.cuh"

namespace tilegemm::detail {

// The defaults are an H100 SXM running code built for sm_90.
struct DeviceFacts {
  int sm = 90;  // 10 * major + minor
  int multiprocessors = 132;
  int shared_bytes_per_block = 227 * 1024;
  int shared_bytes_per_sm = 228 * 1024;

  double memory_bytes_per_clock = 1700;  // peak bandwidth over the multiprocessors' clock rate
  arch::Target code = {90, false};

  friend bool operator==(const DeviceFacts&, const DeviceFacts&) = default;

  // The fastest code that this GPU could run.
  [[nodiscard]] arch::Target best_code() const { return {sm, sm == 90}; }
};

}  // namespace tilegemm::detail
