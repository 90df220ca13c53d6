// How a wgmma block holds a tile: its stages in shared memory, and its sums. Plain C++, so that host code can plan
// with it.
#pragma once

#include "tilegemm/arch/wgmma.cuh"
#include "tilegemm/core/policy.hpp"
#include "tilegemm/core/shape.hpp"

namespace tilegemm::detail {

// Every tile in shared memory has rows of this many bytes, in which 16-byte pieces change places from row to row.
inline constexpr int swizzle_bytes = 128;

TILEGEMM_HOST_DEVICE constexpr int swizzled(int row, int piece) {
  return row * swizzle_bytes + (piece ^ (row & 7)) * vector_bytes;
}

// An input arrives in boxes of at most this many rows, each swizzle_bytes wide.
inline constexpr int box_side = 64;

// The block's named barriers. The mirror has one for each consumer warpgroup.
inline constexpr int consumers_barrier = 1;
inline constexpr int mirror_barriers = 2;
inline constexpr int block_product_barriers = 6;  // and all after it

// A tile that narrows does so in steps of this many columns.
inline constexpr int width_step = 16;

// The instruction's rows come in 64s, and its columns in 8s. A block that fits only the other way round swaps its
// inputs.
constexpr bool is_swapped(const Policy::Block& block) { return block.m % 64 != 0 && block.n % 64 == 0; }

// A stage holds Planes tiles of each input, and a thread keeps RegistersPerPair registers for two of its outputs.
template <int Rows, int Cols, int Depth, int GroupsDown, int GroupsAcross, bool Narrows, bool Swapped,
          class Instruction, Major A, Major B, int Planes, int RegistersPerPair, int Teams = 1>
struct WgmmaTileOf {
  using Wgmma = Instruction;
  using Element = typename Wgmma::Element;
  static constexpr int planes = Planes;
  // An input that the instruction cannot transpose is transposed by packing.
  static constexpr Major a_major = Wgmma::transposes ? A : Major::k;
  static constexpr Major b_major = Wgmma::transposes ? B : Major::k;

  static constexpr int rows = Rows;
  static constexpr int cols = Cols;  // the most, if it narrows at run time
  static constexpr bool narrows = Narrows;
  static constexpr bool swapped = Swapped;  // its rows are C's columns, and its A is the caller's B
  static constexpr int depth = Depth;
  // A step is one or two swizzles deep, and each such layer lies in the stage as a plane does.
  static constexpr int layer_depth = swizzle_bytes / bytes_of<Element>;
  static constexpr int layers = depth / layer_depth;
  // A block has so many teams, each with tiles of its own and with these warpgroups.
  static constexpr int teams = Teams;
  static constexpr int warpgroups = GroupsDown * GroupsAcross;
  static constexpr int consumers = warpgroups * arch::warpgroup_size;
  static constexpr int consumer_warps = consumers / warp_size;
  static constexpr int rows_per_warpgroup = rows / GroupsDown;
  static constexpr int cols_per_warpgroup = cols / GroupsAcross;
  static constexpr int strips = rows_per_warpgroup / 64;  // a warp's pieces of the tile, each of 16 rows
  static constexpr int strip_cols = round_up(cols_per_warpgroup, 64);
  using Sums = Array<typename Wgmma::Sum, strip_cols / 2>;
  static constexpr int sum_registers = strips * strip_cols / 4 * RegistersPerPair;

  static constexpr bool has_one_strip_a_row = strips == 1 && GroupsAcross == 1;

  // Whether two blocks fit a multiprocessor's registers.
  static constexpr bool is_light = teams * warpgroups == 1 && sum_registers <= 64;

  // Where a warp's warpgroup begins.
  static TILEGEMM_HOST_DEVICE constexpr int row_of(int warp) { return warp / 4 / GroupsAcross * rows_per_warpgroup; }
  static TILEGEMM_HOST_DEVICE constexpr int col_of(int warp) { return warp / 4 % GroupsAcross * cols_per_warpgroup; }

  static constexpr int a_bytes = rows * swizzle_bytes;
  // What the TMA brings of A in a step: so many layers, with so much in a row, and so many of its map's elements.
  static constexpr int a_layers = layers;
  static constexpr int a_row_bytes = swizzle_bytes;
  static constexpr int a_depth = depth;

  // The last of B's boxes may reach past the tile.
  static TILEGEMM_HOST_DEVICE constexpr int b_lines(int width) {
    return round_up(width, b_major == Major::k ? 32 : box_side);
  }

  static TILEGEMM_HOST_DEVICE constexpr int plane_bytes(int width = cols) {
    return a_bytes + b_lines(width) * swizzle_bytes;
  }

  static TILEGEMM_HOST_DEVICE constexpr int stage_bytes(int width = cols) {
    return planes * layers * plane_bytes(width);
  }
};

// A stage count is not part of the type, so tiles that differ only in that share a kernel.
template <class Tile, class Instruction, Major A, Major B, bool Narrows = false, int Planes = 1,
          int RegistersPerPair = 2>
using WgmmaTile =
    std::conditional_t<is_swapped({Tile::m, Tile::n}),
                       WgmmaTileOf<Tile::n, Tile::m, Tile::k, Tile::threads_n / 32, Tile::threads_m / 4, Narrows, true,
                                   Instruction, B, A, Planes, RegistersPerPair, Tile::teams>,
                       WgmmaTileOf<Tile::m, Tile::n, Tile::k, Tile::threads_m / 32, Tile::threads_n / 4, Narrows, false,
                                   Instruction, A, B, Planes, RegistersPerPair, Tile::teams>>;

}  // namespace tilegemm::detail
