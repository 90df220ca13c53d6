// How a wgmma block holds a tile: its stages in shared memory, and its sums. Plain C++, so that host code can plan
// with it.
#pragma once

#include "tilegemm/arch/wgmma.cuh"
#include "tilegemm/core/kernel_spec.hpp"

namespace tilegemm::detail {

// Every tile in shared memory has rows of this many bytes, in which 16-byte pieces change places from row to row.
inline constexpr int swizzle_bytes = 128;

TILEGEMM_HOST_DEVICE constexpr int swizzled(int row, int piece) {
  return row * swizzle_bytes + (piece ^ (row & 7)) * vector_bytes;
}

// An input arrives in boxes of at most this many rows, each swizzle_bytes wide.
inline constexpr int box_side = 64;

// The block's named barriers. Each consumer warpgroup has one of its own.
inline constexpr int consumers_barrier = 1;
inline constexpr int warpgroup_barriers = 2;
inline constexpr int block_product_barriers = 6;  // this one and all after it are free for the block product

inline constexpr int max_wgmma_stages = 12;

// A kernel that gathers an input has so many producer warps, and all of them copy its rows.
inline constexpr int gathering_warps = 4;

// Whether those warps can gather such a tile. They hold the index of a k-major one in their few registers.
constexpr bool can_gather(Major major, int lines) { return major == Major::mn || lines <= 128; }

// A tile that narrows does so in steps of this many columns.
inline constexpr int width_step = 16;

// Whether no narrower tile covers n columns in as few. Whole boxes load and store fastest, so they are always worth a
// try, and they need no swap.
constexpr bool is_worth_trying(int width, int n, bool swapped) {
  const bool wasteful = width > width_step && ceil_div(n, width - width_step) == ceil_div(n, width);
  return width % box_side == 0 ? !swapped && !(wasteful && width - box_side >= n) : !wasteful;
}

// The instruction's rows come in 64s, and its columns in 8s. A block that fits only the other way round swaps its
// inputs.
constexpr bool is_swapped(const Policy::Block& block) { return block.m % 64 != 0 && block.n % 64 == 0; }

// A wgmma tile as a value. Its rows and columns are the instruction's, which are not C's if it is swapped.
struct WgmmaTileSpec {
  int rows;
  int cols;  // the most, if it narrows at run time
  int depth;
  int groups_down;
  int groups_across;
  bool narrows;
  bool swapped;  // its rows are C's columns, and its A is the caller's B
  int element_bytes;
  Major a_major;
  Major b_major;
  int planes = 1;              // the tiles of each input in a stage
  int registers_per_pair = 2;  // the registers that a thread keeps for two of its outputs
  int teams = 1;               // each team has tiles of its own, and all these warpgroups
  // If not 0, A is narrow weights with so many codes in a byte. A stage then has one row of codes for each of their
  // lines, and after those B's layers.
  int packed_weights = 0;

  // A step is one or two swizzles deep, and each such layer lies in the stage as a plane does.
  [[nodiscard]] constexpr int layers() const { return depth * element_bytes / swizzle_bytes; }
  [[nodiscard]] constexpr int warpgroups() const { return groups_down * groups_across; }
  [[nodiscard]] constexpr int consumer_warps() const { return warpgroups() * arch::warpgroup_size / warp_size; }
  [[nodiscard]] constexpr int cols_per_warpgroup() const { return cols / groups_across; }

  // A warp's pieces of the tile, each of 16 rows.
  [[nodiscard]] constexpr int strips() const { return rows / groups_down / 64; }
  [[nodiscard]] constexpr int strip_cols() const { return round_up(cols_per_warpgroup(), 64); }
  [[nodiscard]] constexpr int sum_registers() const { return strips() * strip_cols() / 4 * registers_per_pair; }
  [[nodiscard]] constexpr bool has_one_strip_a_row() const { return strips() == 1 && groups_across == 1; }

  // Whether two blocks fit a multiprocessor's registers. Decoding is limited by latency, so it wants many warps.
  [[nodiscard]] constexpr bool is_light() const {
    if (packed_weights > 0) return warpgroups() <= 2 && strips() == 1 && cols <= 32;
    return teams * warpgroups() == 1 && sum_registers() <= 64;
  }

  // What the TMA brings of A in each row.
  [[nodiscard]] constexpr int a_row_bytes() const {
    return packed_weights > 0 ? depth / packed_weights : swizzle_bytes;
  }

  // The last of B's boxes may reach past the tile.
  [[nodiscard]] constexpr int b_lines(int width) const { return round_up(width, b_major == Major::k ? 32 : box_side); }

  [[nodiscard]] constexpr int plane_bytes(int width) const {
    return (packed_weights > 0 ? cols : rows + b_lines(width)) * swizzle_bytes;
  }

  [[nodiscard]] constexpr int stage_bytes(int width) const {
    return (packed_weights > 0 ? rows * swizzle_bytes : 0) + planes * layers() * plane_bytes(width);
  }
};

// Only 16-bit tiles can be transposed by the instruction. Other inputs are transposed by packing.
constexpr WgmmaTileSpec wgmma_tile_of(const TileSpec& tile, int element_bytes, Major a, Major b, int planes = 1,
                                      int registers_per_pair = 2) {
  const bool swapped = is_swapped(tile.block);
  if (element_bytes != 2) a = b = Major::k;
  return {swapped ? tile.block.n : tile.block.m,
          swapped ? tile.block.m : tile.block.n,
          tile.block.k,
          (swapped ? tile.threads.n : tile.threads.m) / 32,
          (swapped ? tile.threads.m : tile.threads.n) / 4,
          tile.narrows,
          swapped,
          element_bytes,
          swapped ? b : a,
          swapped ? a : b,
          planes,
          registers_per_pair,
          tile.teams};
}

// The same as the type that kernels take.
template <class Instruction, int Rows, int Cols, int Depth, int GroupsDown, int GroupsAcross, bool Narrows,
          bool Swapped, Major A, Major B, int Planes, int RegistersPerPair, int Teams, int PackedWeights>
struct WgmmaTileOf {
  using Wgmma = Instruction;
  using Element = typename Wgmma::Element;
  static constexpr WgmmaTileSpec spec{
      Rows, Cols, Depth,  GroupsDown,       GroupsAcross, Narrows,      Swapped, bytes_of<Element>,
      A,    B,    Planes, RegistersPerPair, Teams,        PackedWeights};
  static constexpr int planes = Planes;
  static constexpr Major a_major = A;
  static constexpr Major b_major = B;
  static constexpr int rows = Rows;
  static constexpr int cols = Cols;
  static constexpr bool narrows = Narrows;
  static constexpr bool swapped = Swapped;
  static constexpr int depth = Depth;
  static constexpr int layer_depth = swizzle_bytes / bytes_of<Element>;
  static constexpr int layers = spec.layers();
  static constexpr int teams = Teams;
  static constexpr int warpgroups = spec.warpgroups();
  static constexpr int consumer_warps = spec.consumer_warps();
  static constexpr int consumers = consumer_warps * warp_size;
  static constexpr int rows_per_warpgroup = rows / GroupsDown;
  static constexpr int cols_per_warpgroup = spec.cols_per_warpgroup();
  static constexpr int strips = spec.strips();
  static constexpr int strip_cols = spec.strip_cols();
  static constexpr int sum_registers = spec.sum_registers();
  static constexpr bool has_one_strip_a_row = spec.has_one_strip_a_row();
  static constexpr bool is_light = spec.is_light();
  using Sums = Array<typename Wgmma::Sum, strip_cols / 2>;

  // These sizes are those of the tile at its full width.
  static constexpr int a_bytes = rows * swizzle_bytes;
  static constexpr int b_lines = spec.b_lines(cols);
  static constexpr int plane_bytes = spec.plane_bytes(cols);
  static constexpr int stage_bytes = spec.stage_bytes(cols);

  // What the TMA brings of A in a step: so many layers, with so much in a row, and so many of its map's elements.
  static constexpr int a_layers = PackedWeights > 0 ? 1 : layers;
  static constexpr int a_row_bytes = spec.a_row_bytes();
  static constexpr int a_depth = PackedWeights > 0 ? a_row_bytes : depth;

  // The row and the column of the tile at which a warp's warpgroup begins.
  static TILEGEMM_HOST_DEVICE constexpr int row_of(int warp) { return warp / 4 / GroupsAcross * rows_per_warpgroup; }
  static TILEGEMM_HOST_DEVICE constexpr int col_of(int warp) { return warp / 4 % GroupsAcross * cols_per_warpgroup; }
};

template <class Instruction, WgmmaTileSpec T>
struct WgmmaTileFor
    : std::type_identity<
          WgmmaTileOf<Instruction, T.rows, T.cols, T.depth, T.groups_down, T.groups_across, T.narrows, T.swapped,
                      T.a_major, T.b_major, T.planes, T.registers_per_pair, T.teams, T.packed_weights>> {};

template <class Instruction, WgmmaTileSpec T>
using WgmmaTile = typename WgmmaTileFor<Instruction, T>::type;

}  // namespace tilegemm::detail
