// Which lines are split before the product starts, and which by its spare warps while it runs. A bad estimate costs
// only time.
#pragma once

#include "tilegemm/method/split_half/params.hpp"
#include "tilegemm/plan/piece.hpp"

namespace tilegemm::detail {

// Lines that lie across memory are never deferred: their short accesses take as much of the shared memory's time from
// the tensor cores as splitting them first would.
inline bool can_defer(const PieceInput& input) {
  const MatrixFacts facts = facts_of(input.source);
  return facts.major == Major::k && facts.aligned() && !facts.indirect && input.source.geometry.cols % 4 == 0;
}

// So many warps must split the rest before the tiles that need them.
inline int64_t first_to_defer(const SplitJob& job, bool of_a, const Schedule& schedule, int warps) {
  // A warp's time for a line and a block's for a tile both grow with k.
  const double bundles_per_wave = 2.5 * job.from.cols / (job.from.cols + 600.0);
  const int64_t waves = ceil_div<int64_t>(schedule.size(), schedule.workers());
  constexpr int samples = 16;
  int64_t first = 0;
  // The first waves, and then some of all.
  for (int i = 0; i < 2 * samples; ++i) {
    const int64_t wave = i < samples ? min<int64_t>(i, waves - 1) : (waves - 1) * (i - samples + 1) / samples;
    const int64_t last = min((wave + 1) * schedule.workers(), schedule.size()) - 1;
    const int batch = schedule.whole_tile<false>(last).batch;
    const int64_t needed = batch > 0 ? job.scales.count + batch * job.scales.stride : schedule.lines_up_to(last, of_a);
    const auto bundles = static_cast<int64_t>(static_cast<double>(wave) * bundles_per_wave);
    first = max(first, min(needed, job.lines()) - bundles * warps * warp_bundle_lines);
  }
  return min(scales_for(first), job.lines());
}

// A block has two spare warps. False if too little could be deferred to pay for the registers that they take.
inline bool defer_lines(SplitJob& a, SplitJob& b, const Piece& piece) {
  const int blocks = blocks_for(piece.candidate, piece.schedule);
  const bool defers_a = can_defer(piece.a) && first_to_defer(a, true, piece.schedule, blocks) < a.lines();
  const bool defers_b = can_defer(piece.b) && first_to_defer(b, false, piece.schedule, blocks) < b.lines();
  const int warps = defers_a && defers_b ? blocks : 2 * blocks;
  const int64_t first_a = defers_a ? first_to_defer(a, true, piece.schedule, warps) : a.lines();
  const int64_t first_b = defers_b ? first_to_defer(b, false, piece.schedule, warps) : b.lines();
  // A deferred line saves about half its time, and the product is about 6% slower.
  constexpr int lines_to_pay_for_tile = 6;
  const int64_t tiles = piece.schedule.tiles() * cluster_size(piece.candidate.policy);
  if (a.lines() - first_a + b.lines() - first_b < lines_to_pay_for_tile * tiles) return false;
  a.first_deferred = first_a;
  b.first_deferred = first_b;
  return true;
}

}  // namespace tilegemm::detail
