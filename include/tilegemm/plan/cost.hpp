// The cost model: an estimate, in clocks, of how long a kernel takes on a product.
#pragma once

#include <cmath>

#include "tilegemm/plan/scratch_layout.hpp"
#include "tilegemm/plan/timings.hpp"

namespace tilegemm::detail {

// The last `tiles` tiles are cut into `slices` along k.
struct SplitK {
  int64_t tiles = 0;
  int slices = 1;
};

// The columns that share one read of a warpgroup's rows.
inline double instruction_width(const Candidate& candidate) {
  return candidate.kernel.swapped ? candidate.policy.block.m : candidate.policy.block.n;
}

// A block's step at its unit's peak rate.
inline double ideal_step(const Candidate& candidate, const Request& request, const DeviceFacts& facts) {
  const Policy::Block& block = candidate.policy.block;
  const KernelTraits& kernel = candidate.kernel;
  // A narrow wgmma waits for shared memory, where each warpgroup reads its own rows and all the columns.
  const double waiting = kernel.uses_tma ? max(48 / instruction_width(candidate) + 0.6, 1.0) : 1;
  // A streaming kernel stops where the matrix does.
  const int rows = kernel.streams_output ? round_up(min(block.m, request.shape.m), 16) : block.m;
  const int depth = kernel.streams_output ? round_up(min(block.k, request.shape.k), 16) : block.k;
  return waiting * rows * block.n * depth / facts.peak_rate(kernel.throughput);
}

// No estimate for the kernel is below this, and it takes no time to work out.
inline double min_clocks(const Candidate& candidate, const Timing& timing, const Request& request,
                         const DeviceFacts& facts) {
  const Shape& shape = request.shape;
  if (shape.is_masked() || shape.cut != Cut::none) return 0;
  const Policy::Block& block = candidate.policy.block;
  const double tile = ceil_div(shape.k, block.k) * ideal_step(candidate, request, facts) / timing.busy +
                      (candidate.policy.ping_pong || request.fusion.exists ? 0 : timing.tile_clocks);
  return tiles_covering(shape, block) * shape.batches / usable_sms(request, facts) * tile;
}

// A product takes the longest of three times: its busiest multiprocessor's, L2's and the memory's.
class CostModel {
 public:
  CostModel(const Candidate& candidate, const Timing& timing, const Costs& costs, const Request& request,
            const DeviceFacts& facts)
      : request_(request),
        candidate_(candidate),
        policy_(candidate.policy),
        kernel_(candidate.kernel),
        costs_(costs),
        schedule_(schedule_for(candidate, request.shape, {{0, request.shape.m}, {0, request.shape.n}})),
        places_(max(usable_clusters(policy_, request, facts), 1)),
        resident_(resident_tiles(kernel_, request, facts)) {
    const Shape& shape = request.shape;
    tiles_ = {ceil_div(shape.m, schedule_.tile().m), ceil_div(shape.n, schedule_.tile().n)};
    mean_steps_ = longest_steps_ = ceil_div(shape.k, policy_.block.k);
    if (shape.has_masked_input()) sample_steps();

    model_steps(timing, facts);
    model_tiles(timing);
    model_memory(timing, facts);
    model_power(facts);
    slow_fp64_clocks_ = facts.fast_fp64 ? 0 : 1 / facts.peak_rate({Unit::fp64}) / usable_sms(request, facts);
  }

  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  [[nodiscard]] double mean_steps() const { return mean_steps_; }
  // How many multiprocessors, or clusters of them, the tiles are dealt to.
  [[nodiscard]] int places() const { return places_; }
  [[nodiscard]] int resident() const { return resident_; }
  // What the power limit adds. The fit leaves this out, since options that take turns share one power budget.
  [[nodiscard]] double throttled_clocks() const { return throttled_; }

  [[nodiscard]] double clocks(SplitK split) const {
    const auto live = static_cast<double>(schedule_.live_tiles());
    const auto cut = min(live, static_cast<double>(split.tiles));
    const int depth = cluster_depth(policy_);
    const double exchange = depth > 1 ? costs_.cluster_sum + costs_.exchanged_sum * outputs_ : 0;
    const double partial = costs_.partial_sum * outputs_ + (kernel_.uses_tma ? costs_.partial_tile : 0);
    // Under masks a shorter tile has fewer slices, and one with a single slice has no partial sums.
    const double shortness = longest_steps_ > mean_steps_ ? longest_steps_ / max(mean_steps_, 1e-3) : 1;
    const double slices = clamp<double>(split.slices / shortness + 0.5, 1, split.slices);
    const double partial_slices =
        cut == 0 || shortness == 1 ? slices : slices - 1 + std::pow(1 - 1.0 / split.slices, shortness - 1);
    double work = waves(live - cut, depth, depth, exchange + output_ / (kernel_.persistent ? 1 : depth)) +
                  waves(cut * slices, depth * slices, depth * split.slices,
                        exchange + (partial * partial_slices + output_ * (slices - partial_slices)) / slices);
    // Tiles that have no terms still take an epilogue.
    work += (static_cast<double>(schedule_.tiles()) - live) / places_ * (busy_.tile + output_);

    const double cache = overlapped(live * mean_steps_ * l2_step_, mean_steps_ * hot_step_ / (depth * split.slices));
    const double works = live + cut * (slices - 1);
    work = overlapped(overlapped(work, cache), starting_) + first_loads_clocks(works, split.slices);
    const double cold = overlapped(work, bytes_ / bytes_per_clock_, costs_.memory_overlap);
    // A product that fits L2 may or may not be there.
    const double total = (cached_ ? (work + cold) / 2 : cold) + start_clocks(works);
    if (cut == 0) return total;
    const double partials =
        cut * partial_slices * outputs_ * policy_.cluster.m * policy_.cluster.n * request_.scalar_bytes;
    // The reduction makes a second pass over a mirrored tile, and takes about twice as long.
    const int passes = request_.shape.c.option == MaskOption::mirror_rest ? 2 : 1;
    return total + costs_.slice * split.slices +
           passes * (costs_.reduction + costs_.partial_traffic * partials / bytes_per_clock_);
  }

  // What copying the inputs and running in pieces add to a product of `product_clocks`.
  [[nodiscard]] double scratch_clocks(const ScratchLayout& scratch, double product_clocks) const {
    const Shape& shape = request_.shape;
    const MethodModel& method = *candidate_.method;
    const auto traffic = [&](bool packed, const MatrixFacts& input, const Mask& mask, int lines) {
      if (has_planes_already(input, candidate_)) return 0.0;
      // A copying block has threads for at least so many lines.
      return is_copied(input, packed)
                 ? input_bytes(input, max(lines, 32)) * candidate_.method_for(input).copy_traffic(input, mask, shape.k)
                 : 0;
    };
    // A is copied again for each column of pieces.
    const int a_copies = scratch.pieces_down(shape) > 1 ? scratch.pieces_across(shape) : 1;
    double bytes = a_copies * traffic(policy_.pack.a, request_.a, shape.a, shape.m) +
                   traffic(policy_.pack.b, request_.b, shape.b, shape.n);
    const auto pieces = static_cast<double>(scratch.pieces(shape));
    double launches = scratch.copies.a || scratch.copies.b || method.planes > 0 ? pieces * method.launches : pieces - 1;
    bytes += pieces * scratch.moved_bytes;
    launches += pieces * scratch.launches;
    // A window may have too few tiles to fill the GPU.
    const double waves = static_cast<double>(schedule_.tiles()) * method.passes / pieces / places_;
    const double idle = scratch.windows(shape) > 1 ? std::ceil(waves) / waves - 1 : 0;
    const double entries = a_copies * input_bytes(request_.a, shape.m) + input_bytes(request_.b, shape.n);
    const double fp64 = method.fp64_per_input * entries / request_.a.element_bytes +
                        1.0 * method.fp64_per_output * shape.m * shape.n * shape.batches;
    return costs_.copy_traffic * bytes / bytes_per_clock_ + fp64 * slow_fp64_clocks_ + launches * costs_.launch +
           idle * product_clocks + (pieces - 1) * (mean_steps_ * busy_.step / 2 / method.passes + alone_.tile);
  }

 private:
  struct Clocks {
    double step;
    double tile;
  };

  // What loading one input costs in one step.
  struct Loads {
    double boxes;
    double requests;
    double work;
    double wait;
  };

  // Two limits that overlap, but not perfectly: a little more than the larger.
  [[nodiscard]] double overlapped(double x, double y) const { return overlapped(x, y, costs_.overlap); }

  static double overlapped(double x, double y, double share) {
    const double larger = max(x, y);
    const double ratio = larger > 0 ? min(x, y) / larger : 0;
    return larger * (1 + share * ratio * ratio);
  }

  // The first wave asks for all its stages at once, and its first step waits behind much of that.
  [[nodiscard]] double first_loads_clocks(double works, int slices) const {
    const int depth = cluster_depth(policy_);
    const double wave = min(works, 1.0 * places_ * resident_);
    const double stages = min<double>(policy_.stages, mean_steps_ / depth / slices);
    return costs_.first_fill * wave * depth * stages * l2_step_ +
           costs_.first_hot * hot_step_ * wave / max(static_cast<double>(schedule_.live_tiles()), 1.0) +
           (policy_.cluster.m * policy_.cluster.n > 1 ? costs_.shared_start : 0);
  }

  // What overlaps no work: launching, and a kernel's first or last tile.
  [[nodiscard]] double start_clocks(double works) const {
    const int size = cluster_size(policy_);
    const double room = 1.0 * places_ * resident_;
    return costs_.call + costs_.block * min(works, room) * size / kernel_.teams +
           (2 * works > room ? costs_.late_start : 0) + costs_.cluster * size * (size - 1) / 2 +
           alone_.tile * (kernel_.persistent ? 1 : extra_passes());
  }

  // A kernel that shifts rows has too few tiles at the bottom of C for its classes of rows, and its last tile across
  // runs twice.
  [[nodiscard]] double extra_passes() const {
    if (!shifts_rows() || row_classes() == 1) return 0;
    const int rows = (request_.shape.m - 1) % (row_classes() * policy_.block.m) + 1;
    const bool shifts = can_shift_rows(request_.a.major, rows, request_.shape.n, policy_.block.n, row_classes());
    return costs_.pass * (shifts ? 2 * ceil_div(row_classes(), ceil_div(rows, policy_.block.m)) - 1 : 1);
  }

  void model_steps(const Timing& timing, const DeviceFacts& facts) {
    const Shape& shape = request_.shape;
    const Policy::Block& block = policy_.block;
    const Loads a = loads_of(request_.a, policy_.pack.a, shape.m, block.m, policy_.cluster.n);
    const Loads b = loads_of(request_.b, policy_.pack.b, shape.n, block.n, policy_.cluster.m);
    const double math = ideal_step(candidate_, request_, facts);
    const double requests = (a.requests / policy_.cluster.n + b.requests / policy_.cluster.m) * costs_.request;
    double loading = requests;
    double latency = costs_.load_latency;
    if (kernel_.uses_tma) {
      const double bytes =
          min(block.m, shape.m) * loaded_bytes(request_.a) + min(block.n, shape.n) * loaded_bytes(request_.b);
      const double delivery = costs_.delivery * bytes * block.k / 128;
      loading = overlapped(max(requests, delivery), costs_.box * max(a.boxes, b.boxes));
      latency = costs_.tma_latency + requests + math;
    }
    busy_.step = overlapped(math / timing.busy + a.work + b.work, loading);
    const double lone = resident_ > 1 ? math / timing.alone + a.work + b.work + a.wait + b.wait : 0;
    alone_.step = overlapped(max(lone, busy_.step), waits_for_stages() ? latency / (policy_.stages - 1) : 0);
    // A block with no stages has only its registers' worth of loads in flight, so a long dot product needs many blocks.
    if (kernel_.loads_to_registers && !kernel_.moves_elements) {
      const double bytes =
          min(block.m, shape.m) * loaded_bytes(request_.a) + min(block.n, shape.n) * loaded_bytes(request_.b);
      alone_.step = max(alone_.step,
                        bytes * block.k * (streams_from_memory(facts) ? costs_.unstaged_miss : costs_.unstaged_byte));
    }
    // The busiest multiprocessor may have full tiles, but L2 serves the average one.
    l2_step_ = costs_.l2_request * (a.requests * shape.m / tiles_.m / min(block.m, shape.m) +
                                    b.requests * shape.n / tiles_.n / min(block.n, shape.n));
    if (policy_.ping_pong) {
      l2_step_ *= ping_pong_l2_share;
      if (drifts(facts)) alone_.step = busy_.step *= ping_pong_drift;
    }
    hot_step_ = max(queue_of(request_.a, policy_.pack.a, shape.m, tiles_.n),
                    queue_of(request_.b, policy_.pack.b, shape.n, tiles_.m));
  }

  // A lean block whose stages hold all its steps asks for them at once.
  [[nodiscard]] bool waits_for_stages() const {
    return policy_.stages > 1 && (!policy_.lean || mean_steps_ > policy_.stages * cluster_depth(policy_));
  }

  [[nodiscard]] bool streams_from_memory(const DeviceFacts& facts) const {
    return input_bytes(request_.a, request_.shape.m) + input_bytes(request_.b, request_.shape.n) > facts.l2_bytes;
  }

  // Whether it runs for many waves, on inputs that L2 holds only if the blocks keep in step.
  [[nodiscard]] bool drifts(const DeviceFacts& facts) const {
    const Shape& shape = request_.shape;
    const double panel =
        1.0 * min(shape.n, schedule_.panel() * schedule_.tile().n) * shape.k * loaded_bytes(request_.b);
    return schedule_.tiles() > int64_t{16} * places_ && 2 * panel > facts.l2_bytes && streams_from_memory(facts);
  }

  void model_tiles(const Timing& timing) {
    const Shape& shape = request_.shape;
    const Policy::Block& block = policy_.block;
    const double rows = 1.0 * shape.m / tiles_.m / policy_.cluster.m;
    outputs_ = rows * shape.n / tiles_.n / policy_.cluster.n;
    // Warps or lanes that lie outside C save no time.
    const double stored = kernel_.uses_tma && !kernel_.swapped ? 1.0 * block.m * min(block.n, shape.n) : rows * block.n;
    output_ = stored * (timing.output_clocks + narrow_share() * timing.narrow_clocks + read_bytes() * costs_.read_byte +
                        request_.epilogue.instructions * epilogue_instruction_clocks);
    busy_.tile = timing.tile_clocks;
    alone_.tile = timing.tile_latency + (read_bytes() > 0 && !kernel_.uses_tma ? costs_.read_latency : 0);
    // Every tile crosses an input's diagonal, but a block meets C's about once.
    if (shape.is_masked() && kernel_.uses_tma) (shape.has_masked_input() ? busy_ : alone_).tile += costs_.masked_tile;
    if (policy_.lean && kernel_.uses_tma) model_lean_tiles();
    // The TMA stores the last box of a ragged tile in parts of lines.
    if (kernel_.uses_tma && !kernel_.swapped && tiles_.n > 1 && block.n * request_.c.element_bytes % 128 != 0)
      busy_.tile += costs_.ragged_tile;
    if (shape.has_masked_input() && !kernel_.uses_tma)
      alone_.tile += (request_.a.element_bytes == 2 ? costs_.masked_half : costs_.masked_element) *
                     (block.m * block.m + block.n * block.n);
  }

  void model_lean_tiles() {
    busy_.tile += costs_.cluster_start * (cluster_size(policy_) - 1);
    starting_ = costs_.lean_block * static_cast<double>(schedule_.tiles()) * cluster_size(policy_);
    const bool is_staged = instruction_width(candidate_) > kernel_.register_exit_cols || cluster_depth(policy_) > 1;
    if (is_staged || narrow_share() > 0)
      alone_.tile += costs_.staged_exit + (read_bytes() > 0 ? costs_.staged_read : 0);
  }

  void model_memory(const Timing& timing, const DeviceFacts& facts) {
    const Shape& shape = request_.shape;
    const MatrixFacts& c = request_.c;
    const double inputs = input_bytes(request_.a, shape.m) + input_bytes(request_.b, shape.n);
    const double entries = 1.0 * shape.batches * shape.m * shape.n;
    // L2 fetches a sector that is written in parts, unless it has been read anyway.
    const bool straddles = !request_.reads_c && tiles_.n > 1 && !shifts_rows();
    const bool widens = policy_.lean && kernel_.uses_tma && request_.a.element_bytes == 2 && c.element_bytes > 2;
    const double fetched = straddles && c.alignment < 32 ? costs_.straddled_store : widens ? lean_float_store : 0;
    const bool reads_across_lines = request_.reads_c && row_classes() > 1 && !shifts_rows();
    const double late_bytes = kernel_.streams_output
                                  ? costs_.streamed_read * request_.epilogue.bytes +
                                        (reads_across_lines ? costs_.unshifted_read * c.element_bytes : 0)
                                  : 0;
    cached_ = inputs + entries * c.element_bytes < 0.7 * facts.l2_bytes;
    const bool copies_from_memory = !kernel_.uses_tma && streams_from_memory(facts);
    bytes_ = inputs / (copies_from_memory ? min(timing.bandwidth, copied_bandwidth) : timing.bandwidth) +
             entries * (c.element_bytes * (1 + fetched) + read_bytes() + late_bytes) / timing.bandwidth;
    bytes_per_clock_ = min(costs_.bandwidth * facts.memory_bytes_per_clock, 32.0 * usable_sms(request_, facts));
  }

  void model_power(const DeviceFacts& facts) {
    if (!kernel_.uses_tma) return;
    const double multiplying =
        static_cast<double>(schedule_.live_tiles()) * mean_steps_ * ideal_step(candidate_, request_, facts) / places_;
    const double narrowness = clamp((256 - instruction_width(candidate_)) / 64, 0.0, 1.0);
    throttled_ = narrow_tile_energy * narrowness * max(multiplying - unthrottled_clocks, 0.0);
  }

  // The bytes that the main loop loads for each element of an input.
  [[nodiscard]] double loaded_bytes(const MatrixFacts& input) const {
    const MethodModel& method = candidate_.method_for(input);
    return method.planes > 0 ? method.planes * method.plane_element_bytes : 1.0 * input.element_bytes / input.packed;
  }

  [[nodiscard]] int read_bytes() const {
    return (request_.reads_c ? request_.c.element_bytes : 0) + request_.epilogue.bytes;
  }

  // Requests for one line queue up in L2, and short rows share a line.
  [[nodiscard]] double queue_of(const MatrixFacts& input, bool packed, int lines, int readers) const {
    const Shape& shape = request_.shape;
    const double row_bytes = 1.0 * (input.major == Major::k ? shape.k : lines) * input.element_bytes;
    const double requests = 1.0 * readers * (input.shared ? shape.batches : 1);
    if (kernel_.uses_tma) return requests * costs_.hot_tma * 128 / clamp(row_bytes, 16.0, 128.0);
    // Only whole asynchronous copies go past L1, and blocks that make them soon drift apart along k.
    const bool past_l1 = (packed || input.aligned()) && !kernel_.loads_to_registers && kernel_.max_k == INT32_MAX;
    const int parts = row_bytes < 32 ? min(input.major == Major::k ? lines : shape.k, 16) : 0;
    return past_l1 ? requests * (costs_.hot_copy + costs_.hot_part * parts) * min(2 / max(mean_steps_, 1.0), 1.0) : 0;
  }

  // A matrix and a vector that go straight to registers are loaded as the worse of them allows.
  [[nodiscard]] int alignment_of(const MatrixFacts& input, bool packed) const {
    if (is_copied(input, packed)) return 128;
    const bool down = policy_.block.n == 1;
    const MatrixFacts& vector = down ? request_.b : request_.a;
    if (!kernel_.loads_to_registers || (down ? request_.a : request_.b).major == Major::mn) return input.alignment;
    if (vector.major == Major::k) return min(request_.a.alignment, request_.b.alignment);
    return (down ? request_.shape.n : request_.shape.m) > 1 ? input.element_bytes
                                                            : (down ? request_.a : request_.b).alignment;
  }

  [[nodiscard]] bool is_copied(const MatrixFacts& input, bool packed) const {
    return packed || must_copy(input, candidate_);
  }

  [[nodiscard]] Loads loads_of(const MatrixFacts& input, bool packed, int all_lines, int tile_lines,
                               int sharers) const {
    const int lines = min(all_lines, tile_lines);
    const int alignment = alignment_of(input, packed);
    const auto bytes = [&](int count) { return static_cast<int>(std::ceil(count * loaded_bytes(input))); };
    // The TMA is no faster at filling in zeros than at loading.
    const int depth = kernel_.uses_tma ? policy_.block.k : min(policy_.block.k, request_.shape.k);
    if (kernel_.moves_elements)
      return {0, 0, lines * depth * costs_.moved_element, lines * depth * costs_.moved_element};
    const bool k_major = input.major == Major::k || kernel_.k_major_only || (lines == 1 && !kernel_.uses_tma);
    const double rows = k_major ? lines : depth;
    const int segments = ceil_div(bytes(k_major ? depth : lines), 128);
    // Tiles begin wherever their width puts them.
    const int start = k_major ? alignment : gcd(alignment, bytes(lines));
    const double straddling = start >= 128 ? 1 : start >= 32 ? costs_.straddled_line : costs_.straddled_sector;
    const double requests = rows * segments * straddling * (kernel_.uses_tma ? 1 : costs_.copy_request);
    const double boxes =
        ceil_div(bytes(depth), 128) * (k_major && policy_.lean ? 1 : ceil_div(lines, k_major ? 64 * sharers : 64));
    // Each block of a cluster gathers all its rows itself.
    if (!packed && candidate_.gathers(input)) {
      const double gathering = (k_major ? gathered_row_clocks : gathered_term_clocks) * rows * segments;
      return {gathering / costs_.box, requests * sharers, gathered_row_share * gathering, 0};
    }
    if (alignment >= vector_bytes || kernel_.loads_unaligned) return {boxes, requests, 0, 0};
    const double elements = 1.0 * tile_lines * policy_.block.k;
    return {boxes, requests,
            elements * (alignment < 4 ? costs_.shifted_load : costs_.narrow_load * min(bytes(1), 4) / 4),
            elements * (kernel_.loads_to_registers ? costs_.narrow_wait : costs_.narrow_alone)};
  }

  [[nodiscard]] bool shifts_rows() const {
    const Shape& shape = request_.shape;
    return kernel_.streams_output && can_shift_rows(request_.a.major, shape.m, shape.n, policy_.block.n, row_classes());
  }

  [[nodiscard]] int row_classes() const { return 128 / request_.c.alignment; }

  // What an element of C costs, as a share of one that is stored singly. A staged one that the TMA could take counts
  // half.
  [[nodiscard]] double narrow_share() const {
    const MatrixFacts& c = request_.c;
    if (kernel_.moves_elements || shifts_rows()) return 0;
    if (policy_.lean && kernel_.uses_tma) return c.aligned() && request_.shape.n % 8 == 0 ? 0 : 1;
    const double singly = c.aligned() ? 0 : c.element_bytes == 2 && c.alignment > 2 ? 0.5 : 1;
    const bool staged = kernel_.uses_tma && !kernel_.swapped && !c.aligned();
    return singly + (staged ? 0.5 : 0);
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
    const Terms all = shape.terms_of(0, 0, shape.m, shape.n);
    longest_steps_ = max(mean_steps_, static_cast<double>(ceil_div<int64_t>(all.end - all.begin, tile.k)));
  }

  [[nodiscard]] double input_bytes(const MatrixFacts& input, int lines) const {
    return 1.0 * lines * request_.shape.k * (input.shared ? 1 : request_.shape.batches) * input.element_bytes /
           input.packed;
  }

  [[nodiscard]] bool staggers(double steps) const {
    return kernel_.staggers && request_.fusion.exists && !request_.shape.is_masked() && steps <= policy_.stages;
  }

  // The busiest multiprocessor's time for `count` tiles or slices: its throughput, or else its tiles' latencies.
  [[nodiscard]] double waves(double count, double parts, int parts_of_longest, double output) const {
    if (count == 0) return 0;
    const bool even = longest_steps_ == mean_steps_;
    const int passes = candidate_.method->passes;
    const double each = even ? std::ceil(count * passes / places_) / passes : count / places_;
    const double steps = even ? std::ceil(mean_steps_ / parts) : mean_steps_ / parts;
    const double rounds = even && passes == 1 ? std::ceil(each / resident_) : each / resident_;
    if (const int teams = consumer_teams(policy_); teams > 1 || staggers(steps)) {
      // While a warpgroup alone takes its time over the end of a tile, the other multiplies.
      const double end = busy_.tile + teams * output;
      const double multiplying = steps * busy_.step;
      return multiplying + end + (each - 1) * max(multiplying, multiplying / 2 + end / teams);
    }
    const double throughput = each * (steps * busy_.step + busy_.tile + output);
    const double latency = max(rounds * steps, longest_steps_ / parts_of_longest / passes) * alone_.step +
                           max(rounds, 1.0) * (busy_.tile + output + (kernel_.persistent ? 0 : alone_.tile));
    return each > 1 && resident_ > 1 ? overlapped(throughput, latency) : max(throughput, latency);
  }

  const Request& request_;
  const Candidate& candidate_;
  const Policy& policy_;
  const KernelTraits& kernel_;
  const Costs& costs_;
  Schedule schedule_;
  Policy::Grid tiles_;
  int places_;
  int resident_;
  Clocks busy_ = {};
  Clocks alone_ = {};
  double l2_step_ = 0;   // L2's clocks for one step of a whole cluster
  double hot_step_ = 0;  // the queue in each step for the most wanted cache line
  double starting_ = 0;  // the clocks for starting all the blocks
  bool cached_ = false;
  double outputs_ = 0;  // the entries of C that a block stores
  double output_ = 0;   // the clocks for them
  double bytes_ = 0;    // to and from memory
  double bytes_per_clock_ = 0;
  double throttled_ = 0;
  double slow_fp64_clocks_ = 0;  // for each FP64 instruction, on a GPU where those are slow
  double mean_steps_ = 0;
  double longest_steps_ = 0;
};

}  // namespace tilegemm::detail
