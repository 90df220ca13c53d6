// The mma engine's operands and arithmetic for planes. Their elements are 16 bits wide: halves, or pairs of bytes.
#pragma once

#include "tilegemm/arch/tma.cuh"
#include "tilegemm/core/work.hpp"
#include "tilegemm/tile/mma_product.cuh"
#include "tilegemm/tile/plane_product.hpp"
#include "tilegemm/tile/tile_loader.cuh"

namespace tilegemm::detail {

// The tiles of so many planes, one after the other.
template <class PlaneTile, int Planes>
struct StackedTile {
  using Plane = PlaneTile;
  using Element = typename Plane::Element;
  static constexpr int spacing = Plane::bytes / bytes_of<Element>;
  static constexpr int bytes = Planes * Plane::bytes;
};

// A TileLoader for each plane.
template <class Tile, class Team, int Vector, int Planes>
class PlanesLoader {
  using Loader = TileLoader<typename Tile::Plane, Team, Vector, false, true>;

 public:
  TILEGEMM_DEVICE PlanesLoader(const auto& input, int batch, int64_t line, int k)
      : first_(input, batch, line, k), plane_stride_(input.plane_stride) {}

  [[nodiscard]] TILEGEMM_DEVICE bool is_plain(const Mask& mask, int k, int k_left) const {
    return first_.is_plain(mask, k, k_left);
  }

  TILEGEMM_DEVICE void copy_plain(__half* shared, int64_t ld, bool wanted, int share, int shares) const {
    TILEGEMM_UNROLL
    for (int i = 0; i < Planes; ++i)
      first_.moved_by(i * plane_stride_).copy_plain(shared + i * Tile::spacing, ld, wanted, share, shares);
  }

  TILEGEMM_DEVICE void copy_carefully(__half* shared, int64_t ld, const Mask& mask, int k, int k_left) const {
    TILEGEMM_NO_UNROLL
    for (int i = 0; i < Planes; ++i)
      first_.moved_by(i * plane_stride_).copy_carefully(shared + i * Tile::spacing, ld, mask, k, k_left);
  }

  TILEGEMM_DEVICE void advance(int64_t ld) { first_.advance(ld); }

 private:
  Loader first_;
  int64_t plane_stride_;
};

// An input that has been converted to planes. That applied its mask, so the loader need not.
template <Major M, int Planes>
struct PlanesOperand : GlobalOperand<__half, M, false> {
  int64_t plane_stride;

  template <class Tile, class Team, int Vector>
  using Loader = PlanesLoader<Tile, Team, Vector, Planes>;
};

// A method derives its block product from this, and adds `Params`, `start` and `finish`. With several planes it also
// reads and multiplies them.
template <class Mma, class TileType, Major MajorA, Major MajorB, int Planes>
class MmaPlaneProduct
    : public MmaProductOf<Mma, TileType, PlanesOperand<MajorA, Planes>, PlanesOperand<MajorB, Planes>> {
 public:
  using Tile = TileType;
  using A = PlanesOperand<MajorA, Planes>;
  using B = PlanesOperand<MajorB, Planes>;
  using Plane = MmaProductOf<Mma, Tile, A, B>;
  using TileA = StackedTile<typename Plane::TileA, Planes>;
  using TileB = StackedTile<typename Plane::TileB, Planes>;

  static constexpr ProductFacts facts = mma_plane_facts(Tile::spec(), Planes);

  using Plane::Plane;

  // A stage holds the planes from this one on.
  static TILEGEMM_DEVICE int plane_of(const Work& /*work*/) { return 0; }

  // These members mean what PlacedSums's do. The team is the whole block.
  static constexpr Policy::Grid team{Tile::m, Tile::n};
  static TILEGEMM_DEVICE int team_row() { return 0; }
  static TILEGEMM_DEVICE bool leads_team() { return arch::thread_index() == 0; }
  static TILEGEMM_DEVICE bool any_in_team(bool vote) { return arch::any_in_group<Tile::threads>(1, vote); }
};

}  // namespace tilegemm::detail
