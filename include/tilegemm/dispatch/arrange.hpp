// Lays a product out for one kernel: its schedule, its grid and its scratch memory.
#pragma once

#include "tilegemm/core/policy_defaults.hpp"
#include "tilegemm/dispatch/request.hpp"

namespace tilegemm::detail {

inline int usable_sms(const Request& request, const DeviceFacts& facts) {
  return request.max_sms == 0 ? facts.multiprocessors : least(request.max_sms, facts.multiprocessors);
}

inline int cluster_size(const Policy& policy) { return policy.cluster.m * policy.cluster.n; }

// The blocks that share a multiprocessor. Under max_sms that is one, since the hardware would spread more.
inline int resident_blocks(const Candidate& candidate, const Request& request, const DeviceFacts& facts) {
  if (usable_sms(request, facts) < facts.multiprocessors) return 1;
  return clamped(facts.shared_bytes_per_sm / (candidate.shared_bytes + 1024), 1, candidate.blocks_per_sm);
}

inline Schedule schedule_for(const Policy& policy, const Shape& shape) {
  const Policy::Block tile{policy.block.m * policy.cluster.m, policy.block.n * policy.cluster.n, policy.block.k};
  // Narrow panels keep a masked input's tiles nearly sorted by length. Wide ones make small_k's writes contiguous.
  const bool masked_input = shape.a.side != Structure::dense || shape.b.side != Structure::dense;
  const int panel_width = policy.engine == Engine::small_k ? 1 << 16 : masked_input ? 512 : 2048;
#ifdef TG_TUNE
  if (tune_panel) return {shape, tile, tune_panel};
#endif
  return {shape, tile, most(1, panel_width / tile.n)};
}

// Kernels loop over their work. Persistent ones get just the blocks that fit; the others get a block for each piece,
// which the hardware hands out as multiprocessors fall free.
inline int worker_count(const Candidate& candidate, int64_t work, const Request& request, const DeviceFacts& facts) {
  const Policy& policy = candidate.policy;
  const int sms = usable_sms(request, facts);
  const int fit = most(1, sms * resident_blocks(candidate, request, facts) / cluster_size(policy));
  bool persistent = policy.engine == Engine::wgmma || sms < facts.multiprocessors;
#ifdef TG_TUNE
  if (tune_grid > 0) return static_cast<int>(least<int64_t>(work, tune_grid));
  if (tune_grid < 0) persistent = true;
#endif
  return static_cast<int>(least<int64_t>(work, persistent ? fit : 1 << 30));
}

// The last `tiles` tiles are cut into `slices` along k.
struct Split {
  int64_t tiles = 0;
  int slices = 1;
};

inline int64_t partials_bytes(const Policy& policy, Element in, Split split) {
  const int64_t tile = int64_t{policy.block.m} * policy.block.n * cluster_size(policy) * most(element_bytes(in), 4);
  return round_up(split.tiles * split.slices * tile, scratch_alignment);
}

}  // namespace tilegemm::detail
