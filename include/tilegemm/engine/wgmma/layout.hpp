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

  static constexpr int staging_at = Tile::stages * Tile::stage_bytes;
  static constexpr int stage_barriers_at = staging_at + Tile::consumer_warps * staging_bytes_per_warp;
  static constexpr int work_barriers_at = stage_barriers_at + 16 * Tile::stages;
  static constexpr int work_at = work_barriers_at + 16 * work_slots;

  // A whole producer warpgroup is there only to give its registers to two consumers that need them.
  static constexpr bool trades_registers = Tile::consumer_warps == 8 && Tile::sum_registers > 64;

  static constexpr Target needs = Tile::Wgmma::needs;
  static constexpr int threads = Tile::consumers + (trades_registers ? arch::warpgroup_size : 2 * warp_size);
  static constexpr int shared_bytes = work_at + work_slots * bytes_of<Rounds>;
  static constexpr int blocks_per_sm = blocks_that_fit(threads, Tile::sum_registers + 96, shared_bytes);
  static constexpr KernelTraits traits{.needs = needs,
                                       .throughput = Tile::Wgmma::throughput,
                                       .shared_bytes = shared_bytes,
                                       .blocks_per_sm = blocks_per_sm,
                                       .persistent = true,
                                       .uses_tma = true,
                                       .k_major_only = !Tile::Wgmma::transposes};
};

}  // namespace tilegemm::detail
