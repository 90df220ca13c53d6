// The cost model: an estimate, in clocks, of how long a kernel takes on a product.
#pragma once

#include <cmath>

#include "tilegemm/plan/costs.hpp"
#include "tilegemm/plan/scratch_layout.hpp"

namespace tilegemm::detail {

// Two limits that overlap, but not perfectly: a little more than the larger.
inline double overlapped(double x, double y) {
  const double larger = max(x, y);
  const double ratio = larger > 0 ? min(x, y) / larger : 0;
  return larger * (1 + 0.2 * ratio * ratio * ratio);
}

// The last `tiles` tiles are cut into `slices` along k.
struct SplitK {
  int64_t tiles = 0;
  int slices = 1;
};

// No estimate for the kernel is below this, and it takes no time to work out.
inline double min_clocks(const Candidate& candidate, const Request& request, const DeviceFacts& facts) {
  const Shape& shape = request.shape;
  if (shape.is_masked()) return 0;
  const Policy::Block& block = candidate.policy.block;
  const Timing& timing = candidate.timing;
  const double tiles = tiles_covering(shape, block) * shape.batches;
  const double tile = 1.0 * block.m * block.n * shape.k / facts.peak_rate(candidate.kernel.throughput) / timing.busy +
                      timing.tile_clocks;
  return tiles / usable_sms(request, facts) * tile + (candidate.kernel.persistent ? timing.tile_latency : 0);
}

class CostModel {
 public:
  CostModel(const Candidate& candidate, const Request& request, const DeviceFacts& facts)
      : request_(request),
        candidate_(candidate),
        policy_(candidate.policy),
        kernel_(candidate.kernel),
        schedule_(schedule_for(candidate, request.shape, {{0, request.shape.m}, {0, request.shape.n}})),
        places_(max(usable_clusters(policy_, request, facts), 1)),
        resident_(resident_tiles(kernel_, request, facts)),
        bytes_per_clock_(min(costs::bandwidth * facts.memory_bytes_per_clock, 32.0 * usable_sms(request, facts))) {
    const Shape& shape = request.shape;
    const Policy::Block& block = policy_.block;
    const Timing& timing = candidate.timing;
    const Policy::Inputs copies = copied_inputs(candidate, request);
    const double ideal = 1.0 * block.m * block.n * block.k / facts.peak_rate(kernel_.throughput);
    const Loads a = loads_of(request.a, copies.a, min(block.m, shape.m), policy_.cluster.n);
    const Loads b = loads_of(request.b, copies.b, min(block.n, shape.n), policy_.cluster.m);
    const double blocks = tiles_covering(shape, schedule_.tile()) * cluster_size(policy_);
    const double outputs = 1.0 * shape.m * shape.n / blocks;
    const double scattered = request.c.aligned() ? 0 : store_clocks() * outputs;
    stores_ = kernel_.persistent ? costs::stored_byte * outputs * request.c.element_bytes : 0;
    const double diagonal = shape.is_masked() && kernel_.uses_tma ? costs::masked_tile : 0;
    busy_ = {ideal / timing.busy + a.work + b.work, timing.tile_clocks + scattered + diagonal};
    alone_ = {ideal / timing.alone + a.work + b.work + a.wait + b.wait, timing.tile_latency + scattered};
    requests_ = (a.requests + b.requests) * costs::request * (shape.has_masked_input() ? costs::masked_request : 1);

    mean_steps_ = longest_steps_ = ceil_div(shape.k, block.k);
    if (shape.has_masked_input()) sample_steps();
  }

  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  [[nodiscard]] double mean_steps() const { return mean_steps_; }
  // The multiprocessors, or clusters of them.
  [[nodiscard]] int places() const { return places_; }
  [[nodiscard]] int resident() const { return resident_; }

  [[nodiscard]] double clocks(SplitK split) const {
    const Shape& shape = request_.shape;
    const auto live = static_cast<double>(schedule_.live_tiles());
    const auto cut = min(live, static_cast<double>(split.tiles));
    const double partial_rows = min(policy_.block.m, shape.m);
    const double partial_stores = kernel_.persistent ? costs::partial_store * partial_rows * policy_.block.n : 0;
    double work = waves(live - cut, 1, stores_) + waves(cut * split.slices, split.slices, partial_stores);
    // Tiles that have no terms.
    work += (static_cast<double>(schedule_.tiles()) - live) / places_ * busy_.tile;

    const double inputs = input_bytes(request_.a, shape.m) + input_bytes(request_.b, shape.n);
    const double output =
        1.0 * shape.batches * shape.m * shape.n * request_.c.element_bytes * (request_.reads_c ? 2 : 1);
    if (shape.is_masked() && cluster_size(policy_) > 1) work *= costs::masked_cluster;
    double total = overlapped(work, (inputs + output) / bytes_per_clock_);
    // Persistent blocks pay a tile's latency once.
    if (kernel_.persistent) total += alone_.tile;
    if (cut == 0) return total;
    const double partials =
        cut * split.slices * partial_rows * min(policy_.block.n, shape.n) * cluster_size(policy_) * 4;
    return total + costs::reduction + costs::slice * split.slices +
           costs::partial_traffic * partials / bytes_per_clock_;
  }

  // What copying the inputs and running in pieces add to a product of `product_clocks`.
  [[nodiscard]] double scratch_clocks(const ScratchLayout& scratch, double product_clocks) const {
    const Shape& shape = request_.shape;
    const MethodModel& method = *candidate_.method;
    const auto traffic = [&](bool copied, const MatrixFacts& input, const Mask& mask, int lines) {
      return copied ? input_bytes(input, lines) * method.copy_traffic(input, mask, shape.k) : 0;
    };
    // Pieces go down C first, so A is copied again for each column of them.
    const int a_copies = scratch.pieces_down(shape) > 1 ? scratch.pieces_across(shape) : 1;
    const double bytes = a_copies * traffic(scratch.copies.a, request_.a, shape.a, shape.m) +
                         traffic(scratch.copies.b, request_.b, shape.b, shape.n);
    const auto pieces = static_cast<double>(scratch.pieces(shape));
    const double launches = bytes > 0 ? pieces * method.launches : pieces - 1;
    // A window may have too few tiles to fill the GPU.
    const double waves = static_cast<double>(schedule_.tiles()) / pieces / places_;
    const double idle = scratch.windows(shape) > 1 ? std::ceil(waves) / waves - 1 : 0;
    return bytes / bytes_per_clock_ + launches * costs::launch + idle * product_clocks +
           (pieces - 1) * (mean_steps_ * busy_.step / 2 + alone_.tile);
  }

 private:
  struct Clocks {
    double step;
    double tile;
  };

  // Of one input in one step.
  struct Loads {
    double requests;
    double work;
    double wait;
  };

  [[nodiscard]] Loads loads_of(const MatrixFacts& input, bool packed, int lines, int sharers) const {
    const int alignment = packed ? 128 : input.alignment;
    const int bytes = input.element_bytes;
    // The TMA is no faster at filling in zeros than at loading.
    const int depth = kernel_.uses_tma ? policy_.block.k : min(policy_.block.k, request_.shape.k);
    const bool k_major = input.major == Major::k || kernel_.k_major_only;
    const double rows = k_major ? lines : depth;
    const int segments = ceil_div((k_major ? depth : lines) * bytes, 128);
    const double straddling = alignment >= 128 ? 1 : alignment >= 32 ? costs::straddled_line : costs::straddled_sector;
    const double requests = rows * segments * straddling / sharers;
    if (kernel_.uses_tma) return {requests, 0, 0};
    if (alignment >= vector_bytes) return {requests * costs::copy_request, 0, 0};
    const double elements = 1.0 * lines * policy_.block.k;
    if (alignment < 4) return {requests * costs::copy_request, costs::unaligned_half * elements, costs::unaligned_wait};
    return {requests * costs::copy_request, (bytes == 2 ? costs::unaligned_pair : costs::unaligned_word) * elements,
            costs::narrow_wait};
  }

  [[nodiscard]] double store_clocks() const {
    if (kernel_.streams_output) return costs::streamed_store;
    const double together = request_.c.element_bytes == 2 && request_.c.alignment > 2 ? 2 : 1;
    return (kernel_.persistent ? costs::persistent_store : costs::unaligned_store) / together;
  }

  // Every kernel samples tiles around the same points of C, so that all estimates err alike.
  void sample_steps() {
    constexpr int64_t side = 8;
    const Shape& shape = request_.shape;
    const Policy::Block& tile = schedule_.tile();
    const int rows = min(tile.m, shape.m);
    const int cols = min(tile.n, shape.n);
    const auto start = [](int64_t point, int length, int64_t size) {
      return clamp<int64_t>(size * (2 * point + 1) / (2 * side) - length / 2, 0, size - length);
    };
    int64_t depth = 0;
    for (int64_t i = 0; i < side * side; ++i) {
      const Terms terms = shape.terms_of(start(i / side, rows, shape.m), start(i % side, cols, shape.n), rows, cols);
      if (!terms.empty()) depth += max<int64_t>(terms.end - terms.begin, tile.k);
    }
    const double tiles = tiles_covering(shape, tile) * shape.batches;
    mean_steps_ = static_cast<double>(depth) / static_cast<double>(side * side * tile.k) * tiles /
                  static_cast<double>(schedule_.live_tiles());
    longest_steps_ = max<double>(mean_steps_, schedule_.whole_tile<true>(0).steps);
  }

  [[nodiscard]] double input_bytes(const MatrixFacts& input, int lines) const {
    return 1.0 * lines * request_.shape.k * (input.shared ? 1 : request_.shape.batches) * input.element_bytes;
  }

  // The busiest multiprocessor's time for `count` tiles or slices: its throughput, or else its tiles' latencies.
  [[nodiscard]] double waves(double count, int slices, double stores) const {
    if (count == 0) return 0;
    const bool even = longest_steps_ == mean_steps_;
    const double each = even ? std::ceil(count / places_) : count / places_;
    const double steps = even ? std::ceil(mean_steps_ / slices) : mean_steps_ / slices;
    const double rounds = even ? std::ceil(each / resident_) : each / resident_;
    const double step = overlapped(busy_.step, requests_);
    const double throughput = each * (steps * step + busy_.tile + stores);
    const double latency = max(rounds * steps, longest_steps_ / slices) * (resident_ > 1 ? alone_.step : step);
    if (kernel_.persistent) return max(throughput, latency + busy_.tile + stores);
    const double waiting = latency + max(rounds, 1.0) * alone_.tile;
    return each > 1 ? overlapped(throughput, waiting) : max(throughput, waiting);
  }

  const Request& request_;
  const Candidate& candidate_;
  const Policy& policy_;
  const KernelTraits& kernel_;
  Schedule schedule_;
  int places_;
  int resident_;
  double bytes_per_clock_;
  Clocks busy_ = {};
  Clocks alone_ = {};
  double requests_ = 0;  // the clocks of a step's requests to L2
  double stores_ = 0;    // and of a persistent block's stores to C
  double mean_steps_ = 0;
  double longest_steps_ = 0;
};

}  // namespace tilegemm::detail
