// A warpgroup's verdict on one tile of the guard.
#pragma once

#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/arch/tma.cuh"
#include "tilegemm/method/guarded/planes.hpp"
#include "tilegemm/tile/team.cuh"
#include "tilegemm/tile/wgmma_tile.hpp"

namespace tilegemm::detail {

// The judge has one for each of two warpgroups. A block product may use those after them.
inline constexpr int judge_barriers = block_product_barriers;

// A thread's 64 sums of a tile, which lie as arch/wgmma.cuh describes.
class Judge {
 public:
  TILEGEMM_DEVICE Judge(const Work& work, int warp, int first_col = 0)
      : tile_{work.row + warp / 4 * guard_rows, work.col + first_col, work.batch},
        warp_(warp),
        lane_(Team<warp_size>::member_afresh()) {}

  [[nodiscard]] TILEGEMM_DEVICE bool is_in_c(const Shape& shape) const {
    return arch::uniform(tile_.row < shape.m && tile_.col < shape.n) != 0;
  }

  // The scales of the thread's sums.
  template <class Scale>
  struct Scales {
    Scale rows[2];
    Array<Scale, 2> cols[guard_cols / 8];

    [[nodiscard]] TILEGEMM_DEVICE Scale row_of(int sum) const { return rows[sum / 2 % 2]; }
    [[nodiscard]] TILEGEMM_DEVICE Scale col_of(int sum) const { return cols[sum / 4][sum % 2]; }
  };

  // Of its upper or lower row.
  template <class Scale>
  [[nodiscard]] TILEGEMM_DEVICE Scale row_scale(const Guard<Scale>& guard, int row) const {
    return arch::load_array<1>(guard.a.at(static_cast<int>(tile_.batch), first_row()) + 8 * row)[0];
  }

  // Of its two columns in a group of eight.
  template <class Scale>
  [[nodiscard]] TILEGEMM_DEVICE Array<Scale, 2> col_scales(const Guard<Scale>& guard, int group) const {
    return arch::load_array<2>(guard.b.at(static_cast<int>(tile_.batch), first_col()) + 8 * group);
  }

  template <class Scale>
  [[nodiscard]] TILEGEMM_DEVICE Scales<Scale> scales_in(const Guard<Scale>& guard) const {
    Scales<Scale> scales{{row_scale(guard, 0), row_scale(guard, 1)}, {}};
    TILEGEMM_UNROLL
    for (int group = 0; group < guard_cols / 8; ++group) scales.cols[group] = col_scales(guard, group);
    return scales;
  }

  // A bit for each sum i that fails trusts(i).
  template <class Trusts>
  static TILEGEMM_DEVICE uint64_t doubts(const Trusts& trusts) {
    uint64_t bits = 0;
    TILEGEMM_UNROLL
    for (int i = 0; i < guard_cols / 2; ++i) {
      if (!trusts(i)) bits |= uint64_t{1} << i;
    }
    return bits;
  }

  // Records the verdict. The whole warpgroup calls this. A spoiled tile is rejected even for sums that have no terms.
  TILEGEMM_DEVICE bool accepts(const Verdicts& verdicts, const Shape& shape, uint64_t doubts,
                               bool is_spoiled = false) const {
    const bool rejected =
        arch::any_in_group<arch::warpgroup_size>(judge_barriers + warp_ / 4, is_spoiled || any_matters(shape, doubts));
    if (warp_ % 4 == 0 && lane_ == 0) {
      verdicts.rejected_at(static_cast<int>(tile_.batch), tile_.row, tile_.col) = rejected;
      if (rejected) verdicts.tally->any_rejected = true;
      if (verdicts.counts != nullptr && has_terms(shape)) {
        arch::atomic_add(&verdicts.counts->tiles, 1ULL);
        if (rejected) arch::atomic_add(&verdicts.counts->recomputed, 1ULL);
      }
    }
    return arch::uniform(rejected) == 0;
  }

 private:
  [[nodiscard]] TILEGEMM_DEVICE int64_t first_row() const { return tile_.row + warp_ % 4 * 16 + lane_ / 4; }
  [[nodiscard]] TILEGEMM_DEVICE int64_t first_col() const { return tile_.col + lane_ % 4 * 2; }

  [[nodiscard]] TILEGEMM_DEVICE bool has_terms(const Shape& shape) const {
    const auto rows = static_cast<int>(min<int64_t>(guard_rows, shape.m - tile_.row));
    const auto cols = static_cast<int>(min<int64_t>(guard_cols, shape.n - tile_.col));
    return !shape.terms_of(tile_.row, tile_.col, rows, cols).empty();
  }

  // Whether a doubtful sum is stored and has any terms.
  [[nodiscard]] TILEGEMM_DEVICE bool any_matters(const Shape& shape, uint64_t doubts) const {
    TILEGEMM_NO_UNROLL
    for (; doubts != 0; doubts &= doubts - 1) {
      const int i = arch::lowest_set_bit(doubts);
      const int64_t row = first_row() + i / 2 % 2 * 8;
      const int64_t col = first_col() + i / 4 * 8 + i % 2;
      if (row < shape.m && col < shape.n && !shape.terms_of(row, col, 1, 1).empty()) return true;
    }
    return false;
  }

  Coord tile_;
  int warp_;
  int lane_;
};

}  // namespace tilegemm::detail
