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

// A kernel that has not been measured gets the defaults.
inline Timing timing_of(const KernelKey& key, const Calibration& calibration) {
  for (int i = 0; i < calibration.count; ++i) {
    if (calibration.kernels[i].key == key) return calibration.kernels[i].timing;
  }
  return {};
}

}  // namespace tilegemm::detail
