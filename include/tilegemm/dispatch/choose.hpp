// Picks the cheapest way to run a product, and remembers what kept a cheaper one out.
#pragma once

#include "tilegemm/dispatch/cost.hpp"

namespace tilegemm::detail {

enum class Obstacle { none, not_compiled, old_device, shared_memory, workspace, too_deep, too_few_sms };

// One way to run one candidate.
struct Option {
  int candidate = -1;
  Policy::Grid cluster;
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
    kernel.policy.cluster = chosen.cluster;
    option = chosen;
    schedule = arrange(kernel, option.split, option.scratch.piece_batches, request, facts);
  }

  // Blocks that start early crowd onto whichever multiprocessors fall free first. That can double the time of a
  // kernel with few, long blocks.
  [[nodiscard]] Grid grid(const Schedule& of_piece, const DeviceFacts& facts) const {
    const bool may_crowd = resident_tiles(kernel, request, facts) > 1 &&
                           of_piece.size() < int64_t{3} * resident_workers(kernel, request, facts);
    return {blocks_for(kernel, of_piece), cluster_size(kernel.policy), !may_crowd || option.clocks < 20000};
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

// Each of these calls visit() with the values that automatic choice tries for one run-time setting of a kernel.

template <class Visit>
void for_each_cluster(Candidate kernel, const Request& request, const DeviceFacts& facts, const Visit& visit) {
  // Under max_sms other kernels are running, and four free multiprocessors together may be long in coming.
  int largest = request.max_sms > 0 ? least(usable_sms(request, facts), 2) : 4;
  // Under a mask a larger tile wastes more work.
  if (request.shape.is_masked()) largest = least(largest, 2);
  if (kernel.policy.engine != Engine::wgmma) largest = 1;
  constexpr Policy::Grid clusters[] = {{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {1, 4}};
  for (const Policy::Grid cluster : clusters) {
    const Policy::Block& block = kernel.policy.block;
    const auto has_work = [](int blocks, int tile, int size) { return blocks / 2 * tile < size; };
    if (cluster.m * cluster.n > largest || !has_work(cluster.m, block.m, request.shape.m) ||
        !has_work(cluster.n, block.n, request.shape.n))
      continue;
    kernel.policy.cluster = cluster;
    visit(kernel);
  }
}

// Packing a poorly aligned input may pay if it is read many times.
template <class Visit>
void for_each_packing(const Policy& policy, const Request& request, const Visit& visit) {
  const Packing needed = needed_packing(policy, request);
  const Shape& shape = request.shape;
  const int good = policy.engine == Engine::wgmma ? 128 : vector_bytes;
  const bool large = 1.0 * shape.m * shape.n * shape.k * shape.batches > 1e8 && policy.engine != Engine::small_k;
  const bool a = large && !needed.a && request.a.alignment < good && shape.n > 2 * policy.block.n && shape.m >= 16;
  const bool b = large && !needed.b && request.b.alignment < good && shape.m > 2 * policy.block.m && shape.n >= 16;
  visit(needed);
  if (a) visit({true, needed.b});
  if (b) visit({needed.a, true});
  if (a && b) visit({true, true});
}

// The ways of cutting the last, partly filled wave of tiles so that it fills the GPU.
template <class Visit>
void for_each_split(const Policy& policy, const CostModel& model, const Request& request, const Visit& visit) {
  if (policy.engine == Engine::small_k || policy.math == Math::emulated) return;
  const int64_t tiles = model.schedule().tiles();
  const int64_t places = model.places();
  // Tiles of unequal length even out by themselves once there are a few waves.
  const bool even = !request.shape.has_masked_input() && model.schedule().live_tiles() == tiles;
  const int64_t last = even ? tiles % places : tiles;
  if (last == 0 || last > 2 * places || tiles > 16 * places * model.resident()) return;
  int64_t previous = 1;
  for (const int64_t slots : {places / 2, places, 2 * places, most(model.resident(), 3) * places}) {
    const int64_t slices = least(slots / last, static_cast<int64_t>(model.mean_steps() / 2));
    if (slices > previous) visit(Split{last, static_cast<int>(slices)});
    previous = most(previous, slices);
  }
}

// Scratch memory has costs that the model does not see, so a split must win by this much.
inline constexpr double split_handicap = 1.03;

// Weighs the ways to run one candidate against the best so far.
inline void weigh(const Candidates& candidates, int index, const Request& request, const DeviceFacts& facts,
                  Choice& choice) {
  const Candidate& candidate = candidates.list[index];
  const Obstacle obstacle = obstacle_to(candidate, request, facts);
  const auto consider = [&](const Policy& policy, const CostModel& model, Packing packing, Split split) {
    const double clocks = model.clocks(split) * (split.tiles > 0 ? split_handicap : 1);
    if (clocks >= choice.best.clocks) return;
    Option option{index, policy.cluster, split, lay_out_scratch(policy, packing, split, request), clocks, obstacle};
    option.clocks += model.preparation_clocks(option.scratch);
    if (obstacle == Obstacle::none && workspace_for(option.scratch.bytes) > request.workspace_limit) {
      option.obstacle = Obstacle::workspace;
    }
    Option& rival = option.obstacle == Obstacle::none ? choice.best : choice.excluded;
    if (option.clocks < rival.clocks) rival = option;
  };

  if (!candidates.automatic) {
    const Packing packing = needed_packing(candidate.policy, request);
    const CostModel model(candidate, packing, request, facts);
    const int slices = candidate.policy.split_k;
    consider(candidate.policy, model, packing,
             slices > 1 ? Split{least<int64_t>(model.schedule().tiles(), INT32_MAX / slices), slices} : Split{});
    return;
  }
  // Nothing that the caller could change lifts the other obstacles.
  if (obstacle != Obstacle::none && obstacle != Obstacle::not_compiled) return;
  const double floor = least_clocks(candidate, request, facts);
  if (floor >= choice.best.clocks) return;
  for_each_packing(candidate.policy, request, [&](Packing packing) {
    const double packed_floor = floor + (packing.a || packing.b ? costs::launch : 0);
    for_each_cluster(candidate, request, facts, [&](const Candidate& kernel) {
      if (packed_floor >= choice.best.clocks) return;
      const CostModel model(kernel, packing, request, facts);
      consider(kernel.policy, model, packing, {});
      if (packed_floor + costs::reduction >= choice.best.clocks) return;
      for_each_split(kernel.policy, model, request,
                     [&](Split split) { consider(kernel.policy, model, packing, split); });
    });
  });
}

// The most that emulation may cost, in native times, if the guard rejects every tile. A little is left for the model's
// error.
inline constexpr double worst_emulation = 1.48;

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
  if (recomputing == nullptr) return choice;

  const auto pays = [&](const Option& option) {
    if (option.clocks >= choice.best.clocks) return false;
    const Packing packing = packing_to_recompute(option.scratch, request);
    const CostModel model(*recomputing, packing, request, facts);
    const double recomputation =
        model.clocks({}) + model.preparation_clocks(lay_out_scratch(recomputing->policy, packing, {}, request));
    return option.clocks + recomputation < worst_emulation * choice.best.clocks;
  };
  if (pays(emulation.excluded) && emulation.excluded.clocks < choice.excluded.clocks)
    choice.excluded = emulation.excluded;
  if (pays(emulation.best)) choice.best = emulation.best;
  return choice;
}

// Choosing takes microseconds, so each thread remembers its recent choices.
inline const Choice& remembered_choice(const Candidates& candidates, const Request& request, const DeviceFacts& facts) {
  struct Memo {
    const Candidate* list = nullptr;
    Request request;
    DeviceFacts facts;
    Choice choice;
  };
  constexpr int capacity = 32;
  thread_local Memo memos[capacity];
  thread_local int oldest = 0;
  for (const Memo& memo : memos) {
    if (memo.list == candidates.list && memo.request == request && memo.facts == facts) return memo.choice;
  }
  oldest = (oldest + 1) % capacity;
  return (memos[oldest] = {candidates.list, request, facts, choose(candidates, request, facts)}).choice;
}

}  // namespace tilegemm::detail
