// Watches a thread's sums as they grow. No partial sum exceeds |A| * |B|, so one that is ever large enough is accurate,
// even if it cancels later.
#pragma once

#include "tilegemm/method/guarded/judge.cuh"
#include "tilegemm/method/split_half/scale.hpp"

namespace tilegemm::detail {

// The main loop has few registers to spare. So each line is taken to meet as many lossy entries as any line of the warp
// has, which leaves one exposure for each row and column, and the lanes share the columns' out.
class SumWatch {
 public:
  // A whole warp calls this once the tile's scales are there.
  TILEGEMM_DEVICE void start(const Guard<HalvesScale>& guard, const Judge& judge) {
    if (!judge.is_in_c(guard.shape)) return;
    const int group = Team<warp_size>::member_afresh() / 4 * 2;
    const Array<HalvesScale, 2> rows{{judge.row_scale(guard, 0), judge.row_scale(guard, 1)}};
    const Array<HalvesScale, 2> cols[] = {judge.col_scales(guard, group), judge.col_scales(guard, group + 1)};
    const auto worse = [](const Array<HalvesScale, 2>& two) { return max(two[0].lossy(), two[1].lossy()); };
    const uint32_t rows_lossy = arch::warp_max(worse(rows));
    const uint32_t cols_lossy = arch::warp_max(max(worse(cols[0]), worse(cols[1])));
    const auto exposures = [](const Array<HalvesScale, 2>& two, uint32_t lossy) {
      return min(two[0].norm(), lossy) | min(two[1].norm(), lossy) << 16U;
    };
    rows_ = exposures(rows, cols_lossy);
    cols_[0] = exposures(cols[0], rows_lossy);
    cols_[1] = exposures(cols[1], rows_lossy);
    if ((rows_lossy | cols_lossy) != 0) doubts_ = UINT64_MAX;
  }

  // A whole warp calls this.
  TILEGEMM_DEVICE void look_at(const Array<float, guard_cols / 2>& sums, float threshold) {
    if (!arch::any_in_warp(doubts_ != 0)) return;
    const int lane = Team<warp_size>::member_afresh();
    uint32_t cols = 0;
    doubts_ &= Judge::doubts([&](int i) {
      if (i % 4 == 0) cols = arch::from_lane(cols_[i / 4 % 2], i / 8 * 4 + lane % 4);
      return fabsf(sums[i]) >= fmaf(half_of(cols, i % 2), threshold, half_of(rows_, i / 2 % 2) * threshold);
    });
  }

  [[nodiscard]] TILEGEMM_DEVICE bool trusts(int sum) const { return (doubts_ >> sum & 1U) == 0; }

 private:
  static TILEGEMM_DEVICE float half_of(uint32_t pair, int half) { return HalvesScale::widened(pair >> (16 * half)); }

  uint64_t doubts_ = 0;
  // Pairs of bfloat16.
  uint32_t rows_ = 0;
  uint32_t cols_[2] = {};
};

}  // namespace tilegemm::detail
