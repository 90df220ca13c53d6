// The cost model: an estimate, in clocks, of how long a kernel takes on a product. Its constants were fitted on an
// H100; on another GPU the peak rates, the bandwidth and the number of multiprocessors change.
#pragma once

#include <cmath>

#include "tilegemm/dispatch/scratch_layout.hpp"

#ifndef TG_FIT
#define TG_FIT constexpr
#endif
namespace tilegemm::detail {

struct CostConstants {
  double launch = 2500;           // of a kernel before or after the product
  double reduction = 3500;        // the same with its latency
  double bandwidth = 0.88;        // the share of the memory's peak that is reached
  double copy_traffic = 2.2;      // bytes moved for each byte of a packed input
  double split_traffic = 2.8;     // and of a split one
  double partial_traffic = 1;     // and of partial sums, which mostly stay in L2
  double unaligned_load = 0.07;   // for each element that is loaded singly
  double unaligned_store = 0.15;  // and stored singly
  double partial_store = 0.06;
  double uncached_step = 40;
};
inline TG_FIT CostConstants costs;

// Multiply-adds per clock of one multiprocessor.
inline double peak_rate(const Policy& policy, Element in, int sm) {
  const bool datacentre = sm == 80 || sm == 90 || sm == 100;
  const double fp64 = !datacentre ? 2 : sm == 80 ? 32 : 64;
  if (policy.engine == Engine::simt) return in == Element::f64 ? fp64 : sm <= 80 ? 64 : 128;
  if (accumulator_bytes(policy, in) == 8) return sm == 80 || sm == 90 ? 2 * fp64 : fp64;
  const double half = sm == 90 || sm == 100 ? 2048 : sm == 80 ? 1024 : 512;
  return half / (policy.math == Math::tf32 ? 2 : policy.math == Math::emulated ? 3 : 1);
}

// Two limits that overlap, but not perfectly: a little more than the larger.
inline double overlapped(double x, double y) {
  const double larger = most(x, y);
  const double ratio = larger > 0 ? least(x, y) / larger : 0;
  return larger * (1 + 0.25 * ratio * ratio * ratio);
}

class CostModel {
 public:
  CostModel(const Candidate& kernel, const Request& request, const DeviceFacts& facts)
      : request_(request),
        policy_(kernel.policy),
        schedule_(schedule_for(kernel.policy, request.shape)),
        places_(most(1, usable_sms(request, facts) / cluster_size(kernel.policy))),
        resident_(resident_tiles(kernel, request, facts)),
        bytes_per_clock_(least(costs.bandwidth * facts.memory_bytes_per_clock, 32.0 * usable_sms(request, facts))) {
    const Shape& shape = request.shape;
    const Policy::Block& block = policy_.block;
    const double outputs = 1.0 * block.m * block.n;
    const double ideal_step = outputs * block.k / peak_rate(policy_, request.in, facts.sm);
    const int single_loads = (request.a.aligned ? 0 : block.m) + (request.b.aligned ? 0 : block.n);
    const double careful = policy_.engine == Engine::wgmma ? 0 : costs.unaligned_load * single_loads * block.k;
    const double scattered = request.c.aligned ? 0 : costs.unaligned_store * least(block.m, shape.m) * block.n;
    busy_ = {ideal_step / kernel.pace.busy + careful, kernel.pace.tile_clocks + scattered};
    alone_ = {ideal_step / kernel.pace.alone + careful, kernel.pace.tile_latency + scattered};

    mean_steps_ = longest_steps_ = ceil_div(shape.k, block.k);
    if (shape.has_masked_input()) sample_steps();
  }

  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  [[nodiscard]] double mean_steps() const { return mean_steps_; }
  // The multiprocessors, or clusters of them.
  [[nodiscard]] int places() const { return places_; }
  [[nodiscard]] int resident() const { return resident_; }

  [[nodiscard]] double clocks(Split split) const {
    const Shape& shape = request_.shape;
    const auto live = static_cast<double>(schedule_.live_tiles());
    const auto cut = least(live, static_cast<double>(split.tiles));
    const double partial_rows = least(policy_.block.m, shape.m);
    double work = waves(live - cut, 1, 0) +
                  waves(cut * split.slices, split.slices, costs.partial_store * partial_rows * policy_.block.n);
    work += static_cast<double>(schedule_.tiles() - schedule_.live_tiles()) / places_ * busy_.tile;

    const double inputs =
        (input_elements(request_.a, shape.m) + input_elements(request_.b, shape.n)) * element_bytes(request_.in);
    const double output = 1.0 * shape.batches * shape.m * shape.n * request_.out_bytes * (request_.reads_c ? 2 : 1);
    const double product = overlapped(work, (inputs + output) / bytes_per_clock_);
    const double partials =
        cut * split.slices * partial_rows * least(policy_.block.n, shape.n) * cluster_size(policy_) * 4;
    return product + (cut > 0 ? costs.reduction + costs.partial_traffic * partials / bytes_per_clock_ : 0);
  }

  // What packing or splitting the inputs adds.
  [[nodiscard]] double preparation_clocks(const ScratchLayout& scratch) const {
    if (!scratch.a.exists() && !scratch.b.exists()) return 0;
    const Shape& shape = request_.shape;
    const bool emulated = policy_.math == Math::emulated;
    const double elements = (scratch.a.exists() ? input_elements(request_.a, shape.m) : 0) +
                            (scratch.b.exists() ? input_elements(request_.b, shape.n) : 0);
    const double traffic =
        elements * element_bytes(request_.in) * (emulated ? costs.split_traffic : costs.copy_traffic);
    const int pieces = ceil_div(shape.batches, scratch.piece_batches);
    const double launches = pieces * costs.launch * (emulated ? 5 : 1);
    return traffic / bytes_per_clock_ + launches + (pieces - 1) * (mean_steps_ * busy_.step / 2 + alone_.tile);
  }

 private:
  struct Clocks {
    double step;
    double tile;
  };

  void sample_steps() {
    constexpr int samples = 6;
    const int64_t tiles = schedule_.live_tiles() / request_.shape.batches;
    mean_steps_ = 0;
    for (int i = 0; i < samples; ++i)
      mean_steps_ += schedule_.whole_tile<true>(tiles * (2 * i + 1) / (2 * samples)).steps;
    mean_steps_ /= samples;
    longest_steps_ = most<double>(mean_steps_, schedule_.whole_tile<true>(0).steps);
  }

  [[nodiscard]] double input_elements(const MatrixFacts& input, int lines) const {
    return 1.0 * lines * request_.shape.k * (input.shared ? 1 : request_.shape.batches);
  }

  // The busiest multiprocessor's time for `count` tiles or slices: its throughput, or else its tiles' latencies.
  [[nodiscard]] double waves(double count, int slices, double more_per_tile) const {
    if (count == 0) return 0;
    const bool even = longest_steps_ == mean_steps_;
    const double each = even ? std::ceil(count / places_) : count / places_;
    const double steps = even ? std::ceil(mean_steps_ / slices) : mean_steps_ / slices;
    const double rounds = even ? std::ceil(each / resident_) : each / resident_;
    const double throughput = each * (steps * busy_.step + busy_.tile + more_per_tile);
    const double latency =
        most(rounds * steps, longest_steps_ / slices) * alone_.step + most(rounds, 1.0) * (alone_.tile + more_per_tile);
    if (policy_.engine == Engine::wgmma) return most(throughput, longest_steps_ / slices * busy_.step) + alone_.tile;
    return most(throughput, latency) + 0.0;
  }

  const Request& request_;
  const Policy& policy_;
  Schedule schedule_;
  int places_;
  int resident_;
  double bytes_per_clock_;
  Clocks busy_ = {};
  Clocks alone_ = {};
  double mean_steps_ = 0;
  double longest_steps_ = 0;
};

}  // namespace tilegemm::detail
