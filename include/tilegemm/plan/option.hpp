// One way to run a product, and what may rule it out.
#pragma once

#include "tilegemm/plan/scratch_layout.hpp"

namespace tilegemm::detail {

enum class Obstacle {
  none,
  not_compiled,
  left_out,
  old_device,
  shared_memory,
  workspace,
  no_pool,
  too_deep,
  no_room_for_cluster
};

struct Option {
  Candidate candidate;  // with the policy's run-time fields filled in
  ScratchLayout scratch;
  double clocks = 1e300;
  Obstacle obstacle = Obstacle::none;
};

struct Choice {
  Option best;      // its candidate's entry is -1 if nothing can run
  Option excluded;  // the cheapest option that cannot run

  void offer(const Option& option) {
    Option& rival = option.obstacle == Obstacle::none ? best : excluded;
    if (option.clocks < rival.clocks) rival = option;
  }
};

// The kernels of one call, and how to pick among them.
struct Candidates {
  const Candidate* list = nullptr;
  int count = 0;
  Choice (*choose)(const Candidates& candidates, const Request& request, const DeviceFacts& facts) = nullptr;
  Math wanted = Math::native;
};

inline Obstacle obstacle_to(const Candidate& candidate, const Request& request, const DeviceFacts& facts) {
  const KernelTraits& kernel = candidate.kernel;
  if (!facts.best_code().includes(kernel.needs)) return Obstacle::old_device;
  if (candidate.spec.yields_to_hopper && facts.code.hopper_only) return Obstacle::left_out;
  if (request.shape.k > kernel.max_k) return Obstacle::too_deep;
  if (kernel.shared_bytes > facts.shared_bytes_per_block) return Obstacle::shared_memory;
  if (!facts.code.includes(kernel.needs)) return Obstacle::not_compiled;
  if (usable_clusters(candidate.policy, request, facts) == 0) return Obstacle::no_room_for_cluster;
  return Obstacle::none;
}

inline Obstacle obstacle_to(const ScratchLayout& scratch, const Request& request, const DeviceFacts& facts) {
  if (workspace_for(scratch.bytes) <= request.workspace_limit) return Obstacle::none;
  return request.pooled && !facts.has_memory_pools ? Obstacle::no_pool : Obstacle::workspace;
}

inline bool may_exceed_pool_limit(const Request& request, const DeviceFacts& facts) {
  return request.pooled && facts.has_memory_pools && !request.is_device_full;
}

// Runs the one candidate as its policy says, even if a single tile's copies exceed the pool's limit.
TILEGEMM_OUTLINE inline Choice follow_policy(const Candidates& candidates, const Request& request,
                                             const DeviceFacts& facts) {
  const Candidate& candidate = candidates.list[0];
  Option option{candidate, lay_out_scratch(candidate, request, facts), 0, obstacle_to(candidate, request, facts)};
  option.candidate.policy.split_k = max(candidate.policy.split_k, 1);
  if (option.obstacle == Obstacle::none && !may_exceed_pool_limit(request, facts)) {
    option.obstacle = obstacle_to(option.scratch, request, facts);
  }
  Choice choice;
  choice.offer(option);
  return choice;
}

// A call's kernels, but with no choice among them.
inline Candidates only(const Candidate& candidate) { return {&candidate, 1, follow_policy, candidate.policy.math}; }

}  // namespace tilegemm::detail
