// Automatic choice: picks the cheapest way to run a product, and remembers what kept a cheaper one out.
#pragma once

#include "tilegemm/plan/calibration.hpp"
#include "tilegemm/plan/cost.hpp"
#include "tilegemm/plan/recent_choices.hpp"
#include "tilegemm/plan/typical_groups.hpp"

namespace tilegemm::detail {

// Hears of every option that can run and is estimated at under `slack` times the best so far.
struct Listener {
  void (*hear)(void* context, const Option& option) = nullptr;
  void* context = nullptr;
  double slack = 1;
};

// What automatic choice permits itself in scratch memory. It goes on to the next only if nothing could run.
enum class Latitude {
  usual,
  padding,   // it may also align very short rows, which multiplies their size
  any_size,  // it may also exceed the pool's limit, where a single tile's copies do
};

inline constexpr Latitude latitudes[] = {Latitude::usual, Latitude::padding, Latitude::any_size};

// Under batch_invariant, only kernels that sum as this one does may run. It is the first on the fastest unit, so it
// does not depend on the rows or the columns.
inline const KernelTraits* invariant_model(const Candidates& candidates, const Request& request,
                                           const DeviceFacts& facts) {
  const KernelTraits* best = nullptr;
  for (int i = 0; i < candidates.count; ++i) {
    const Candidate& entry = candidates.list[i];
    if (entry.entry < 0 || !entry.sums_in_order() || obstacle_to(entry, request, facts) != Obstacle::none) continue;
    if (best == nullptr || facts.peak_rate(entry.kernel.throughput) > facts.peak_rate(best->throughput))
      best = &entry.kernel;
  }
  return best;
}

// Tries each candidate with the values of its policy's run-time fields that might pay.
class Search {
 public:
  Search(const Request& request, const DeviceFacts& facts, Latitude latitude, const Listener& listener = {})
      : request_(request),
        facts_(facts),
        latitude_(latitude),
        listener_(listener),
        calibration_(calibration_for(facts.sm)) {}

  // Tries so many of the candidates, from `first` on.
  const Choice& try_entries(const Candidates& candidates, int first, int count) {
    const KernelTraits* const model =
        request_.batch_invariant ? invariant_model(candidates, request_, facts_) : nullptr;
    for (int i = first; i < first + count; ++i) {
      const Candidate& entry = candidates.list[i];
      if (!request_.batch_invariant ||
          (model != nullptr && entry.sums_in_order() && entry.kernel.sum_order == model->sum_order &&
           entry.kernel.throughput == model->throughput))
        try_entry(entry);
    }
    return choice_;
  }

 private:
  TILEGEMM_OUTLINE void try_entry(const Candidate& entry) {
    if (entry.entry < 0 || request_.shape.k > entry.kernel.max_k) return;
    timing_ = timing_on(facts_, entry, calibration_);
    Candidate shapes[max_shapes] = {entry};
    const int count = entry.kernel.shapes == nullptr ? 1
                                                     : entry.kernel.shapes(entry, with_typical_groups(request_, {}),
                                                                           facts_.multiprocessors, shapes);
    for (int i = 0; i < count; ++i) try_shape(shapes[i]);
  }

  // Sharing loads is not tried for a tile that is further behind than this.
  static constexpr double max_sharing_gain = 1.4;
  static constexpr double skew_odds = 0.1;

  [[nodiscard]] double limit() const { return choice_.best.clocks * listener_.slack; }

  void try_shape(const Candidate& candidate) {
    obstacle_ = obstacle_to(candidate, request_, facts_);
    // Nothing that the caller could change lifts the other obstacles.
    if (obstacle_ != Obstacle::none && obstacle_ != Obstacle::not_compiled) return;
    const double floor = calibration_.costs.call + min_clocks(candidate, timing_, request_, facts_);
    if (floor >= limit()) return;
    option_.candidate = candidate;
    const Shape& shape = request_.shape;
    const Policy::Block& block = candidate.policy.block;
    const bool a = may_pack(request_.a, shape.m, shape.n, block.n);
    const bool b = may_pack(request_.b, shape.n, shape.m, block.m);
    constexpr Policy::Inputs packings[] = {{}, {true, false}, {false, true}, {true, true}};
    for (const Policy::Inputs pack : packings) {
      if ((pack.a && !a) || (pack.b && !b)) continue;
      option_.candidate.policy.pack = pack;
      const Policy::Inputs copies = copied_inputs(option_.candidate, request_);
      if ((copies.a && pads_too_much(request_.a, shape.m)) || (copies.b && pads_too_much(request_.b, shape.n)))
        continue;
      try_clusters(floor + (copies.a || copies.b ? calibration_.costs.launch : 0));
    }
  }

  // Packing a poorly aligned or a gathered input may pay if it is read many times.
  [[nodiscard]] bool may_pack(const MatrixFacts& input, int lines, int other_lines, int other_tile) const {
    const Shape& shape = request_.shape;
    const KernelTraits& kernel = option_.candidate.kernel;
    if (option_.candidate.gathers(input)) return other_lines > (input.major == Major::k ? 16 : 2) * other_tile;
    return 1.0 * shape.m * shape.n * shape.k * shape.batches > 1e8 && kernel.max_k == INT32_MAX &&
           !kernel.loads_unaligned && !must_copy(input, option_.candidate) &&
           input.alignment < (kernel.uses_tma ? 128 : vector_bytes) && other_lines > max(2 * other_tile, 16) &&
           lines >= 16;
  }

  [[nodiscard]] bool pads_too_much(const MatrixFacts& input, int lines) const {
    if (latitude_ != Latitude::usual) return false;
    const ErasedView copy = copy_of(input, lines, request_.shape.k, option_.candidate);
    const auto padding = static_cast<double>(copy.geometry.ld - copy.inner_size());
    const double rows = static_cast<double>(copy.outer_size()) * (input.shared ? 1 : request_.shape.batches);
    return 4 * padding > static_cast<double>(copy.inner_size()) && padding * rows * input.element_bytes > 0x1p24;
  }

  void try_clusters(double floor) {
    Policy& policy = option_.candidate.policy;
    const Shape& shape = request_.shape;
    // Under max_sms other kernels are running, and four free multiprocessors together may be long in coming. Under a
    // mask, or with groups, a larger tile wastes more work.
    const int largest = !option_.candidate.kernel.shares_loads                           ? 1
                        : request_.max_sms > 0 || shape.is_masked() || cuts_c(shape.cut) ? 2
                                                                                         : 4;
    constexpr Policy::Grid clusters[] = {{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {1, 4}};
    for (const Policy::Grid cluster : clusters) {
      policy.cluster = cluster;
      policy.cluster_k = 0;
      const bool has_work = cluster.m / 2 * policy.block.m < shape.m && cluster.n / 2 * policy.block.n < shape.n;
      if (floor >= limit() || cluster_size(policy) > largest || !has_work || !has_room_to_share(policy) ||
          usable_clusters(policy, request_, facts_) == 0)
        continue;
      if (cluster_size(policy) > 1 && unshared_ > max_sharing_gain * limit()) return;
      if (cluster_size(policy) == 1) unshared_ = INFINITY;
      if (shape.cut != Cut::none) timed_ = with_typical_groups(request_, cluster_tile(policy));
      const CostModel model = model_of_option();
      consider(model, {});
      if (request_.batch_invariant) continue;
      const KernelTraits& kernel = option_.candidate.kernel;
      if (kernel.splits_k && floor + calibration_.costs.reduction < limit())
        shape.cut == Cut::k ? try_group_splits(model) : try_splits(model);
      if (kernel.sums_in_clusters && request_.max_sms == 0) try_cluster_sums(model);
    }
  }

  [[nodiscard]] CostModel model_of_option() const {
    return {option_.candidate, timing_, calibration_.costs, timed_, facts_};
  }

  // Tries the deepest few clusters along k that all run at once.
  void try_cluster_sums(const CostModel& whole) {
    Candidate& candidate = option_.candidate;
    const int64_t tiles = whole.schedule().tiles();
    int left = 3;
    for (int depth = max_cluster_size / cluster_size(candidate.policy); depth > 1 && left > 0; --depth) {
      candidate.policy.cluster_k = depth;
      if (depth > whole.mean_steps() || tiles > resident_workers(candidate, request_, facts_)) continue;
      consider(model_of_option(), {});
      // Where several blocks fit a multiprocessor, having one on each is also worth a try.
      if (--left == 0 && tiles > usable_clusters(candidate.policy, request_, facts_)) left = 1;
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

  // Tries so many slices that a group with all of k would fill a few waves.
  void try_group_splits(const CostModel& model) {
    const int64_t tiles = model.schedule().tiles();
    const int most = min(request_.shape.k / (4 * option_.candidate.policy.block.k), max_policy_number);
    int64_t previous = 1;
    for (int waves = 1; waves <= 3; ++waves) {
      const int64_t slots = int64_t{waves} * model.places() * model.resident();
      const int64_t slices = min<int64_t>(slots / (tiles / request_.shape.batches), most);
      if (slices > previous) consider(model, {tiles, static_cast<int>(slices)});
      previous = max(previous, slices);
    }
  }

  // Groups are usually typical, but one of them may hold everything.
  [[nodiscard]] double clocks_of_groups(const CostModel& typical, SplitK split) const {
    Request dense = request_;
    dense.shape.cut = Cut::none;
    dense.shape.batches = 1;
    const CostModel lone(option_.candidate, timing_, calibration_.costs, dense, facts_);
    const bool splits = split.slices > 1;
    const int each = split.slices / request_.shape.batches;
    const double usual = each > 1 ? typical.clocks({split.tiles, each})
                                  : typical.clocks({}) + (splits ? calibration_.costs.reduction : 0);
    return usual * std::pow(lone.clocks({splits ? lone.schedule().tiles() : 0, split.slices}) / usual, skew_odds);
  }

  void consider(const CostModel& model, SplitK split) {
    const bool is_grouped = request_.shape.cut != Cut::none;
    const double clocks =
        (is_grouped ? clocks_of_groups(model, split) : model.clocks(split)) + model.throttled_clocks();
    Policy& policy = option_.candidate.policy;
    if (policy.cluster.m * policy.cluster.n == 1) unshared_ = min(unshared_, clocks);
    if (clocks >= limit()) return;
    policy.split_k = split.slices;
    policy.split_tiles = split.tiles == model.schedule().tiles() ? 0 : static_cast<int>(split.tiles);
    option_.scratch = lay_out_scratch(option_.candidate, request_, facts_);
    // A split is sized for the waves of the whole matrix.
    if (split.tiles > 0 && option_.scratch.windows(request_.shape) > 1) return;
    option_.clocks = clocks + model.scratch_clocks(option_.scratch, clocks);
    const bool may_exceed = latitude_ == Latitude::any_size && may_exceed_pool_limit(request_, facts_);
    option_.obstacle =
        obstacle_ == Obstacle::none && !may_exceed ? obstacle_to(option_.scratch, request_, facts_) : obstacle_;
    choice_.offer(option_);
    if (listener_.hear != nullptr && option_.obstacle == Obstacle::none) listener_.hear(listener_.context, option_);
  }

  const Request& request_;
  Request timed_ = request_;  // what the cost model sees
  const DeviceFacts& facts_;
  Latitude latitude_;
  Listener listener_;
  const Calibration& calibration_;
  Timing timing_;        // of the entry
  double unshared_ = 0;  // the tile's best without shared loads
  Option option_;
  Obstacle obstacle_ = Obstacle::none;  // to the entry, whatever its settings
  Choice choice_;
};

TILEGEMM_OUTLINE inline Choice choose_cheapest(const Candidates& candidates, const Request& request,
                                               const DeviceFacts& facts) {
  thread_local RecentChoices recent;
  bool is_known = false;
  RecentChoices::Memo& memo = recent.find(candidates.list, request, facts, is_known);
  if (is_known) return memo.choice;
  memo = {candidates.list, request, facts, {}};
  for (const Latitude latitude : latitudes) {
    memo.choice = Search(request, facts, latitude).try_entries(candidates, 0, candidates.count);
    if (memo.choice.best.candidate.entry >= 0) break;
  }
  return memo.choice;
}

}  // namespace tilegemm::detail
