// Enqueues the copies of the inputs that a piece packs.
#pragma once

#include "tilegemm/method/plain/pack.cuh"
#include "tilegemm/plan/piece.hpp"

namespace tilegemm::detail {

constexpr KernelSpec pack_kernel(int word_bytes, bool may_transpose) {
  return {Family::pack, {}, {}, word_bytes, may_transpose ? 1 : 0};
}

TILEGEMM_OUTLINE inline PackJob<char> pack_job(const PieceInput& input, int width) {
  ErasedView copy = input.copy.unpacked();
  if (copy.layout == Layout::col_major) copy.transpose();
  PackJob<char> job{device_matrix<const char>(input.source),
                    device_matrix<char>(copy),
                    input.batches_to_copy(),
                    input.source.layout != input.copy.layout,
                    input.standby,
                    input.source.packed == 2};
  // A transposing warp reads 32 neighbours along the copy's columns.
  while (job.lanes_shift < (job.transposes ? 2 : 5) && job.part_cols(width) < job.to.cols) ++job.lanes_shift;
  return job;
}

TILEGEMM_OUTLINE inline void enqueue_packing(const Piece& piece, const KernelSpec& kernel, Device& device,
                                             const bool* wanted = nullptr) {
  if (piece.a.batches_to_copy() == 0 && piece.b.batches_to_copy() == 0) return;
  const int width = vector_bytes / kernel.word_bytes;
  const PackJob<char> a = pack_job(piece.a, width);
  const PackJob<char> b = pack_job(piece.b, width);
  const bool stands_by = (a.standby || a.batches == 0) && (b.standby || b.batches == 0);
  const int teams = piece.capped() ? max_pack_teams : 1;
  int64_t blocks = ceil_div<int64_t>(a.parts(width) + b.parts(width), teams);
  // A copy that may be unwanted gets few blocks, which find that out soonest.
  if (wanted != nullptr || stands_by) blocks = min<int64_t>(blocks, piece.decision.facts.multiprocessors * 4);
  device.launch(kernel, piece.limit().grid_for(blocks, teams * pack_team_size, bytes_of<bool>),
                Params(a, b, wanted, stands_by));
}

}  // namespace tilegemm::detail
