// An input of lines x k that the TMA loads. Plain C++, so that host tests reach its arithmetic.
#pragma once

#include "tilegemm/arch/tma.cuh"
#include "tilegemm/core/device_matrix.hpp"
#include "tilegemm/tile/wgmma_tile.hpp"

namespace tilegemm::detail {

// A map for a strided batch, or for a pointer array one in global memory for each matrix.
struct BatchMap {
  arch::TensorMap map = {};
  const arch::TensorMap* each = nullptr;
  int planes_per_batch = 0;  // 0 when all batches share one matrix

  [[nodiscard]] TILEGEMM_DEVICE const arch::TensorMap& of_batch(int batch) const {
    return each == nullptr ? map : each[batch * planes_per_batch];
  }

  [[nodiscard]] TILEGEMM_DEVICE int plane_of(int batch) const { return each == nullptr ? batch * planes_per_batch : 0; }

  // Before a block's first use of a batch's map.
  TILEGEMM_DEVICE void acquire(int batch) const {
    if (each != nullptr) arch::acquire_map(of_batch(batch));
  }
};

struct TmaSource : BatchMap {
  int first_line = 0;    // the line of the input at which the map begins
  int64_t end_line = 0;  // nothing from this line on is needed
  int box_rows = box_side;
  int k = 0;
  Mask mask = {};
};

template <Major M, bool Interleaved = false, bool Ragged = false>
class TmaLoader;

template <Major M, bool Masked, bool Interleaved, bool Ragged>
struct TmaOperand : TmaSource {
  static constexpr bool masked = Masked;

  using Loader = TmaLoader<M, Interleaved, Ragged>;
};

// An input whose rows of memory go through an index, which the TMA cannot follow. With one its map has no lines, and
// without one the map has a copy.
struct alignas(arch::TensorMap) GatheredRows {
  DeviceMatrix<const char> matrix;  // its sizes count elements, and its strides bytes
  IndexedSide side;
};

template <Major M, bool Ragged>
struct GatheredTmaOperand : TmaOperand<M, false, false, Ragged> {
  GatheredRows rows;
};

template <class Operand>
concept IsGathered = requires(Operand operand) { operand.rows; };

// The corner of a box that begins so many rows into a step, where groups cut k.
TILEGEMM_HOST_DEVICE arch::BoxCorner in_ragged_map(int line, int k, int row, Range terms) {
  return {line, row + clamp(terms.count - k, 0, box_side) - box_side, terms.first + min(k, terms.count)};
}

// The blocks that share an input take turns along the lines if rows lie along k, and otherwise each take a part of k.
constexpr int input_box_rows(Major major, int64_t lines, int tile_lines, int sharers, bool in_one_box = false) {
  if (major == Major::mn) return box_side / sharers;
  const auto needed = static_cast<int>(min<int64_t>(lines, tile_lines));
  if (in_one_box) return round_up(ceil_div(needed, sharers), 8);
  // Boxes of 64 would overrun a ragged tile's room.
  if (tile_lines % box_side != 0) return round_up(ceil_div(needed, max(sharers, needed > box_side ? 2 : 1)), 8);
  return min(box_side, round_up(ceil_div(needed, sharers), 8));
}

}  // namespace tilegemm::detail
