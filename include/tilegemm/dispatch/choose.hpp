// Picks the cheapest candidate that can run, and remembers what kept a cheaper one out.
#pragma once

#include "tilegemm/dispatch/cost.hpp"

namespace tilegemm::detail {

enum class Obstacle { none, not_compiled, old_device, shared_memory, workspace, too_deep, too_few_sms };

struct Option {
  int candidate = -1;
  Split split;
  int64_t scratch_bytes = 0;
  double clocks = 1e300;
  Obstacle obstacle = Obstacle::none;
};

struct Choice {
  Option best;      // candidate is -1 if nothing can run
  Option excluded;  // the cheapest option that cannot run
};

inline Obstacle obstacle_to(const Candidate& candidate, const Request& request, const DeviceFacts& facts) {
  const Policy& policy = candidate.policy;
  if (!facts.best_code().includes(candidate.needs)) return Obstacle::old_device;
  if (policy.engine == Engine::small_k && request.shape.k > policy.block.k) return Obstacle::too_deep;
  if (candidate.shared_bytes > facts.shared_bytes_per_block) return Obstacle::shared_memory;
  if (!facts.code.includes(candidate.needs)) return Obstacle::not_compiled;
  if (cluster_size(policy) > usable_sms(request, facts)) return Obstacle::too_few_sms;
  return Obstacle::none;
}

// With `automatic` false there is one candidate, and it runs as its policy says.
inline Choice choose(const Candidate* candidates, int count, bool automatic, const Request& request,
                     const DeviceFacts& facts) {
  Choice choice;
  for (int i = 0; i < count; ++i) {
    const Candidate& candidate = candidates[i];
    if (!candidate.exists) continue;
    const Obstacle obstacle = obstacle_to(candidate, request, facts);
    // Nothing that the caller could change lifts these.
    if (automatic && obstacle != Obstacle::none && obstacle != Obstacle::not_compiled) continue;

    const Schedule schedule = schedule_for(candidate.policy, request.shape);
    const Steps steps = steps_of(schedule, request.shape);
    const auto consider = [&](Split split) {
      Option option{i, split, partials_bytes(candidate.policy, request.in, split),
                    estimate_clocks(candidate, schedule, steps, request, facts), obstacle};
      if (obstacle == Obstacle::none && workspace_for(option.scratch_bytes) > request.workspace_limit) {
        option.obstacle = Obstacle::workspace;
      }
      Option& rival = option.obstacle == Obstacle::none ? choice.best : choice.excluded;
      if (option.clocks < rival.clocks) rival = option;
    };
    const int slices = candidate.policy.split_k;
    consider(slices > 1 ? Split{least<int64_t>(schedule.tiles(), INT32_MAX / slices), slices} : Split{});
  }
  return choice;
}

inline Launch arrange(const Candidate& candidate, const Option& option, const Request& request, const DeviceFacts& facts) {
  Launch launch{option.candidate, schedule_for(candidate.policy, request.shape),
                partials_bytes(candidate.policy, request.in, option.split), option.scratch_bytes};
  launch.schedule.split_last(option.split.tiles, option.split.slices);
  launch.schedule.deal_to(worker_count(candidate, launch.schedule.size(), request, facts));
  return launch;
}

}  // namespace tilegemm::detail
