// The native kernel, on the tiles that the guard rejected.
#pragma once

#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/engine/multistage.cuh"
#include "tilegemm/method/guarded/verdicts.hpp"

namespace tilegemm::detail {

// Rejected tiles may lie anywhere, so blocks take tiles from a queue. Usually there are none.
template <bool Masked>
struct RejectedTileScheduler {
  Schedule schedule;
  Verdicts verdicts;
  bool are_transposed;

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
    work.exists = work.exists && verdicts.rejected_at(work.batch, are_transposed ? work.col : work.row,
                                                      are_transposed ? work.row : work.col);
    return work;
  }
};

template <>
struct KernelFamily<Family::recompute_simt> {
  template <KernelSpec S, class Links>
  using Kernel = MultistageOf<SimtProduct, S, Links, RejectedTileScheduler<S.signature.masked>>;
};

template <>
struct KernelFamily<Family::recompute_mma> {
  template <KernelSpec S, class Links>
  using Kernel = MultistageOf<MmaProduct, S, Links, RejectedTileScheduler<S.signature.masked>>;
};

}  // namespace tilegemm::detail
