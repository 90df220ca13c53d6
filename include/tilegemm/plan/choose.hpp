// Automatic choice: picks the cheapest way to run a product, and remembers what kept a cheaper one out.
#pragma once

#include "tilegemm/plan/cost.hpp"
#include "tilegemm/plan/option.hpp"

namespace tilegemm::detail {

// Tries each candidate with the values of its policy's run-time fields that might pay.
class Search {
 public:
  Search(const Request& request, const DeviceFacts& facts) : request_(request), facts_(facts) {}

  [[nodiscard]] const Choice& choice() const { return choice_; }

  void try_entry(int entry, const Candidate& candidate) {
    option_.entry = entry;
    option_.candidate = candidate;
    obstacle_ = obstacle_to(candidate, request_, facts_);
    // Nothing that the caller could change lifts the other obstacles.
    if ((obstacle_ != Obstacle::none && obstacle_ != Obstacle::not_compiled) || is_outgrown()) return;
    const double floor = min_clocks(candidate, request_, facts_);
    const Shape& shape = request_.shape;
    const Policy::Block& block = candidate.policy.block;
    const bool a = may_pack(request_.a, shape.m, shape.n, block.n);
    const bool b = may_pack(request_.b, shape.n, shape.m, block.m);
    for (const Policy::Inputs pack : {Policy::Inputs{}, {true, false}, {false, true}, {true, true}}) {
      if ((pack.a && !a) || (pack.b && !b)) continue;
      option_.candidate.policy.pack = pack;
      const Policy::Inputs copies = copied_inputs(option_.candidate, request_);
      if ((copies.a && is_mostly_padding(request_.a, shape.m)) || (copies.b && is_mostly_padding(request_.b, shape.n)))
        continue;
      try_clusters(floor + (copies.a || copies.b ? costs::launch : 0));
    }
  }

 private:
  // Scratch memory has costs that the model does not see, so a split must win by this much.
  static constexpr double split_handicap = 1.04;

  // One-warp tiles cut wider rows into parts of cache lines. On a matrix that fills the GPU, that costs far more than
  // the model sees.
  [[nodiscard]] bool is_outgrown() const {
    const Policy::Block& block = option_.candidate.policy.block;
    const int teams = option_.candidate.kernel.teams;
    return teams > 1 && request_.shape.n > block.n &&
           tiles_covering(request_.shape, block) > teams * facts_.multiprocessors;
  }

  // Packing a poorly aligned input may pay if it is read many times.
  [[nodiscard]] bool may_pack(const MatrixFacts& input, int lines, int other_lines, int other_tile) const {
    const Shape& shape = request_.shape;
    const KernelTraits& kernel = option_.candidate.kernel;
    return 1.0 * shape.m * shape.n * shape.k * shape.batches > 1e8 && !kernel.streams_output &&
           !must_copy(input, option_.candidate) && input.alignment < (kernel.uses_tma ? 128 : vector_bytes) &&
           other_lines > 2 * other_tile && lines >= 16;
  }

  // Aligning very short rows multiplies their size. The documented bound on scratch memory rules that out.
  [[nodiscard]] bool is_mostly_padding(const MatrixFacts& input, int lines) const {
    const ErasedView copy = copy_of(input, lines, request_.shape.k, option_.candidate);
    const auto padding = static_cast<double>(copy.geometry.ld - copy.inner_size());
    const double rows = static_cast<double>(copy.outer_size()) * (input.shared ? 1 : request_.shape.batches);
    return 4 * padding > static_cast<double>(copy.inner_size()) && padding * rows * input.element_bytes > 0x1p24;
  }

  void try_clusters(double floor) {
    Policy& policy = option_.candidate.policy;
    const Shape& shape = request_.shape;
    // Under max_sms other kernels are running, and four free multiprocessors together may be long in coming. Under a
    // mask a larger tile wastes more work.
    const int largest = !option_.candidate.kernel.uses_tma ? 1 : request_.max_sms > 0 || shape.is_masked() ? 2 : 4;
    for (const Policy::Grid cluster : {Policy::Grid{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {1, 4}}) {
      policy.cluster = cluster;
      const bool has_work = cluster.m / 2 * policy.block.m < shape.m && cluster.n / 2 * policy.block.n < shape.n;
      if (floor >= choice_.best.clocks || cluster_size(policy) > largest || !has_work ||
          usable_clusters(policy, request_, facts_) == 0)
        continue;
      const CostModel model(option_.candidate, request_, facts_);
      consider(model, {});
      if (option_.candidate.kernel.splits_k && floor + costs::reduction < choice_.best.clocks) try_splits(model);
    }
  }

  // The ways of cutting tiles, usually those of the last and partly filled wave, so that they fill the GPU.
  void try_splits(const CostModel& model) {
    const int64_t tiles = model.schedule().tiles();
    const int64_t places = model.places();
    // Tiles of unequal length even out by themselves once there are a few waves.
    const bool even = !request_.shape.has_masked_input() && model.schedule().live_tiles() == tiles;
    // Blocks that all start at once are placed by count and not by length, so they must all be alike.
    const bool at_once = !option_.candidate.kernel.persistent && tiles <= places * model.resident();
    const int64_t last = even && tiles > places && !at_once ? tiles % places : tiles;
    if (last == 0 || (!even && last > 2 * places) || tiles > 16 * places * model.resident()) return;
    const int64_t max_slots = (at_once ? 3 * model.resident() : 3) * places;
    const int64_t max_slices = min<int64_t>(static_cast<int64_t>(model.mean_steps() / 2), max_policy_number);
    int64_t previous = 1;
    for (const int halves : {1, 2, 4, 6, 8, 12, 16, 24}) {
      const int64_t slices = min(min(halves * places / 2, max_slots) / last, max_slices);
      if (slices > previous) consider(model, {last, static_cast<int>(slices)});
      previous = max(previous, slices);
    }
  }

  void consider(const CostModel& model, SplitK split) {
    const double clocks = model.clocks(split) * (split.tiles > 0 ? split_handicap : 1);
    if (clocks >= choice_.best.clocks) return;
    Policy& policy = option_.candidate.policy;
    policy.split_k = split.slices;
    policy.split_tiles = split.tiles == model.schedule().tiles() ? 0 : static_cast<int>(split.tiles);
    option_.scratch = lay_out_scratch(option_.candidate, request_, facts_);
    // A split is sized for the waves of the whole matrix.
    if (split.tiles > 0 && option_.scratch.windows(request_.shape) > 1) return;
    option_.clocks = clocks + model.scratch_clocks(option_.scratch, clocks);
    option_.obstacle = obstacle_ == Obstacle::none ? obstacle_to(option_.scratch, request_, facts_) : obstacle_;
    choice_.offer(option_);
  }

  const Request& request_;
  const DeviceFacts& facts_;
  Option option_;
  Obstacle obstacle_ = Obstacle::none;  // to the entry, whatever its settings
  Choice choice_;
};

// Choosing takes microseconds, so each thread remembers its recent choices.
TILEGEMM_OUTLINE inline Choice choose_cheapest(const Candidates& candidates, const Request& request,
                                               const DeviceFacts& facts) {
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
  Search search(request, facts);
  for (int i = 0; i < candidates.count; ++i) search.try_entry(i, candidates.list[i]);
  oldest = (oldest + 1) % capacity;
  memos[oldest] = {candidates.list, request, facts, search.choice()};
  return search.choice();
}

}  // namespace tilegemm::detail
