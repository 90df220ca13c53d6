// Lays a product out for one kernel: its schedule and its grid.
#pragma once

#include "tilegemm/plan/candidate.hpp"
#include "tilegemm/plan/grid.hpp"
#include "tilegemm/schedule/schedule.hpp"

namespace tilegemm::detail {

inline int usable_sms(const Request& request, const DeviceFacts& facts) {
  return request.max_sms == 0 ? facts.multiprocessors : min(request.max_sms, facts.multiprocessors);
}

inline bool is_capped(const Request& request, const DeviceFacts& facts) {
  return sm_limit(request.max_sms, facts).max_sms > 0;
}

// The tile of the schedule, which a cluster shares.
inline Policy::Block cluster_tile(const Policy& policy) {
  return {policy.block.m * policy.cluster.m, policy.block.n * policy.cluster.n, policy.block.k};
}

// The tiles that cover one matrix of C, masked or not.
inline double tiles_covering(const Shape& shape, const Policy::Block& tile) {
  return 1.0 * ceil_div(shape.m, tile.m) * ceil_div(shape.n, tile.n);
}

// The tiles in progress on a multiprocessor. Under max_sms it gets one block, since the hardware would spread more.
inline int resident_tiles(const KernelTraits& kernel, const Request& request, const DeviceFacts& facts) {
  if (is_capped(request, facts)) return kernel.teams;
  return kernel.teams * clamp(facts.shared_bytes_per_sm / (kernel.shared_bytes + 1024), 1, kernel.blocks_per_sm);
}

// How many clusters can run at once, which is 0 if not even one fits.
inline int usable_clusters(const Policy& policy, const Request& request, const DeviceFacts& facts) {
  const int size = cluster_size(policy);
  if (size > 1 && facts.code.sm < 90) return 0;
  return min(usable_sms(request, facts) / size, size == 1 ? INT32_MAX : facts.resident_clusters[size]);
}

inline int resident_workers(const Candidate& candidate, const Request& request, const DeviceFacts& facts) {
  return usable_clusters(candidate.policy, request, facts) * resident_tiles(candidate.kernel, request, facts);
}

TILEGEMM_OUTLINE inline Schedule schedule_for(const Candidate& candidate, const Shape& shape, const Window& window) {
  const Policy::Block tile = cluster_tile(candidate.policy);
  // Narrow panels keep a masked input's tiles nearly sorted by length. Wide ones make streamed writes contiguous.
  int panel_width = candidate.kernel.streams_output ? 1 << 16 : 2048;
  if (shape.c.side != Structure::dense) panel_width = 1024;
  if (shape.has_masked_input()) panel_width = 512;
  return {shape, tile, max(1, panel_width / tile.n), window};
}

// Groups that cut C have at most the tiles of this schedule.
inline Schedule schedule_for_most_tiles(const Candidate& candidate, Shape shape, Window window) {
  const Policy::Block tile = cluster_tile(candidate.policy);
  const int side = shape.cut == Cut::m ? tile.m : tile.n;
  int& size = (shape.cut == Cut::m ? window.rows : window.cols).count;
  size = static_cast<int>(min<int64_t>(size + int64_t{min(shape.batches, size)} * (side - 1), INT32_MAX) / side * side);
  shape.batches = 1;
  return schedule_for(candidate, shape, window);
}

// How many of `tiles` a policy cuts into slices.
inline int64_t split_tiles_of(const Policy& policy, int64_t tiles) {
  if (policy.split_k < 2) return 0;
  return min<int64_t>(tiles, min(policy.split_tiles == 0 ? INT32_MAX : policy.split_tiles, INT32_MAX / policy.split_k));
}

// Groups along k share so many slices, and only the device knows how.
inline int group_slices(const Policy& policy) { return policy.split_k < 2 ? 0 : policy.split_k; }

// The schedule for a window of `batches` of the request's batches, split and dealt out.
TILEGEMM_OUTLINE inline Schedule arrange(const Candidate& candidate, const Window& window, int batches,
                                         const Request& request, const DeviceFacts& facts) {
  Shape shape = request.shape;
  // A slice has as many tiles as a group.
  const int more = shape.cut == Cut::k ? group_slices(candidate.policy) : 0;
  shape.batches = static_cast<int>(min<int64_t>(int64_t{batches} + more, INT32_MAX));
  Schedule schedule =
      cuts_c(shape.cut) ? schedule_for_most_tiles(candidate, shape, window) : schedule_for(candidate, shape, window);
  if (shape.cut == Cut::none)
    schedule.split_last(split_tiles_of(candidate.policy, schedule.tiles()), max(candidate.policy.split_k, 1));
  const bool persistent = candidate.kernel.persistent || is_capped(request, facts);
  schedule.deal_to(static_cast<int>(
      min<int64_t>(schedule.size(), persistent ? resident_workers(candidate, request, facts) : max_blocks)));
  return schedule;
}

inline int blocks_for(const Candidate& candidate, const Schedule& schedule) {
  return ceil_div(schedule.workers(), candidate.kernel.teams) * cluster_size(candidate.policy);
}

}  // namespace tilegemm::detail
