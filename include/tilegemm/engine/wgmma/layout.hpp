// The wgmma kernel's warps and its use of shared memory.
#pragma once

#include "tilegemm/core/work.hpp"
#include "tilegemm/epilogue/tma_sink.hpp"

namespace tilegemm::detail {

struct WgmmaLayout {
  // The producer's lanes ask the scheduler for this many rounds at once.
  static constexpr int work_slots = 2;
  static constexpr int rounds_per_slot = 16;
  using Rounds = Round[rounds_per_slot];

  int warpgroups;
  int consumer_warps;
  int producers;
  int stage_arrivals;  // one for each producer warp, and one for each thread that gathers
  int team_staging_bytes;
  int stage_barriers_at;
  int work_barriers_at = stage_barriers_at + 16 * max_wgmma_stages;
  int exchange_barriers_at = work_barriers_at + 16 * work_slots;
  int work_at = exchange_barriers_at + 16;
  int places_at = work_at + work_slots * bytes_of<Rounds>;
  int stages_at;
  // A whole producer warpgroup is there only to give its registers to consumers that need them.
  bool trades_registers;
  int producer_registers;
  int consumer_registers = warpgroups == 2 ? 252 - producer_registers / 2 : warpgroups == 3 ? 160 : 112;
  int threads = consumer_warps * warp_size + (trades_registers ? arch::warpgroup_size : producers * warp_size);
  int blocks_per_sm;

  constexpr explicit WgmmaLayout(const WgmmaTileSpec& tile, bool gathers = false)
      : warpgroups(tile.teams * tile.warpgroups()),
        consumer_warps(tile.teams * tile.consumer_warps()),
        producers(gathers ? gathering_warps : 2),
        stage_arrivals(producers + (gathers ? gathering_warps * warp_size : 0)),
        team_staging_bytes(tile.consumer_warps() * staging_boxes(tile.warpgroups(), tile.layers()) * output_box_bytes),
        stage_barriers_at(tile.teams * team_staging_bytes),
        stages_at(round_up(places_at + (tile.teams - 1) * consumer_warps * bytes_of<int>, 1024)),
        trades_registers(warpgroups > 2 || (warpgroups == 2 && tile.sum_registers() > 64)),
        // Gathering takes more, unless the consumers cannot spare them.
        producer_registers(warpgroups != 2                          ? 32
                           : gathers && tile.sum_registers() <= 128 ? 56
                                                                    : 40),
        blocks_per_sm(tile.is_light() ? 2 : 1) {}
};

// The tile of a kernel that multiplies its inputs as they are.
constexpr WgmmaTileSpec plain_wgmma_tile(const KernelSpec& spec) {
  const Signature& s = spec.signature;
  return wgmma_tile_of(spec.tile, element_bytes(s.a.element), s.a_major, s.b_major);
}

}  // namespace tilegemm::detail
