// An input of lines x k that the TMA loads. Plain C++, so that host tests reach its arithmetic.
#pragma once

#include "tilegemm/arch/tma.cuh"
#include "tilegemm/tile/wgmma_tile.hpp"

namespace tilegemm::detail {

struct TmaSource {
  arch::TensorMap map = {};
  int first_line = 0;    // the map's
  int64_t end_line = 0;  // beyond which nothing is needed
  int box_rows = box_side;
  int planes_per_batch = 0;  // 0 when all batches share one matrix
  int k = 0;
  Mask mask = {};
};

template <Major M, int Lines>
class TmaLoader;

template <Major M, bool Masked>
struct TmaOperand : TmaSource {
  static constexpr bool masked = Masked;

  template <int Lines>
  using Loader = TmaLoader<M, Lines>;
};

// The blocks that share an input take turns along the lines if rows lie along k, and otherwise each take a part of k.
constexpr int input_box_rows(Major major, int64_t lines, int tile_lines, int sharers) {
  if (major == Major::line) return box_side / sharers;
  return min(box_side, round_up(ceil_div(static_cast<int>(min<int64_t>(lines, tile_lines)), sharers), 8));
}

}  // namespace tilegemm::detail
