// Picks the cheapest way to run a product, and remembers what kept a cheaper one out.
#pragma once

#include "tilegemm/plan/cost.hpp"
#include "tilegemm/plan/option.hpp"
#include "tilegemm/plan/worst_case.hpp"

namespace tilegemm::detail {

inline Obstacle obstacle_to(const Candidate& candidate, const Request& request, const DeviceFacts& facts) {
  const Policy& policy = candidate.policy;
  if (!facts.best_code().includes(candidate.needs)) return Obstacle::old_device;
  if (policy.engine == Engine::small_k && request.shape.k > policy.block.k) return Obstacle::too_deep;
  if (candidate.shared_bytes > facts.shared_bytes_per_block) return Obstacle::shared_memory;
  if (!facts.code.includes(candidate.needs)) return Obstacle::not_compiled;
  if (cluster_size(policy) > usable_sms(request, facts)) return Obstacle::too_few_sms;
  return Obstacle::none;
}

// One-warp tiles cut wider rows into parts of cache lines. On a matrix that fills the GPU, that costs far more than the
// model sees.
inline bool is_outgrown(const Candidate& candidate, const Request& request, const DeviceFacts& facts) {
  const Policy::Block& block = candidate.policy.block;
  return candidate.teams > 1 && request.shape.n > block.n &&
         tiles_covering(request.shape, block) > candidate.teams * facts.multiprocessors;
}

// Each of these calls visit() with the values that automatic choice tries for one run-time setting of a kernel.

template <class Visit>
void for_each_cluster(Candidate kernel, const Request& request, const DeviceFacts& facts, const Visit& visit) {
  // Under max_sms other kernels are running, and four free multiprocessors together may be long in coming.
  int largest = request.max_sms > 0 ? min(usable_sms(request, facts), 2) : 4;
  // Under a mask a larger tile wastes more work.
  if (request.shape.is_masked()) largest = min(largest, 2);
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

// The ways of cutting tiles, usually those of the last and partly filled wave, so that they fill the GPU.
template <class Visit>
void for_each_split(const Policy& policy, const CostModel& model, const Request& request, const Visit& visit) {
  if (policy.engine == Engine::small_k || policy.math == Math::emulated) return;
  const int64_t tiles = model.schedule().tiles();
  const int64_t places = model.places();
  // Tiles of unequal length even out by themselves once there are a few waves.
  const bool even = !request.shape.has_masked_input() && model.schedule().live_tiles() == tiles;
  // Blocks that all start at once are placed by count and not by length, so they must all be alike.
  const bool at_once = policy.engine != Engine::wgmma && tiles <= places * model.resident();
  const int64_t last = even && tiles > places && !at_once ? tiles % places : tiles;
  if (last == 0 || (!even && last > 2 * places) || tiles > 16 * places * model.resident()) return;
  const int64_t most_slots = (at_once ? 3 * model.resident() : 3) * places;
  int64_t previous = 1;
  for (const int halves : {1, 2, 4, 6, 8, 12, 16, 24}) {
    const int64_t slots = min(halves * places / 2, most_slots);
    const int64_t slices = min(slots / last, static_cast<int64_t>(model.mean_steps() / 2));
    if (slices > previous) visit(Split{last, static_cast<int>(slices)});
    previous = max(previous, slices);
  }
}

// Scratch memory has costs that the model does not see, so a split must win by this much.
inline constexpr double split_handicap = 1.04;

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
             slices > 1 ? Split{min<int64_t>(model.schedule().tiles(), INT32_MAX / slices), slices} : Split{});
    return;
  }
  // Nothing that the caller could change lifts the other obstacles.
  if (obstacle != Obstacle::none && obstacle != Obstacle::not_compiled) return;
  if (is_outgrown(candidate, request, facts)) return;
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

  const auto pays = [&](Option& option) {
    const double native = choice.best.clocks;
    return option.clocks < native &&
           limit_worst_case(option, candidates.list[option.candidate], *recomputing, native, request, facts);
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
