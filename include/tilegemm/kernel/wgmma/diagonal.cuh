// The TMA cannot mask, so a tile that meets its input's diagonal is put right in shared memory.
#pragma once

#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/kernel/wgmma/layout.hpp"

namespace tilegemm::detail {

// Overwrites the masked entries of a Lines x Depth tile. `corner` is line - k of its first entry. A unit diagonal ends
// where k does.
template <class T, Major M, int Lines, int Threads>
TILEGEMM_DEVICE void mask_tile(char* tile, const Mask& mask, int corner, int k_left) {
  constexpr int width = vector_bytes / bytes_of<T>;
  // Whether the kept half of a row in memory is its start.
  const bool keeps_start = (mask.side == Structure::lower) == (M == Major::k);
  const int implied = mask.has_unit_diagonal() ? 1 : 0;
  const int member = Team<Threads>::member_afresh();
  const int piece = member % 8;
  TILEGEMM_PRAGMA(unroll 2)
  for (int row = member / 8; row < Lines; row += Threads / 8) {
    // Where the diagonal crosses this row, counted from the start of the piece.
    const int crossing = (M == Major::k ? corner + row : row % 64 - corner - row / 64 * 64) - piece * width;
    const int split = clamped(keeps_start ? crossing + 1 - implied : crossing + implied, 0, width);
    if (split == (keeps_start ? width : 0)) continue;
    auto* const words = reinterpret_cast<uint32_t*>(tile + swizzled(row, piece));
    Run<uint32_t, 4> values = arch::load_run<4>(words);
    TILEGEMM_UNROLL
    for (int i = 0; i < 4; ++i) {
      const uint32_t start = arch::low_bits(split * 8 * bytes_of<T> - 32 * i);
      values[i] &= keeps_start ? start : ~start;
    }
    arch::store_run(words, values);
    arch::keep_branch();  // the two stores are of different types, and must stay in order
    if (implied != 0 && crossing >= 0 && crossing < width && (M == Major::k ? corner + row : row % 64) < k_left) {
      arch::store_run(reinterpret_cast<T*>(words) + crossing, Run<T, 1>{{convert<T>(1.0F)}});
    }
  }
}

// The steps of a tile in which neither input meets its diagonal.
struct PlainSteps {
  int begin = 0;
  int end = INT32_MAX;

  TILEGEMM_DEVICE void narrow(const Mask& mask, int64_t line, int lines, int depth) {
    if (mask.side == Structure::lower) end = least(end, static_cast<int>(line / depth));
    if (mask.side == Structure::upper) begin = most(begin, static_cast<int>((line + lines) / depth));
  }

  [[nodiscard]] TILEGEMM_DEVICE bool has(int step) const { return step >= begin && step < end; }
};

// All consumers call this together, on a stage that has just arrived.
template <class Layout>
TILEGEMM_DEVICE void mask_stage(char* stage, const Shape& shape, const Work& work, int k) {
  using T = typename Layout::Operand;
  const int a = near_corner(work.row - k);
  const int b = near_corner(work.col - k);
  if (!shape.a.stores_all(a, Layout::rows, Layout::depth)) {
    mask_tile<T, Layout::a_major, Layout::rows, Layout::consumers>(stage, shape.a, a, shape.k - k);
  }
  if (!shape.b.stores_all(b, Layout::cols, Layout::depth)) {
    mask_tile<T, Layout::b_major, Layout::cols, Layout::consumers>(stage + Layout::a_bytes, shape.b, b, shape.k - k);
  }
  arch::publish_shared_writes();
  arch::sync_group<Layout::consumers>(masking_barrier);
}

}  // namespace tilegemm::detail
