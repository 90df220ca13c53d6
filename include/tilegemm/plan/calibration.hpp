// Finds a GPU's numbers among the fitted ones.
#pragma once

#include <cstdlib>

#include "tilegemm/plan/fitted.hpp"

namespace tilegemm::detail {

// The nearest architecture's. Peak rates, bandwidth and the number of multiprocessors are always the GPU's own.
inline const Calibration& calibration_for(int sm) {
  const Calibration* nearest = calibrations;
  for (const Calibration& other : calibrations) {
    if (std::abs(other.sm - sm) < std::abs(nearest->sm - sm)) nearest = &other;
  }
  return *nearest;
}

// A kernel that has not been measured gets the defaults. But one for narrow elements is timed as its engine's 16-bit
// kernel with the same tile, or else with the largest, and one for complex elements as its engine's for double.
inline Timing timing_of(const KernelKey& key, const Calibration& calibration) {
  Timing timing;
  int best = 0;
  const int like = key.element_bytes == 1 ? 2 : key.element_bytes >= 8 ? 8 : 0;
  for (int i = 0; i < calibration.count; ++i) {
    const auto& [other, measured] = calibration.kernels[i];
    if (other == key) return measured;
    const bool same_tile = other.block.m == key.block.m && other.block.n == key.block.n;
    const int likeness = same_tile ? INT32_MAX : other.block.m + other.block.n + max(other.block.m, other.block.n);
    if (other.element_bytes != like || other.engine != key.engine || likeness <= best) continue;
    best = likeness;
    timing = measured;
  }
  return timing;
}

}  // namespace tilegemm::detail
