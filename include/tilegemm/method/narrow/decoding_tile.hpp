// How a wgmma block holds narrow weights. They are the instruction's A, since only that may come from registers.
#pragma once

#include "tilegemm/tile/wgmma_tile.hpp"

namespace tilegemm::detail {

// A stage has one row of codes for each line of weights, and then the activations' layers.
template <int Lines, int Tokens, int Depth, int Warpgroups, bool Swapped, class Instruction, int Packed>
struct DecodingTile
    : WgmmaTileOf<Lines, Tokens, Depth, Warpgroups, 1, false, Swapped, Instruction, Major::k, Major::k, 1, 2> {
  static constexpr int a_layers = 1;
  static constexpr int a_row_bytes = Depth / Packed;
  static constexpr int a_depth = a_row_bytes;
  // Decoding is limited by latency, so it wants many warps.
  static constexpr bool is_light = Warpgroups <= 2 && Lines == 64 * Warpgroups && Tokens <= 32;

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): kernels take their tiles as templates
  static TILEGEMM_HOST_DEVICE constexpr int plane_bytes(int /*width*/ = 0) { return Tokens * swizzle_bytes; }

  static TILEGEMM_HOST_DEVICE constexpr int stage_bytes(int /*width*/ = 0) {
    return DecodingTile::a_bytes + DecodingTile::layers * plane_bytes();
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)
};

}  // namespace tilegemm::detail
