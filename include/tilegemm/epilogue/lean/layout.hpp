// What the host and the lean kernel's writers agree on.
#pragma once

#include "tilegemm/schedule/cell_order.hpp"
#include "tilegemm/tile/wgmma_tile.hpp"

namespace tilegemm::detail {

// The ways in which a tile can reach C. Each has a writer in this folder.
enum class LeanExit {
  registers,  // soonest, but in pieces too small for L2 unless the tile is tiny
  boxes,      // through the TMA, for a 16-bit C with no functor
  patches,    // any other tile
  entries,    // patches again, for a C that is not aligned
};

// The widest tile that leaves straight from registers.
inline constexpr int max_register_exit_cols = 32;

constexpr bool has_register_exit(const WgmmaTileSpec& tile) {
  return (tile.swapped || tile.warpgroups() == 1) && (tile.narrows || tile.cols <= max_register_exit_cols);
}

// A warp's sums come in fragments of 16 x 8, and four make a patch.
inline constexpr int fragment_bytes = warp_size * vector_bytes;
inline constexpr int patch_fragments = 4;
inline constexpr int patch_cols = 8 * patch_fragments;

// A lane stores a patch in runs of so many neighbours in C.
inline constexpr int patch_run = 8;

// The padding puts what a warp reads at once in different banks.
TILEGEMM_HOST_DEVICE constexpr int fragment_pitch(bool swapped) { return fragment_bytes + (swapped ? 64 : 16); }

// The blocks that share a tile's k take its patches by turns. This is the most that one of them gets.
constexpr int own_patches(const WgmmaTileSpec& tile, int width, int parts) {
  return ceil_div(tile.consumer_warps() * ceil_div(width, patch_cols), parts);
}

// Where a block collects each part's sums for its own patches.
constexpr int inbox_bytes_for_patches(const WgmmaTileSpec& tile, int width, int parts) {
  return own_patches(tile, width, parts) * parts * patch_fragments * fragment_pitch(tile.swapped);
}

// Offsets are in shared memory. What lies before `stages_end` must wait until the main loop is over.
struct LeanOutput {
  LeanExit exit;
  int width;  // of a block's tile
  int stages_end;
  int staging_at;
  int fetched_at;  // where patches keep what they read of C and of the addend; 0 if there is no room
  Divisor by_parts;
};

}  // namespace tilegemm::detail
