// The native kernel, on the tiles that the guard rejected.
#pragma once

#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/engine/mma.cuh"
#include "tilegemm/method/plain/method.cuh"
#include "tilegemm/method/split_half/guard.hpp"

namespace tilegemm::detail {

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

inline Verdicts verdicts_of(const Piece& piece) {
  return {reinterpret_cast<Tally*>(piece.at(method_state)), reinterpret_cast<bool*>(piece.at(c_side)), piece.window};
}

// Its tile divides the guard's.
struct RecomputePolicy {
  static constexpr Policy value =
      PlainMethod::with_defaults<Engine::mma, float, Math::native>(mma_tile({64, 64, 32}, 3));
};

// An input's halves are dead once the last piece has read them, and their memory is just the size of an aligned copy.
inline void copy_over_halves(PieceInput& input, const MatrixFacts& facts) {
  input.copied = input.copied && input.last_use && !facts.aligned();
  input.first_use = true;
  input.copy.element_bytes = bytes_of<float>;
  input.copy.geometry.batch_stride /= 2;
}

template <class Sig, class Device>
void enqueue_recomputation(Piece piece, const SinkFor<Sig>& sink, Device& device) {
  const Decision& decision = piece.decision;
  const Verdicts verdicts = verdicts_of(piece);
  copy_over_halves(piece.a, decision.request.a);
  copy_over_halves(piece.b, decision.request.b);
  enqueue_packing<uint32_t>(piece, &verdicts.tally->any_rejected, device);

  using Kernel = MmaEngine::Kernel<TileShapeOf<RecomputePolicy>, Sig, RejectedTileScheduler<Sig::masked>>;
  constexpr Candidate native{RecomputePolicy::value, Kernel::traits};
  Schedule schedule = arrange(native, piece.window, piece.batches.count, decision.request, decision.facts);
  schedule.deal_to(min(schedule.workers(), resident_workers(native, decision.request, decision.facts)));
  device.template launch<Kernel>(piece.grid_for(blocks_for(native, schedule), Kernel::shared_bytes),
                                 Kernel::Params::of(piece, {schedule, verdicts}, sink));
}

}  // namespace tilegemm::detail
