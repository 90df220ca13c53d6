// The wgmma kernel's warps and its use of shared memory. Plain C++, so that host code can plan with it.
#pragma once

#include "tilegemm/core/work.hpp"
#include "tilegemm/epilogue/tma_sink.hpp"
#include "tilegemm/plan/candidate.hpp"

namespace tilegemm::detail {

// Tile is a WgmmaTile.
template <class Tile>
struct WgmmaLayout {
  // The producer's lanes ask the scheduler for this many rounds at once.
  static constexpr int work_slots = 2;
  static constexpr int rounds_per_slot = 16;
  using Rounds = Work[rounds_per_slot];

  static constexpr int max_stages = 12;
  static constexpr int stage_barriers_at =
      Tile::consumer_warps * staging_boxes(Tile::warpgroups, Tile::layers) * output_box_bytes;
  static constexpr int work_barriers_at = stage_barriers_at + 16 * max_stages;
  static constexpr int work_at = work_barriers_at + 16 * work_slots;
  static constexpr int stages_at = round_up(work_at + work_slots * bytes_of<Rounds>, 1024);

  // A whole producer warpgroup is there only to give its registers to consumers that need them.
  static constexpr bool trades_registers = Tile::warpgroups > 2 || (Tile::warpgroups == 2 && Tile::sum_registers > 64);
  static constexpr int producer_registers = Tile::warpgroups == 2 ? 40 : 32;
  static constexpr int consumer_registers = Tile::warpgroups == 2 ? 232 : Tile::warpgroups == 3 ? 160 : 112;

  static constexpr Target needs = Tile::Wgmma::needs;
  static constexpr int threads = Tile::consumers + (trades_registers ? arch::warpgroup_size : 2 * warp_size);
  static constexpr int blocks_per_sm = Tile::is_light ? 2 : 1;

  // A cluster that shares k exchanges its sums in the stages' memory.
  static constexpr int shared_bytes(const Policy& policy) {
    const int exchange = policy.cluster_k > 1 ? Tile::rows * round_up(policy.block.n, 64) * bytes_of<float> : 0;
    return stages_at + max(policy.stages * Tile::stage_bytes(policy.block.n), exchange);
  }

  // The narrowest tile for each count of tiles across C, with all the stages that fit the widest one's memory.
  static int shapes(const Candidate& widest, const Request& request, Candidate* shapes) {
    const int n = request.shape.n;
    // The most that leaves room for a second block, if the widest does.
    constexpr int half = 113 * 1024;
    const int room = widest.kernel.shared_bytes > half ? max_shared_bytes : half;
    int count = 0;
    for (int width = Tile::cols; width > 0; width -= width_step) {
      // Whole boxes load and store fastest, so they are always worth a try.
      const bool wasteful = width > width_step && ceil_div(n, width - width_step) == ceil_div(n, width);
      if (wasteful && (width % box_side != 0 || width - box_side >= n)) continue;
      Candidate& shape = shapes[count++] = widest;
      shape.policy.block.n = width;
      shape.policy.stages = min((room - stages_at) / Tile::stage_bytes(width), max_stages);
      shape.kernel.shared_bytes = shared_bytes(shape.policy);
    }
    return count;
  }

  static constexpr KernelTraits traits(const Policy& policy) {
    return {.needs = needs,
            .throughput = Tile::Wgmma::throughput,
            .shared_bytes = shared_bytes(policy),
            .blocks_per_sm = blocks_per_sm,
            .persistent = true,
            .uses_tma = true,
            .k_major_only = !Tile::Wgmma::transposes,
            .shapes = Tile::narrows ? shapes : nullptr};
  }
};

}  // namespace tilegemm::detail
