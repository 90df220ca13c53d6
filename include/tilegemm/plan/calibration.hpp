// Finds a GPU's numbers among the fitted ones.
#pragma once

#include <cstdlib>

#include "tilegemm/plan/candidate.hpp"
#include "tilegemm/plan/fitted.hpp"

namespace tilegemm::detail {

// The calibration of the nearest architecture. Peak rates, bandwidth and the number of multiprocessors are always the
// GPU's own.
inline const Calibration& calibration_for(int sm) {
  const Calibration* nearest = calibrations;
  for (const Calibration& other : calibrations) {
    if (std::abs(other.sm - sm) < std::abs(nearest->sm - sm)) nearest = &other;
  }
  return *nearest;
}

constexpr Inputs inputs_of(const Signature& s) {
  using enum ElementType;
  const ElementType in = s.a.element;
  if (is_narrow(in) != is_narrow(s.b.element)) return Inputs::weights;
  if (is_narrow(in)) return s.a.packed() == s.b.packed() ? Inputs::bytes : Inputs::widened;
  return in == f32   ? Inputs::f32
         : in == f64 ? Inputs::f64
         : in == c32 ? Inputs::c32
         : in == c64 ? Inputs::c64
                     : Inputs::bits16;
}

constexpr KernelKey key_of(const Candidate& entry) {
  const Policy& p = entry.policy;
  KernelKey key{inputs_of(entry.spec.signature), p.engine, p.math, p.block,
                p.threads.m * p.threads.n,       p.stages, p.lean, entry.kernel.variant};
  // A ping-pong kernel is timed as the tile that its two warpgroups make together.
  if (p.ping_pong)
    return {key.inputs, p.engine, p.math, {p.block.m, 2 * p.block.n, p.block.k}, 2 * key.threads, 4, false, 0};
  // Weights may be on either side, and a byte kernel's variant says what its math changes.
  if (key.inputs >= Inputs::weights && key.block.m < key.block.n) swap_values(key.block.m, key.block.n);
  if (key.inputs == Inputs::bytes) key.math = Math::native;
  return key;
}

// A kernel that has not been measured gets the defaults.
inline Timing timing_of(const KernelKey& key, const Calibration& calibration) {
  for (int i = 0; i < calibration.count; ++i) {
    if (calibration.kernels[i].key == key) return calibration.kernels[i].timing;
  }
  return {};
}

// On an architecture whose unit is slower than the fitted one's, a step loses the same clocks to everything else, so it
// comes nearer to its peak rate.
inline Timing timing_on(const DeviceFacts& facts, const Candidate& entry, const Calibration& calibration) {
  Timing timing = timing_of(key_of(entry), calibration);
  if (facts.sm == calibration.sm) return timing;
  const DeviceFacts fitted{.sm = calibration.sm, .code = {calibration.sm}};
  const double slowness =
      max(fitted.peak_rate(entry.kernel.throughput) / facts.peak_rate(entry.kernel.throughput), 1.0);
  for (double* share : {&timing.busy, &timing.alone}) *share = 1 / (1 + (1 / *share - 1) / slowness);
  return timing;
}

}  // namespace tilegemm::detail
