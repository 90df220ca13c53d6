// A producer's part in loading one input. The blocks of a cluster that share the input each load some of it for all.
#pragma once

#include "tilegemm/tile/tma_operand.hpp"

namespace tilegemm::detail {

template <Major M, int Lines>
class TmaLoader {
 public:
  // Sharer `index` of `count`, whose ranks in the cluster are `spacing` apart.
  TILEGEMM_DEVICE TmaLoader(const TmaSource& input, int rank, int index, int count, int spacing)
      : input_(input), first_row_(index * input.box_rows), row_stride_(count * input.box_rows) {
    const unsigned ranks = count == 1 ? 0U : count == 2 ? 1U | 1U << spacing : 0xFU;
    blocks_ = static_cast<uint16_t>(ranks << (rank - index * spacing));
  }

  // How many lines arrive of the tile that begins at `line`. Boxes beyond the matrix are left out, because the TMA
  // is slow to fill them with zeros, and their lines reach no output.
  [[nodiscard]] TILEGEMM_DEVICE int arriving_lines(int64_t line) const {
    const int64_t inside = input_.end_line - line;
    if (inside >= Lines) return Lines;
    return round_up(static_cast<int>(max<int64_t>(inside, 0)), M == Major::k ? input_.box_rows : box_side);
  }

  TILEGEMM_DEVICE void load(uint32_t tile, int64_t line, int lines, int k, int plane, uint32_t barrier) const {
    constexpr bool k_major = M == Major::k;
    TILEGEMM_NO_UNROLL
    for (int offset = k_major ? first_row_ : 0; offset < lines; offset += k_major ? row_stride_ : box_side) {
      const auto at = static_cast<int>(line - input_.first_line + offset);
      const arch::BoxCorner corner{k_major ? k : at, k_major ? at : k + first_row_, plane};
      arch::load_box(tile + (offset + (k_major ? 0 : first_row_)) * swizzle_bytes, input_.map, corner, barrier,
                     blocks_);
    }
  }

 private:
  const TmaSource& input_;
  int first_row_;
  int row_stride_;
  uint16_t blocks_;
};

}  // namespace tilegemm::detail
