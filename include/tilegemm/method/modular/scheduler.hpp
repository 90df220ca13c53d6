// Deals out each tile once for each of some planes, which a work's `slice` names. All tiles of one plane go together,
// since they share their inputs.
#pragma once

#include "tilegemm/method/modular/scale.hpp"
#include "tilegemm/schedule/schedule.hpp"

namespace tilegemm::detail {

template <int Residues, bool Masked>
struct PlaneScheduler {
  Schedule schedule;  // of a batch for each plane of each of the product's
  Verdicts verdicts;
  bool of_residues;  // or else of the magnitudes

  [[nodiscard]] TILEGEMM_DEVICE int workers() const { return schedule.workers(); }

  template <class Team>
  [[nodiscard]] TILEGEMM_DEVICE Work next(int worker, int64_t round, char* /*shared*/) const {
    const int64_t position = schedule.position<Masked>(worker, round);
    if (position >= schedule.size()) return {.steps = Work::no_more};
    Work work = schedule.whole_tile<Masked>(position);
    work.slice = of_residues ? work.batch % Residues : Residues;
    if (of_residues) {
      work.batch /= Residues;
      work.exists = work.steps > 0 && is_any_accepted(work);
    }
    return work;
  }

 private:
  [[nodiscard]] TILEGEMM_DEVICE bool is_any_accepted(const Work& work) const {
    arch::wait_for_previous_kernel();
    if (!verdicts.tally->any_rejected) return true;
    const Window& window = verdicts.window;
    const int64_t bottom = min<int64_t>(work.row + schedule.tile().m, window.rows.first + window.rows.count);
    const int64_t right = min<int64_t>(work.col + schedule.tile().n, window.cols.first + window.cols.count);
    bool any = false;
    TILEGEMM_NO_UNROLL
    for (int64_t row = work.row; row < bottom; row += guard_rows) {
      TILEGEMM_NO_UNROLL
      for (int64_t col = work.col; col < right; col += guard_cols) any |= !verdicts.rejected_at(work.batch, row, col);
    }
    return any;
  }
};

}  // namespace tilegemm::detail
