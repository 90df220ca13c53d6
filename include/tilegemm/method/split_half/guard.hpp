// What the three kernels of Math::emulated hand each other: splitting, the product, and the native kernel that
// recomputes what the guard rejects. docs/accuracy.md has the argument.
#pragma once

#include "tilegemm/core/policy.hpp"
#include "tilegemm/core/problem.hpp"

namespace tilegemm::detail {

// How a line of an input was split into halves.
struct LineScale {
  int exponent;  // the line is its halves times 2 to this power
  // A sum whose scaled magnitude is at least its two lines' doubts is accurate. Minus infinity for a line of zeros,
  // and infinity for one with Inf or NaN.
  float doubt;
};

// Scaling puts a line's largest entry in [2^14, 2^15). An entry whose low half underflows is then off by at most
// 2^-25, and its term by 2^-10, which is one rounding error of a sum of this magnitude.
inline constexpr float doubt_per_lossy_entry = 0x1p14F;

// What the guard accepts or rejects: one warpgroup's sums.
inline constexpr Policy::Grid guard_tile{64, 128};

// Recomputes rejected tiles. Its tile divides the guard's.
inline constexpr Policy recompute_policy{.engine = Engine::mma, .block = {64, 64, 32}, .stages = 3};

TILEGEMM_HOST_DEVICE constexpr int64_t verdict_index(const Shape& shape, int batch, int64_t row, int64_t col) {
  constexpr int rows = guard_tile.m;
  constexpr int cols = guard_tile.n;
  return (int64_t{batch} * ceil_div(shape.m, rows) + row / rows) * ceil_div(shape.n, cols) + col / cols;
}

struct Tally {
  bool any_rejected = false;
  int probe_score = 0;         // above 0 if over a quarter of the probe's tiles were rejected
  uint32_t tiles_claimed = 0;  // by the native kernel's blocks
};

// Splitting clears the tally and marks every tile as rejected.
struct Verdicts {
  Tally* tally = nullptr;
  bool* rejected = nullptr;  // by verdict_index
};

// The rounds of the schedule that one launch of the product covers: all of them, a probe of the first few, or the
// rest. The rest are left to the native kernel if the probe went badly, which caps the time that is wasted.
struct Phase {
  static constexpr int64_t endless = INT64_MAX;

  int64_t first_round = 0;
  int64_t end_round = endless;

  [[nodiscard]] TILEGEMM_HOST_DEVICE bool is_probe() const { return end_round != endless; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE bool runs(int64_t round, const Tally& tally) const {
    return round < end_round && (first_round == 0 || tally.probe_score <= 0);
  }
};

TILEGEMM_HOST_DEVICE constexpr int probe_score_of(bool rejected) { return rejected ? 3 : -1; }

// About a third.
constexpr int64_t probe_rounds(int64_t rounds) { return (rounds + 1) / 3; }

struct Guard {
  Matrices<const LineScale> a;  // a row for each batch
  Matrices<const LineScale> b;
  Phase phase = {};
};

}  // namespace tilegemm::detail
