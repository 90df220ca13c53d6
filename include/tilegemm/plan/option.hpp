// What the planner weighs, and what it hands on for enqueueing.
#pragma once

#include "tilegemm/plan/scratch_layout.hpp"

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
  bool probes = false;  // emulation starts with a probe: see Phase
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

}  // namespace tilegemm::detail
