// The native kernel, on the tiles that the guard rejected.
#pragma once

#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/engine/mma.cuh"
#include "tilegemm/method/guarded/verdicts.hpp"
#include "tilegemm/method/plain/method.cuh"

namespace tilegemm::detail {

// What a guard leaves of a kernel's traits. The native kernel stores in strips of a single chunk.
constexpr KernelTraits guarded(KernelTraits traits) {
  traits.splits_k = traits.sums_in_clusters = traits.reads_interleaved = traits.takes_indexed = false;
  traits.strips = {chunk_rows, chunk_cols};
  return traits;
}

// Rejected tiles may lie anywhere, so blocks take tiles from a queue. Usually there are none.
template <bool Masked>
struct RejectedTileScheduler {
  Schedule schedule;
  Verdicts verdicts;

  [[nodiscard]] TILEGEMM_DEVICE int workers() const { return schedule.workers(); }

  template <class Team>
  [[nodiscard]] TILEGEMM_DEVICE Work next(int /*worker*/, int64_t /*round*/, char* shared) const {
    arch::wait_for_previous_kernel();
    if (!verdicts.tally->any_rejected) return {.steps = Work::no_more};
    uint32_t& claimed = *reinterpret_cast<uint32_t*>(shared);
    if (Team::member() == 0) claimed = arch::atomic_add(&verdicts.tally->tiles_claimed, 1U);
    Team::sync();
    const uint32_t position = claimed;
    Team::sync();
    if (position >= schedule.size()) return {.steps = Work::no_more};
    Work work = schedule.whole_tile<Masked>(position);
    work.exists = work.exists && verdicts.rejected_at(work.batch, work.row, work.col);
    return work;
  }
};

// Its tile must divide the guard's.
template <Policy Native, class In>
struct RecomputePolicy {
  static constexpr Policy value = PlainMethod::with_defaults<Engine::mma, In, Math::native>(Native);
};

template <class Sig, Policy Native, class Device>
void enqueue_recomputation(const Piece& piece, const SinkFor<Sig>& sink, Device& device) {
  using Recompute = RecomputePolicy<Native, typename Sig::In>;
  using Kernel = MmaEngine::Kernel<TileShapeOf<Recompute>, Sig, RejectedTileScheduler<Sig::masked>>;
  const Decision& decision = piece.decision;
  constexpr Candidate native{Recompute::value, Kernel::traits};
  Schedule schedule = arrange(native, piece.window, piece.batches.count, decision.request, decision.facts);
  schedule.deal_to(min(schedule.workers(), resident_workers(native, decision.request, decision.facts)));
  device.template launch<Kernel>(piece.limit().grid_for(blocks_for(native, schedule), Kernel::shared_bytes),
                                 Kernel::Params::of(piece, {schedule, Verdicts::of(piece)}, sink));
}

}  // namespace tilegemm::detail
