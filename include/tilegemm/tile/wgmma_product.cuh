// The wgmma engine's arithmetic on inputs that the tensor cores take as they are.
#pragma once

#include "tilegemm/core/work.hpp"
#include "tilegemm/tile/wgmma_tile.hpp"

namespace tilegemm::detail {

// Starts sums += a * b over the depth of a stage, or sums = a * b if Fresh.
template <class Tile, bool Fresh = false, int Width = Tile::cols_per_warpgroup>
TILEGEMM_DEVICE void multiply_tiles(typename Tile::Sums& sums, uint32_t a, uint32_t b) {
  using Wgmma = typename Tile::Wgmma;
  constexpr bool transpose_a = Tile::a_major == Major::line;
  constexpr bool transpose_b = Tile::b_major == Major::line;
  // An instruction takes 32 bytes of k: across the rows, or 16 rows down.
  constexpr uint32_t a_step = transpose_a ? 16 * swizzle_bytes : 32;
  constexpr uint32_t b_step = transpose_b ? 16 * swizzle_bytes : 32;
  arch::wgmma<Wgmma, Width, transpose_a, transpose_b, !Fresh>(sums.values, arch::tile_descriptor(a, 0),
                                                              arch::tile_descriptor(b, 0));
  TILEGEMM_UNROLL
  for (int i = 1; i < swizzle_bytes / 32; ++i) {
    arch::wgmma<Wgmma, Width, transpose_a, transpose_b>(sums.values, arch::tile_descriptor(a, i * a_step),
                                                        arch::tile_descriptor(b, i * b_step));
  }
}

// The consumers make one of these for each tile. A method may bring its own, with the same members.
template <class TileType>
struct WgmmaProduct {
  using Tile = TileType;
  struct Params {};

  // Steps that may still be running when the next one starts.
  static constexpr int steps_in_flight = 1;
  // Whether sums over parts of k may be added up afterwards.
  static constexpr bool is_additive = true;
  // Whether it looks at sums outside C, whose lines must then arrive as zeros.
  static constexpr bool reads_all_sums = false;

  typename Tile::Sums sums[Tile::strips] = {};

  // Before a consumer's first tile, and after its last.
  static TILEGEMM_DEVICE void open(int /*warp*/) {}
  static TILEGEMM_DEVICE void close(int /*warp*/) {}

  // An input's producer calls this as it starts on a tile.
  static TILEGEMM_DEVICE void prefetch(const Params& /*params*/, bool /*of_a*/, const Work& /*work*/) {}

  // On the first Width columns, which are all of them unless the tile narrows.
  template <int Width>
  TILEGEMM_DEVICE void begin_step(uint32_t a, uint32_t b, int plane_bytes, int /*warp*/) {
    arch::begin_wgmma_group();
    TILEGEMM_UNROLL
    for (int i = 0; i < Tile::layers * Tile::strips; ++i) {
      const int layer = i / Tile::strips * plane_bytes;
      multiply_tiles<Tile, false, Width>(sums[i % Tile::strips], a + layer + i % Tile::strips * 64 * swizzle_bytes,
                                         b + layer);
    }
    arch::commit_wgmma_group();
  }

  TILEGEMM_DEVICE void end_step() {}

  // After the last step has been waited for.
  TILEGEMM_DEVICE void settle() {
    TILEGEMM_UNROLL
    for (int i = 0; i < Tile::strips; ++i) arch::pin(sums[i]);
  }

  // Whether the sums, now complete, are to be stored.
  static TILEGEMM_DEVICE bool finish(const Params& /*params*/, const Work& /*work*/, int /*warp*/) { return true; }
};

}  // namespace tilegemm::detail
