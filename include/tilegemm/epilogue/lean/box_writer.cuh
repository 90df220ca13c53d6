// Rounds a tile to 16 bits in registers, and lets the TMA store it. If beta is not 0, the TMA first brings C's entries
// to the same boxes. A warp has boxes of its own, 64 columns wide; but a swapped tile's would be too narrow, so there a
// warpgroup shares one.
#pragma once

#include "tilegemm/arch/mma.cuh"
#include "tilegemm/epilogue/lean/warp_tile.cuh"
#include "tilegemm/epilogue/tma_sink.hpp"

namespace tilegemm::detail {

template <class Tile, class Sink>
class BoxWriter {
  using Out = typename Sink::Out;
  using Warp = Team<warp_size>;

 public:
  // The second map is for a last box that is narrower.
  TILEGEMM_DEVICE BoxWriter(const WarpTile<Tile, Sink>& tile, const arch::TensorMap (&maps)[2])
      : tile_(tile), maps_(maps) {}

  TILEGEMM_DEVICE void prepare() const {
    if (tile_.warp < (Tile::swapped ? 1 : 2) && arch::is_elected()) arch::prefetch(maps_[tile_.warp]);
    if (tile_.sink.beta != 0) tile_.stages_in_ring() ? tile_.prefetch() : fetch();
  }

  TILEGEMM_DEVICE void store(const typename Tile::Sums& sums) const {
    if (tile_.stages_in_ring()) arch::sync_group<Tile::consumers>(consumers_barrier);
    if (cols() == 0) return;
    if (tile_.sink.beta == 0) {
      send<false>(sums);
    } else {
      if (tile_.stages_in_ring()) fetch();
      arch::wait_for_phase(tile_.barrier_of(leader()), 0);
      send<true>(sums);
    }
    // Shared memory must outlive the stores that read it.
    arch::wait_for_box_stores<0>();
  }

 private:
  // The warp that moves this one's boxes.
  [[nodiscard]] TILEGEMM_DEVICE int leader() const { return Tile::swapped ? tile_.warp & ~3 : tile_.warp; }
  [[nodiscard]] TILEGEMM_DEVICE int cols() const {
    return 16 * leader() < tile_.work.used_rows ? tile_.work.used_cols : 0;
  }

  // The offset in shared memory of the box that begins with this column.
  [[nodiscard]] TILEGEMM_DEVICE int offset_of(int col) const {
    const int width = Tile::swapped ? tile_.output.width : (tile_.output.width + box_side - 1) & -box_side;
    return tile_.output.staging_at + (leader() * width + col) * output_box_rows * bytes_of<Out>;
  }

  [[nodiscard]] TILEGEMM_DEVICE uint32_t address_of(int col) const {
    return arch::shared_address(tile_.shared) + offset_of(col);
  }

  [[nodiscard]] TILEGEMM_DEVICE const arch::TensorMap& map_of(int col) const {
    return maps_[!Tile::swapped && col + box_side > tile_.output.width ? 1 : 0];
  }

  [[nodiscard]] TILEGEMM_DEVICE arch::BoxCorner corner_of(int col) const {
    const Coord at = tile_.in_c({16 * leader(), col});
    return {static_cast<int>(at.col), static_cast<int>(at.row), tile_.work.batch};
  }

  TILEGEMM_DEVICE void fetch() const {
    if (cols() == 0 || tile_.warp != leader() || !arch::is_elected()) return;
    const int width = tile_.output.width;
    const uint32_t barrier = tile_.barrier_of(leader());
    const int entries =
        Tile::swapped ? box_side * width : output_box_rows * min((cols() + box_side - 1) & -box_side, width);
    arch::arrive_expecting(barrier, entries * bytes_of<Out>);
    TILEGEMM_NO_UNROLL
    for (int col = 0; col < (Tile::swapped ? 1 : cols()); col += box_side)
      arch::load_box(address_of(col), map_of(col), corner_of(col), barrier, 0);
  }

  // Puts 16 columns in their box.
  template <bool WithBeta>
  TILEGEMM_DEVICE void put(const typename Tile::Sums& sums, int col) const {
    const unsigned lane = Warp::member();
    const int offset = Tile::swapped
                           ? offset_of(0) + col * swizzle_bytes +
                                 swizzled(static_cast<int>(lane / 16 * 8 + lane % 8),
                                          (tile_.warp & 3) * 2 + static_cast<int>(lane / 8 % 2))
                           : offset_of(col & -box_side) + swizzled(static_cast<int>(lane % 16),
                                                                   col % box_side / 8 + static_cast<int>(lane / 16));
    Array<float, 8> values;
    TILEGEMM_UNROLL
    for (int i = 0; i < 8; ++i) values[i] = tile_.sink.alpha * sums[col / 2 + i];
    if constexpr (WithBeta) {
      const auto old = arch::bit_cast<Array<Out, 8>>(arch::load_matrices<4, Tile::swapped>(tile_.shared + offset));
      TILEGEMM_UNROLL
      for (int i = 0; i < 8; ++i) values[i] += tile_.sink.beta * convert<float>(old[i]);
    }
    arch::store_matrices<Tile::swapped>(arch::shared_address(tile_.shared) + offset,
                                        arch::bit_cast<Array<uint32_t, 4>>(convert_array<Out>(values)));
  }

  template <bool WithBeta>
  TILEGEMM_DEVICE void send(const typename Tile::Sums& sums) const {
    if constexpr (Tile::swapped) {
      TILEGEMM_UNROLL
      for (int col = 0; col < Tile::cols; col += 16) {
        if (col >= cols()) break;
        put<WithBeta>(sums, col);
      }
      arch::publish_shared_writes();
      arch::sync_group<arch::warpgroup_size>(warpgroup_barriers + tile_.warp / 4);
      if (tile_.warp == leader() && arch::is_elected()) arch::store_box(maps_[0], corner_of(0), address_of(0));
    } else {
      TILEGEMM_UNROLL
      for (int first = 0; first < Tile::cols; first += box_side) {
        if (first >= cols()) break;
        TILEGEMM_UNROLL
        for (int col = first; col < min(first + box_side, Tile::cols); col += 16) put<WithBeta>(sums, col);
        arch::publish_shared_writes();
        Warp::sync();
        if (arch::is_elected()) arch::store_box(map_of(first), corner_of(first), address_of(first));
      }
    }
  }

  const WarpTile<Tile, Sink>& tile_;
  const arch::TensorMap (&maps_)[2];
};

}  // namespace tilegemm::detail
