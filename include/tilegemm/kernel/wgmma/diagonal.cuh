// The TMA cannot mask, so a tile that meets its input's diagonal is put right in shared memory.
#pragma once

#include "tilegemm/kernel/wgmma/layout.hpp"

namespace tilegemm::detail {

// Overwrites the masked entries of a Lines x Depth tile. `corner` is line - k of its first entry. A unit diagonal ends
// where k does.
template <class T, Major M, int Lines, int Threads>
TILEGEMM_DEVICE void mask_tile(char* tile, const Mask& mask, int64_t corner, int k_left) {
  constexpr int width = vector_bytes / bytes_of<T>;
  const int sign = mask.side == Structure::lower ? 1 : -1;
  const int slope = M == Major::k ? -sign : sign;
  const int stored_from = mask.has_unit_diagonal() ? 1 : 0;
  const auto near_corner = static_cast<int>(clamped<int64_t>(corner, -8192, 8192));
  const int member = Team<Threads>::member_afresh();
  const int piece = member % 8;
  TILEGEMM_PRAGMA(unroll 2)
  for (int row = member / 8; row < Lines; row += Threads / 8) {
    const int line = M == Major::k ? row : row / 64 * 64 + piece * width;
    const int k = M == Major::k ? piece * width : row % 64;
    // How far inside the kept half the piece's first and last entries are.
    const int first = sign * (near_corner + line - k);
    const int last = first + slope * (width - 1);
    if (least(first, last) >= stored_from) continue;
    T* const at = reinterpret_cast<T*>(tile + swizzled(row, piece));
    Run<T, width> values = {};
    if (most(first, last) >= 0) {
      values = arch::load_run<width>(at);
      TILEGEMM_UNROLL
      for (int i = 0; i < width; ++i) {
        const bool one = first + slope * i == 0 && k + (M == Major::k ? i : 0) < k_left;
        if (first + slope * i < stored_from) values[i] = convert<T>(one ? 1.0F : 0.0F);
      }
    }
    arch::store_run(at, values);
  }
}

// All consumers call this together, on a stage that has just arrived.
template <class Layout>
TILEGEMM_DEVICE void mask_stage(char* stage, const Shape& shape, const Work& work, int k) {
  using T = typename Layout::Operand;
  const bool masks_a = !shape.a.stores_all(work.row - k, Layout::rows, Layout::depth);
  const bool masks_b = !shape.b.stores_all(work.col - k, Layout::cols, Layout::depth);
  if (!masks_a && !masks_b) return;
  if (masks_a) mask_tile<T, Layout::a_major, Layout::rows, Layout::consumers>(stage, shape.a, work.row - k, shape.k - k);
  if (masks_b) mask_tile<T, Layout::b_major, Layout::cols, Layout::consumers>(stage + Layout::a_bytes, shape.b, work.col - k, shape.k - k);
  arch::publish_shared_writes();
  arch::sync_group<Layout::consumers>(1);
}

}  // namespace tilegemm::detail
