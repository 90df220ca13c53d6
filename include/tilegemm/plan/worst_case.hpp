// Keeps emulation within 1.5 times the native time, whatever the guard rejects.
#pragma once

#include "tilegemm/plan/cost.hpp"
#include "tilegemm/plan/option.hpp"

namespace tilegemm::detail {

// Estimates of the worst case, in native times. The rest is left for the model's error.
inline constexpr double worst_without_probe = 1.38;
inline constexpr double worst_emulation = 1.47;
// Products that need a probe spend much of their time splitting, which is underestimated by up to this share.
inline constexpr double probing_doubt = 0.35;

// Adds a probe to an emulating option if it needs one. False if even that is not enough.
inline bool limit_worst_case(Option& option, const Candidate& emulating, const Candidate& recomputing,
                             double native_clocks, const Request& request, const DeviceFacts& facts) {
  const double limit = worst_emulation * native_clocks;
  const Packing packing = packing_to_recompute(option.scratch, request);
  const CostModel native(recomputing, packing, request, facts);
  const double recomputation = native.clocks({}) - native.empty_tile_clocks() +
                               native.preparation_clocks(lay_out_scratch(recomputing.policy, packing, {}, request));
  const double worst = option.clocks + recomputation;
  // A second launch would undo the balance between tiles of unequal length.
  if (request.shape.is_masked()) return worst < limit;
  if (worst < worst_without_probe * native_clocks) return true;

  Launch launch;
  launch.request = request;
  launch.adopt(emulating, option, facts);
  const int64_t rounds = launch.schedule.rounds();
  if (probe_rounds(rounds) == 0) return false;

  const double probed = static_cast<double>(probe_rounds(rounds)) / static_cast<double>(rounds);
  const double product = CostModel(launch.kernel, {true, true}, request, facts).clocks({});
  // Either the probe fails and the rest is not emulated, or it passes, with three quarters accepted at least.
  const double saved = min((1 - probed) * product, 0.75 * probed * recomputation);
  option.probes = true;
  option.clocks += ceil_div(request.shape.batches, option.scratch.piece_batches) * costs::launch;
  const double wasted = option.clocks - (1 - probed) * product;
  return option.clocks + recomputation - saved + probing_doubt * wasted < limit;
}

}  // namespace tilegemm::detail
