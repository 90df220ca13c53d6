// A producer's part in loading one input. The blocks of a cluster that share the input each load some of it for all.
#pragma once

#include "tilegemm/tile/ring.cuh"
#include "tilegemm/tile/tma_operand.hpp"

namespace tilegemm::detail {

// A whole warp makes and uses one of these for each tile. Its members then live in uniform registers, from which the
// TMA takes its operands.
template <Major M, bool Interleaved, bool Ragged>
class TmaLoader {
 public:
  // This block is sharer `index` of `count`, whose ranks in the cluster are `spacing` apart.
  struct Sharing {
    int rank = 0;
    int index = 0;
    int count = 1;
    int spacing = 1;
  };

  // Boxes beyond the matrix are left out, because the TMA is slow to fill them with zeros, and their lines reach no
  // output.
  TILEGEMM_DEVICE TmaLoader(const TmaSource& input, int batch, int64_t line, int tile_lines, Sharing sharing = {})
      : map_(input.of_batch(batch)),
        plane_(input.plane_of(batch)),
        line_(arch::uniform(static_cast<int>(line - input.first_line))),
        first_row_(sharing.index * input.box_rows),
        row_stride_(sharing.count * input.box_rows) {
    const auto inside = static_cast<unsigned>(clamp<int64_t>(input.end_line - line, 0, tile_lines));
    const unsigned box = M == Major::k ? input.box_rows : box_side;
    lines_ = arch::uniform(static_cast<int>((inside + box - 1) / box * box));
    const unsigned ranks = sharing.count == 1 ? 0U : sharing.count == 2 ? 1U | 1U << sharing.spacing : 0xFU;
    blocks_ = static_cast<uint16_t>(ranks << (sharing.rank - sharing.index * sharing.spacing));
  }

  TILEGEMM_DEVICE void skip_planes(int count) { plane_ += count; }

  // For a ragged map: k counts from the first of these, and past the last there are zeros.
  TILEGEMM_DEVICE void keep_to(Range terms) { terms_ = {arch::uniform(terms.first), arch::uniform(terms.count)}; }

  // The rows of one plane that this block receives, from all sharers together.
  [[nodiscard]] TILEGEMM_DEVICE int arriving_rows() const { return lines_; }

  // One lane calls this. The boxes may be `shifted` along the rows of memory.
  TILEGEMM_DEVICE void load(uint32_t tile, int k, int plane, uint32_t barrier, int shifted = 0) const {
    constexpr bool k_major = M == Major::k;
    TILEGEMM_NO_UNROLL
    for (int offset = k_major ? first_row_ : 0; offset < lines_; offset += k_major ? row_stride_ : box_side) {
      arch::BoxCorner corner{k_major ? k : line_ + offset, k_major ? line_ + offset : k + first_row_, plane_ + plane};
      corner.col += shifted;
      if constexpr (Interleaved) corner = {k, 0, corner.plane + (corner.row >> 1)};
      if constexpr (Ragged) corner = in_ragged_map(corner.col, k, first_row_, terms_);
      arch::load_box(tile + (offset + (k_major ? 0 : first_row_)) * swizzle_bytes, map_, corner, barrier, blocks_);
    }
  }

 private:
  const arch::TensorMap& map_;
  int plane_;
  int line_;
  int first_row_;
  int row_stride_;
  int lines_;
  uint16_t blocks_;
  Range terms_;
};

// These take the bytes of a plane at the width that the tile has at run time.
template <class Tile>
TILEGEMM_DEVICE int plane_bytes_of(int narrowed) {
  return Tile::narrows ? narrowed : Tile::plane_bytes;
}

template <class Tile>
TILEGEMM_DEVICE int stage_bytes_of(int narrowed) {
  return Tile::narrows ? Tile::planes * Tile::layers * narrowed : Tile::stage_bytes;
}

// Starts to load so many planes to `offset` in the next stage, which must be empty.
template <class Tile, int Planes, int RowBytes = swizzle_bytes, class Loader>
TILEGEMM_DEVICE void fill_stage(const Loader& loader, StageRing& stages, int narrowed, int offset, int k) {
  if (arch::is_elected()) {
    arch::arrive_expecting(stages.full_barrier(), Planes * loader.arriving_rows() * RowBytes);
    const uint32_t tile = arch::shared_address(stages.stage()) + offset;
    TILEGEMM_UNROLL
    for (int i = 0; i < Planes; ++i)
      loader.load(tile + i * plane_bytes_of<Tile>(narrowed), k + i / Tile::planes * Tile::layer_depth, i % Tile::planes,
                  stages.full_barrier());
  }
  stages.advance();
}

template <class Tile, bool OfA, class Loader>
TILEGEMM_DEVICE void load_step(const Loader& loader, StageRing& stages, int narrowed, int step) {
  fill_stage<Tile, Tile::planes*(OfA ? Tile::a_layers : Tile::layers), OfA ? Tile::a_row_bytes : swizzle_bytes>(
      loader, stages, narrowed, OfA ? 0 : Tile::a_bytes, step * (OfA ? Tile::a_depth : Tile::depth));
}

}  // namespace tilegemm::detail
