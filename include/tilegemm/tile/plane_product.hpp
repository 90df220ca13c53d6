// Some methods copy each input into planes of narrow numbers, multiply those, and then look at the sums. This is all
// that an engine knows of such a product.
#pragma once

#include "tilegemm/tile/product_facts.hpp"
#include "tilegemm/tile/wgmma_tile.hpp"

namespace tilegemm::detail {

// No older GPU has kernels for planes.
inline constexpr Target planes_need{80};

struct PlaneProduct {
  Family on_wgmma;
  Family on_mma;
  ElementType element;    // the type of a plane's entries
  int planes;             // how many planes of each input a stage holds
  int sums;               // how many entries of C a thread holds
  int registers_per_sum;  // on wgmma, whose accumulators are as large as the tile
};

// The variants of a wgmma kernel. It may take one input as it is, and split that in its registers.
enum SplitInRegisters { splits_neither, splits_a, splits_b };

// Only the instruction's A can come from registers, so a tile that splits B is swapped.
constexpr WgmmaTileSpec wgmma_plane_tile(const KernelSpec& spec, const PlaneProduct& product) {
  WgmmaTileSpec tile = wgmma_tile_of(spec.tile, element_bytes(product.element), spec.signature.a_major,
                                     spec.signature.b_major, product.planes, 2 * product.registers_per_sum);
  if (spec.variant == splits_b) {
    tile.swapped = true;
    swap_values(tile.a_major, tile.b_major);
  }
  return tile;
}

// On mma a pair of bytes moves as a half does, so the tile's depth counts 16 bits.
constexpr ProductFacts mma_plane_facts(const TileSpec& tile, int planes) {
  ProductFacts facts = mma_facts(tile, ElementType::f16, false);
  facts.stage_bytes *= planes;
  facts.registers += 96 * (planes - 1);
  facts.loops_tightly = true;
  facts.needs = planes_need;
  return facts;
}

}  // namespace tilegemm::detail
