// A team's verdict on its part of a tile. It sees the sums by their places alone, so it serves every engine.
#pragma once

#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/arch/wgmma.cuh"
#include "tilegemm/core/policy.hpp"
#include "tilegemm/method/guarded/planes.hpp"

namespace tilegemm::detail {

// `Placed` has the members of PlacedSums. A thread's sums are judged in `parts` of 64, so that a word has a bit for
// each. A part covers one tile of the guard, or two of them, which then get the same verdict.
template <class Placed>
class Judge {
  static constexpr bool parts_lie_across = Placed::team.n > guard_cols;

 public:
  static constexpr int count = 64;
  static constexpr int parts = Placed::own.m * Placed::own.n / count;
  static constexpr Policy::Grid own{Placed::own.m / (parts_lie_across ? 1 : parts),
                                    Placed::own.n / (parts_lie_across ? parts : 1)};

  TILEGEMM_DEVICE Judge(Placed& sums, const Work& work, int part = 0)
      : sums_(sums),
        tile_{work.row, work.col, work.batch},
        first_{parts_lie_across ? 0 : part * own.m, parts_lie_across ? part * own.n : 0},
        corner_{sums.team_row() + (parts_lie_across ? 0 : part * rows), parts_lie_across ? part * guard_cols : 0} {}

  [[nodiscard]] TILEGEMM_DEVICE int batch() const { return static_cast<int>(tile_.batch); }
  [[nodiscard]] TILEGEMM_DEVICE int64_t top() const { return tile_.row + corner_.row; }
  [[nodiscard]] TILEGEMM_DEVICE int64_t left() const { return tile_.col + corner_.col; }

  [[nodiscard]] TILEGEMM_DEVICE bool is_in_c(const Shape& shape) const {
    return arch::uniform(top() < shape.m && left() < shape.n) != 0;
  }

  // Sum i, and its place in C.
  TILEGEMM_DEVICE auto& sum(int i) const { return sums_.sum(first_.row + i / own.n, first_.col + i % own.n); }
  [[nodiscard]] TILEGEMM_DEVICE int64_t row(int i) const { return tile_.row + sums_.row(first_.row + i / own.n); }
  [[nodiscard]] TILEGEMM_DEVICE int64_t col(int i) const { return tile_.col + sums_.col(first_.col + i % own.n); }

  // The scales of the thread's sums.
  template <class Scale>
  struct Scales {
    Array<Scale, own.m> rows;
    Array<Scale, 2> cols[own.n / 2];

    [[nodiscard]] TILEGEMM_DEVICE Scale row_of(int sum) const { return rows[sum / own.n]; }
    [[nodiscard]] TILEGEMM_DEVICE Scale col_of(int sum) const { return cols[sum % own.n / 2][sum % 2]; }
  };

  template <class Scale>
  [[nodiscard]] TILEGEMM_DEVICE Array<Scale, own.m> row_scales(const Guard<Scale>& guard) const {
    const Scale* const first = guard.a.at(batch(), row(0));
    Array<Scale, own.m> scales;
    TILEGEMM_UNROLL
    for (int i = 0; i < own.m; ++i) scales[i] = arch::load_array<1>(first + (sums_.row(i) - sums_.row(0)))[0];
    return scales;
  }

  template <class Scale>
  [[nodiscard]] TILEGEMM_DEVICE Scales<Scale> scales_in(const Guard<Scale>& guard,
                                                        const Array<Scale, own.m>& of_rows) const {
    const Scale* const first = guard.b.at(batch(), col(0));
    Scales<Scale> scales{of_rows, {}};
    TILEGEMM_UNROLL
    for (int j = 0; j < own.n; j += 2) scales.cols[j / 2] = arch::load_array<2>(first + (sums_.col(j) - sums_.col(0)));
    return scales;
  }

  // A bit for each sum i that fails trusts(i).
  template <class Trusts>
  static TILEGEMM_DEVICE uint64_t doubts(const Trusts& trusts) {
    uint64_t bits = 0;
    // Column by column, so that few of their scales are in use at once.
    TILEGEMM_UNROLL
    for (int j = 0; j < count; ++j) {
      const int i = j % own.m * own.n + j / own.m;
      if (!trusts(i)) bits |= uint64_t{1} << i;
    }
    return bits;
  }

  // Keeps the doubts of sums that are stored and have terms.
  [[nodiscard]] TILEGEMM_DEVICE uint64_t those_that_matter(const Shape& shape, uint64_t doubts) const {
    TILEGEMM_NO_UNROLL
    for (uint64_t unseen = doubts; unseen != 0; unseen &= unseen - 1) {
      const int i = arch::lowest_set_bit(unseen);
      if (row(i) >= shape.m || col(i) >= shape.n || shape.terms_of(row(i), col(i), 1, 1).empty())
        doubts ^= uint64_t{1} << i;
    }
    return doubts;
  }

  // Records the verdict. The whole team calls this, and the part is rejected if any thread objects.
  TILEGEMM_DEVICE bool accepts(const Verdicts& verdicts, const Shape& shape, bool objects) const {
    const bool rejected = sums_.any_in_team(objects);
    if (sums_.leads_team()) {
      TILEGEMM_UNROLL
      for (int down = 0; down < rows; down += guard_rows) {
        if (down == 0 || top() + down < shape.m) record(verdicts, shape, top() + down, rejected);
      }
    }
    return arch::uniform(rejected) == 0;
  }

 private:
  static constexpr int rows = Placed::team.m / (parts_lie_across ? 1 : parts);

  TILEGEMM_DEVICE void record(const Verdicts& verdicts, const Shape& shape, int64_t row, bool rejected) const {
    verdicts.rejected_at(batch(), row, left()) = rejected;
    if (rejected) verdicts.tally->any_rejected = true;
    if (verdicts.counts == nullptr) return;
    const auto height = static_cast<int>(min<int64_t>(guard_rows, shape.m - row));
    const auto width = static_cast<int>(min<int64_t>(guard_cols, shape.n - left()));
    if (shape.terms_of(row, left(), height, width).empty()) return;
    arch::atomic_add(&verdicts.counts->tiles, 1ULL);
    if (rejected) arch::atomic_add(&verdicts.counts->recomputed, 1ULL);
  }

  Placed& sums_;
  Coord tile_;
  Cell first_;   // of the thread's own rows and columns
  Cell corner_;  // of the part, in the tile
};

}  // namespace tilegemm::detail
