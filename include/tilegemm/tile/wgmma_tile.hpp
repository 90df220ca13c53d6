// How a wgmma block holds a tile: its stages in shared memory, and its sums. Plain C++, so that host code can plan
// with it.
#pragma once

#include "tilegemm/arch/wgmma.cuh"
#include "tilegemm/core/shape.hpp"

namespace tilegemm::detail {

// Every tile in shared memory has rows of this many bytes, in which 16-byte pieces change places from row to row.
inline constexpr int swizzle_bytes = 128;

TILEGEMM_HOST_DEVICE constexpr int swizzled(int row, int piece) {
  return row * swizzle_bytes + (piece ^ (row & 7)) * vector_bytes;
}

// An input arrives in boxes of at most this many rows, each swizzle_bytes wide.
inline constexpr int box_side = 64;

// The block's named barriers. All but the first are pairs, with one for each consumer warpgroup.
inline constexpr int masking_barrier = 1;
inline constexpr int mirror_barriers = 2;
inline constexpr int block_product_barriers = 4;  // and all after it

// A stage holds Planes tiles of each input, and a thread keeps RegistersPerPair registers for two of its outputs.
template <class Tile, class Instruction, Major A, Major B, int Planes = 1, int RegistersPerPair = 2>
struct WgmmaTile {
  using Wgmma = Instruction;
  using Element = typename Wgmma::Element;
  static constexpr int planes = Planes;
  // An input that the instruction cannot transpose is transposed by packing.
  static constexpr Major a_major = Wgmma::transposes ? A : Major::k;
  static constexpr Major b_major = Wgmma::transposes ? B : Major::k;

  static constexpr int rows = Tile::m;
  static constexpr int cols = Tile::n;
  static constexpr int depth = Tile::k;
  static constexpr int stages = Tile::stages;
  static constexpr int consumers = Tile::threads;
  static constexpr int consumer_warps = consumers / warp_size;
  static constexpr int rows_per_warpgroup = rows / (consumers / arch::warpgroup_size);
  static constexpr int strips = rows_per_warpgroup / 64;  // a warp's pieces of the tile, each 16 x cols
  using Sums = Array<float, cols / 2>;
  static constexpr int sum_registers = strips * cols / 4 * RegistersPerPair;

  static constexpr int a_bytes = rows * swizzle_bytes;
  static constexpr int b_bytes = cols * swizzle_bytes;
  static constexpr int plane_bytes = a_bytes + b_bytes;
  static constexpr int stage_bytes = planes * plane_bytes;
};

}  // namespace tilegemm::detail
