// The cost model: an estimate, in clocks, of how long a kernel takes on a product.
#pragma once

#include "tilegemm/dispatch/arrange.hpp"

namespace tilegemm::detail {

// Multiply-adds per clock of one multiprocessor.
inline double peak_rate(const Policy& policy, Element in, int sm) {
  const bool datacentre = sm == 80 || sm == 90 || sm == 100;
  const double fp64 = !datacentre ? 2 : sm == 80 ? 32 : 64;
  if (policy.engine == Engine::simt) {
    return in == Element::f64 ? fp64 : sm <= 80 ? 64 : 128;
  }
  if (accumulator_bytes(policy, in) == 8) return sm == 80 || sm == 90 ? 2 * fp64 : fp64;
  const double half = policy.engine == Engine::wgmma ? 2048 : datacentre ? 1024 : 512;
  return half / (policy.math == Math::tf32 ? 2 : policy.math == Math::emulated ? 3 : 1);
}

struct Steps {
  double mean;
  double longest;
};

inline Steps steps_of(const Schedule& schedule, const Shape& shape) {
  const double all = ceil_div(shape.k, schedule.tile().k);
  if (shape.a.side == Structure::dense && shape.b.side == Structure::dense) return {all, all};
  constexpr int samples = 6;
  const int64_t tiles = schedule.tiles() / shape.batches;
  double sum = 0;
  for (int i = 0; i < samples; ++i) sum += schedule.whole_tile<true>(tiles * (2 * i + 1) / (2 * samples)).steps;
  return {sum / samples, most<double>(sum / samples, schedule.whole_tile<true>(0).steps)};
}

inline double estimate_clocks(const Candidate& candidate, const Schedule& schedule, Steps steps, const Request& request,
                              const DeviceFacts& facts) {
  const Policy::Block& block = candidate.policy.block;
  const double rate = peak_rate(candidate.policy, request.in, facts.sm) * candidate.efficiency;
  const double step = double(block.m) * block.n * block.k / rate;
  const double write = double(block.m) * block.n * request.out_bytes / (candidate.policy.engine == Engine::small_k ? 1000 : 16);
  const double per_sm = double(ceil_div<int64_t>(schedule.tiles(), usable_sms(request, facts)));
  return most(per_sm * (steps.mean * step + write), steps.longest * step);
}

}  // namespace tilegemm::detail
