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
  using Rounds = Round[rounds_per_slot];

  static constexpr int max_stages = 12;
  static constexpr int warpgroups = Tile::teams * Tile::warpgroups;
  static constexpr int consumer_warps = Tile::teams * Tile::consumer_warps;
  static constexpr int team_staging_bytes =
      Tile::consumer_warps * staging_boxes(Tile::warpgroups, Tile::layers) * output_box_bytes;
  static constexpr int stage_barriers_at = Tile::teams * team_staging_bytes;
  static constexpr int work_barriers_at = stage_barriers_at + 16 * max_stages;
  static constexpr int exchange_barriers_at = work_barriers_at + 16 * work_slots;
  static constexpr int work_at = exchange_barriers_at + 16;
  static constexpr int places_at = work_at + work_slots * bytes_of<Rounds>;
  static constexpr int stages_at = round_up(places_at + (Tile::teams - 1) * consumer_warps * bytes_of<int>, 1024);

  // A whole producer warpgroup is there only to give its registers to consumers that need them.
  static constexpr bool trades_registers = warpgroups > 2 || (warpgroups == 2 && Tile::sum_registers > 64);
  static constexpr int producer_registers = warpgroups == 2 ? 40 : 32;
  static constexpr int consumer_registers = warpgroups == 2 ? 232 : warpgroups == 3 ? 160 : 112;

  static constexpr Target needs = Tile::Wgmma::needs;
  static constexpr int threads =
      Tile::teams * Tile::consumers + (trades_registers ? arch::warpgroup_size : 2 * warp_size);
  static constexpr int blocks_per_sm = Tile::is_light ? 2 : 1;

  // The narrowest tile for each count of tiles across C, with all the stages that fit the widest one's memory.
  static int shapes(const Candidate& widest, const Request& request, int /*multiprocessors*/, Candidate* shapes) {
    const int n = Tile::swapped ? request.shape.m : request.shape.n;
    // Swapping saves less than one strip of rows.
    if (Tile::swapped && n > 8 * Tile::cols) return 0;
    // The most that leaves room for a second block, if the widest does.
    constexpr int half = 113 * 1024;
    const int room = widest.kernel.shared_bytes > half ? max_shared_bytes : half;
    int count = 0;
    for (int width = Tile::cols; width > 0; width -= width_step) {
      // A narrowed tile takes a fused epilogue a chunk at a time, which matters most if it has few steps.
      if (width < Tile::cols && request.fusion.exists && request.shape.k <= 4 * Tile::depth && n > 4 * Tile::cols)
        break;
      const bool wasteful = width > width_step && ceil_div(n, width - width_step) == ceil_div(n, width);
      // Whole boxes load and store fastest, so they are always worth a try, and they need no swap.
      if (width % box_side == 0 ? Tile::swapped || (wasteful && width - box_side >= n) : wasteful) continue;
      Candidate& shape = shapes[count++] = widest;
      (Tile::swapped ? shape.policy.block.m : shape.policy.block.n) = width;
      shape.policy.stages = min((room - stages_at) / Tile::stage_bytes(width), max_stages);
      // The method may have changed the other traits.
      const KernelTraits narrowed = traits(shape.policy);
      shape.kernel.shared_bytes = narrowed.shared_bytes;
      shape.kernel.sums_in_clusters = narrowed.sums_in_clusters;
    }
    return count;
  }

  static constexpr KernelTraits traits(const Policy& policy) {
    const int width = Tile::swapped ? policy.block.m : policy.block.n;
    const int bytes = max(policy.stages * Tile::stage_bytes(width), inbox_bytes(width, cluster_depth(policy)));
    bool fits_any_inbox = true;
    for (int parts = 2; parts <= max_cluster_size; ++parts) fits_any_inbox &= inbox_bytes(width, parts) <= bytes;
    return {.needs = needs,
            .throughput = Tile::Wgmma::throughput,
            .shared_bytes = stages_at + bytes,
            .blocks_per_sm = blocks_per_sm,
            .sums_in_clusters = Tile::teams == 1 && (policy.cluster_k > 1 || fits_any_inbox),
            .persistent = true,
            .staggers = Tile::warpgroups == 2 && Tile::planes == 1,
            .uses_tma = true,
            .shares_loads = true,
            .k_major_only = !Tile::Wgmma::transposes,
            .swapped = Tile::swapped,
            .reads_interleaved = true,
            .strips = {chunk_rows, Tile::swapped                           ? 16
                                   : Tile::cols_per_warpgroup < Tile::cols ? Tile::cols_per_warpgroup
                                                                           : 0},
            .shapes = Tile::narrows ? shapes : nullptr};
  }

 private:
  // What the other blocks of a cluster that shares k send to one block's stages.
  static constexpr int inbox_bytes(int width, int parts) {
    const int cols = Tile::has_one_strip_a_row ? width : Tile::strips * Tile::strip_cols;
    return ceil_div(Tile::consumer_warps, parts) * (parts - 1) * 16 * cols * bytes_of<float>;
  }
};

}  // namespace tilegemm::detail
