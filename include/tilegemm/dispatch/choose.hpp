// Picks the cheapest candidate that can run, and remembers what kept a cheaper one out.
#pragma once

#include "tilegemm/dispatch/cost.hpp"

namespace tilegemm::detail {

enum class Obstacle { none, not_compiled, old_device, shared_memory, workspace, too_deep, too_few_sms };

// One way to run one candidate.
struct Option {
  int candidate = -1;
  Split split;
  ScratchLayout scratch;
  double clocks = 1e300;
  Obstacle obstacle = Obstacle::none;
};

struct Choice {
  Option best;      // candidate is -1 if nothing can run
  Option excluded;  // the cheapest option that cannot run
};

// All that enqueueing needs besides the problem.
struct Launch {
  Request request;
  Candidate kernel;
  Option option;
  Schedule schedule;  // for a whole piece of the batch

  void adopt(const Candidate& candidate, const Option& chosen, const DeviceFacts& facts) {
    kernel = candidate;
    option = chosen;
    schedule = arrange(kernel, option.split, option.scratch.piece_batches, request, facts);
  }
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

// Calls consider(split) for each way of cutting the last, partly filled wave of tiles so that it fills the GPU.
template <class Consider>
void for_each_split(const CostModel& model, const Request& request, const Consider& consider) {
  const int64_t tiles = model.schedule().tiles();
  const int64_t live = model.schedule().live_tiles();
  // Tiles of unequal length even out by themselves once there are a few waves.
  const bool even = !request.shape.has_masked_input() && live == tiles;
  const int64_t last = even ? tiles % model.places() : tiles;
  if (last == 0 || last > 2 * model.places() || tiles > 16 * model.places() * model.resident()) return;
  int64_t previous = 1;
  for (const int per_place : {1, 2, most(model.resident(), 3)}) {
    const int64_t slices = least(per_place * model.places() / last, static_cast<int64_t>(model.mean_steps() / 2));
    if (slices > previous) consider(Split{last, static_cast<int>(slices)});
    previous = most(previous, slices);
  }
}

// A split needs scratch memory and a second kernel, so it must win by this much.
inline constexpr double split_handicap = 1.04;

// Weighs the ways to run one candidate against the best so far.
inline void weigh(const Candidates& candidates, int index, const Request& request, const DeviceFacts& facts,
                  Choice& choice) {
  const Candidate& candidate = candidates.list[index];
  const Policy& policy = candidate.policy;
  const Obstacle obstacle = obstacle_to(candidate, request, facts);
  // Nothing that the caller could change lifts these.
  if (candidates.automatic && obstacle != Obstacle::none && obstacle != Obstacle::not_compiled) return;

  const CostModel model(candidate, request, facts);
  const auto consider = [&](Split split) {
    const double clocks = model.clocks(split) * (split.tiles > 0 ? split_handicap : 1);
    if (clocks >= choice.best.clocks) return;
    Option option{index, split, lay_out_scratch(policy, split, request), clocks, obstacle};
    option.clocks += model.preparation_clocks(option.scratch);
    if (obstacle == Obstacle::none && workspace_for(option.scratch.bytes) > request.workspace_limit) {
      option.obstacle = Obstacle::workspace;
    }
    Option& rival = option.obstacle == Obstacle::none ? choice.best : choice.excluded;
    if (option.clocks < rival.clocks) rival = option;
  };
  const int slices = policy.split_k;
  consider(slices > 1 ? Split{least<int64_t>(model.schedule().tiles(), INT32_MAX / slices), slices} : Split{});
  if (candidates.automatic && policy.engine != Engine::small_k && policy.math != Math::emulated) {
    for_each_split(model, request, consider);
  }
}

inline Choice choose(const Candidates& candidates, const Request& request, const DeviceFacts& facts) {
  Choice choice;
  Choice emulation;
  const Candidate* recomputing = nullptr;
  for (int i = 0; i < candidates.count; ++i) {
    const Candidate& candidate = candidates.list[i];
    if (!candidate.exists) continue;
    const bool emulated = candidates.automatic && candidate.policy.math == Math::emulated;
    weigh(candidates, i, request, facts, emulated ? emulation : choice);
    if (candidate.policy.engine == Engine::mma && candidate.policy.block == recompute_policy.block)
      recomputing = &candidate;
  }
  if (recomputing == nullptr || (emulation.best.candidate < 0 && emulation.excluded.candidate < 0)) return choice;

  // Emulation must stay near the native time even if the guard rejects every tile.
  const double limit =
      least(choice.best.clocks, 1.45 * choice.best.clocks - CostModel(*recomputing, request, facts).clocks({}));
  if (emulation.best.clocks < limit) choice.best = emulation.best;
  if (emulation.excluded.clocks < least(limit, choice.excluded.clocks)) choice.excluded = emulation.excluded;
  return choice;
}

}  // namespace tilegemm::detail
