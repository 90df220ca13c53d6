// Lays a product out for one kernel: its schedule and its grid.
#pragma once

#include "tilegemm/core/policy_defaults.hpp"
#include "tilegemm/plan/grid.hpp"
#include "tilegemm/plan/request.hpp"

namespace tilegemm::detail {

// The last `tiles` tiles are cut into `slices` along k.
struct Split {
  int64_t tiles = 0;
  int slices = 1;
};

inline int usable_sms(const Request& request, const DeviceFacts& facts) {
  return request.max_sms == 0 ? facts.multiprocessors : min(request.max_sms, facts.multiprocessors);
}

inline bool is_capped(const Request& request, const DeviceFacts& facts) {
  return usable_sms(request, facts) < facts.multiprocessors;
}

inline constexpr int max_blocks = 1 << 30;

// A grid for kernels that loop over their work. Uncapped, the hardware hands blocks out as multiprocessors fall free.
inline Grid grid_for(int64_t work, const Request& request, const DeviceFacts& facts) {
  return {static_cast<int>(min<int64_t>(work, is_capped(request, facts) ? request.max_sms : max_blocks))};
}

inline int cluster_size(const Policy& policy) { return policy.cluster.m * policy.cluster.n; }

// The tile of the schedule, which a cluster shares.
inline Policy::Block cluster_tile(const Policy& policy) {
  return {policy.block.m * policy.cluster.m, policy.block.n * policy.cluster.n, policy.block.k};
}

// Of one matrix of C, masked or not.
inline double tiles_covering(const Shape& shape, const Policy::Block& tile) {
  return 1.0 * ceil_div(shape.m, tile.m) * ceil_div(shape.n, tile.n);
}

// The tiles in progress on a multiprocessor. Under max_sms it gets one block, since the hardware would spread more.
inline int resident_tiles(const Candidate& kernel, const Request& request, const DeviceFacts& facts) {
  if (is_capped(request, facts)) return kernel.teams;
  return kernel.teams * clamp(facts.shared_bytes_per_sm / (kernel.shared_bytes + 1024), 1, kernel.blocks_per_sm);
}

// A cluster cannot span two groups of multiprocessors, and groups come in pairs but not in fours.
inline int usable_clusters(const Policy& policy, const Request& request, const DeviceFacts& facts) {
  const int size = cluster_size(policy);
  return max(1, min(usable_sms(request, facts), size > 2 ? facts.multiprocessors * 15 / 16 : INT32_MAX) / size);
}

inline int resident_workers(const Candidate& kernel, const Request& request, const DeviceFacts& facts) {
  return usable_clusters(kernel.policy, request, facts) * resident_tiles(kernel, request, facts);
}

inline Schedule schedule_for(const Policy& policy, const Shape& shape) {
  const Policy::Block tile = cluster_tile(policy);
  // Narrow panels keep a masked input's tiles nearly sorted by length. Wide ones make small_k's writes contiguous.
  int panel_width = policy.engine == Engine::small_k ? 1 << 16 : 2048;
  if (shape.c.side != Structure::dense) panel_width = 1024;
  if (shape.has_masked_input()) panel_width = 512;
  return {shape, tile, max(1, panel_width / tile.n)};
}

// The schedule for `batches` of the request's batches, split and dealt out. wgmma's blocks are persistent.
inline Schedule arrange(const Candidate& kernel, Split split, int batches, const Request& request,
                        const DeviceFacts& facts) {
  Shape shape = request.shape;
  shape.batches = batches;
  Schedule schedule = schedule_for(kernel.policy, shape);
  schedule.split_last(min(split.tiles, schedule.tiles()), split.slices);
  const bool persistent = kernel.policy.engine == Engine::wgmma || is_capped(request, facts);
  schedule.deal_to(static_cast<int>(
      min<int64_t>(schedule.size(), persistent ? resident_workers(kernel, request, facts) : max_blocks)));
  return schedule;
}

inline int blocks_for(const Candidate& kernel, const Schedule& schedule) {
  return ceil_div(schedule.workers(), kernel.teams) * cluster_size(kernel.policy);
}

}  // namespace tilegemm::detail
