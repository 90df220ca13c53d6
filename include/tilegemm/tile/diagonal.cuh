// The TMA cannot mask, so a tile that meets its input's diagonal is put right in shared memory.
#pragma once

#include "tilegemm/core/work.hpp"
#include "tilegemm/tile/team.cuh"
#include "tilegemm/tile/tma_operand.hpp"

namespace tilegemm::detail {

// Overwrites the masked entries of a Lines x Depth tile. `corner` is line - k of its first entry. A unit diagonal ends
// where k does. Nothing is read, because the running multiplications leave shared memory little time.
template <class T, Major M, int Lines, int Threads>
TILEGEMM_DEVICE void mask_tile(char* tile, const Mask& mask, int corner, int k_left) {
  constexpr bool k_major = M == Major::k;
  constexpr int width = vector_bytes / bytes_of<T>;
  constexpr int depth = 8 * width;
  const unsigned member = Team<Threads>::member_afresh();
  const int sign = mask.side == Structure::lower ? 1 : -1;

  // Pieces that lie wholly beyond the diagonal. Of line - k, `nearest` is the value closest to the kept half.
  const auto row = static_cast<int>(member / 8);
  const auto piece = static_cast<int>(member % 8);
  const int along = piece * width + ((sign > 0) == k_major ? 0 : width - 1);
  const int nearest = corner + (k_major ? row - along : along - row);
  char* const mine = tile + swizzled(row, piece);
  TILEGEMM_UNROLL
  for (int down = 0; down < Lines; down += Threads / 8) {
    const int moved = k_major ? down : down / box_side * box_side - down % box_side;
    if (sign * (nearest + moved) < 0) arch::store_word<vector_bytes, false>(mine + down * swizzle_bytes, {});
  }

  // For each k, the piece that the diagonal crosses, an element at a time.
  TILEGEMM_UNROLL
  for (int i = 0; i < depth * width; i += Threads) {
    const auto crossing = static_cast<int>((member + i) / width);
    const auto element = static_cast<int>(member % width);
    const int line = crossing - corner;
    if (crossing >= depth || line < 0 || line >= Lines) continue;
    const int in_row = k_major ? crossing : line % box_side;
    const int distance = k_major ? in_row % width - element : element - in_row % width;
    if (sign * distance >= (mask.has_unit_diagonal() ? 1 : 0)) continue;
    char* const at = tile + swizzled(k_major ? line : line - in_row + crossing, in_row / width);
    reinterpret_cast<T*>(at)[element] = convert<T>(distance == 0 && crossing < k_left ? 1.0F : 0.0F);
  }
}

// The steps of a tile in which neither input meets its diagonal.
struct UnmaskedSteps {
  int begin = 0;
  int end = INT32_MAX;

  TILEGEMM_DEVICE void narrow(const Mask& mask, int64_t line, int lines, int depth) {
    if (mask.side == Structure::lower) end = min(end, static_cast<int>(line / depth));
    if (mask.side == Structure::upper) begin = max(begin, static_cast<int>((line + lines) / depth));
  }

  [[nodiscard]] TILEGEMM_DEVICE bool has(int step) const { return step >= begin && step < end; }
};

// All consumers call this together, on a stage that has just arrived.
template <class Tile>
TILEGEMM_DEVICE void mask_stage(char* stage, const TmaSource& a, const TmaSource& b, const Work& work, int k) {
  using T = typename Tile::Element;
  constexpr int threads = Tile::warpgroups % 2 == 0 ? 256 : 128;
  const bool helps = Tile::consumers == threads || arch::thread_index() < threads;
  const int a_corner = near_corner(work.row - k);
  const int b_corner = near_corner(work.col - k);
  if (helps && !a.mask.stores_all(a_corner, Tile::rows, Tile::depth)) {
    mask_tile<T, Tile::a_major, Tile::rows, threads>(stage, a.mask, a_corner, a.k - k);
  }
  if (helps && !b.mask.stores_all(b_corner, Tile::cols, Tile::depth)) {
    mask_tile<T, Tile::b_major, Tile::b_lines, threads>(stage + Tile::a_bytes, b.mask, b_corner, b.k - k);
  }
  arch::publish_shared_writes();
  arch::sync_group<Tile::consumers>(consumers_barrier);
}

}  // namespace tilegemm::detail
