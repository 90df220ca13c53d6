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

// Recomputes rejected tiles. Its tile is the unit that the guard accepts or rejects.
inline constexpr Policy recompute_policy{.engine = Engine::mma, .block = {64, 128, 32}, .stages = 3};

// The first verdict says whether any other is a rejection.
inline constexpr int any_verdict = 0;

TILEGEMM_HOST_DEVICE constexpr int64_t verdict_index(const Shape& shape, int batch, int64_t row, int64_t col) {
  constexpr int rows = recompute_policy.block.m;
  constexpr int cols = recompute_policy.block.n;
  return 1 + (int64_t{batch} * ceil_div(shape.m, rows) + row / rows) * ceil_div(shape.n, cols) + col / cols;
}

struct Guard {
  Matrices<const LineScale> a;  // a row for each batch
  Matrices<const LineScale> b;
  bool* rejected;  // by verdict_index
};

}  // namespace tilegemm::detail
