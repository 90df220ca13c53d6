// A sink, with what the TMA needs to store its matrix.
#pragma once

#include "tilegemm/core/device_matrix.hpp"
#include "tilegemm/core/work.hpp"
#include "tilegemm/tile/tma_operand.hpp"

namespace tilegemm::detail {

// A warp sends C to the TMA in boxes of this many rows.
inline constexpr int output_box_rows = 16;
inline constexpr int output_box_bytes = output_box_rows * swizzle_bytes;

// The boxes that a warp has room for. Tall or deep tiles need the memory for their stages.
constexpr int staging_boxes(int warpgroups, int layers) { return warpgroups > 2 || layers > 1 ? 1 : 2; }

// Which boxes of C may leave through the TMA.
enum class MappedBoxes { none, whole, all };

template <bool Wanted>
struct AddendSource : TmaSource {};

template <>
struct AddendSource<false> {};

// A producer fetches what the sink reads as it does the inputs: after a tile's last step, each box-wide panel of C and
// then of the addend takes one stage of the ring.
template <class Sink>
struct TmaSink {
  static constexpr bool has_addend = Sink::Operands::has_addend;
  static constexpr int box_cols = swizzle_bytes / bytes_of<typename Sink::Out>;

  arch::TensorMap tail;  // C in boxes as narrow as a ragged tile's last
  BatchMap c;
  TmaSource old;  // C again, in taller boxes
  AddendSource<has_addend> addend;
  MappedBoxes mapped;
  bool has_tail;
  Sink sink;

  // Whether any of the work's boxes may leave through the TMA. The blocks of a cluster agree on this.
  [[nodiscard]] TILEGEMM_DEVICE bool maps(const Work& work) const {
    if (mapped == MappedBoxes::none || work.slice >= 0) return false;
    return c.each == nullptr || rows_aligned(sink.c.of_batch(work.batch), 0, vector_bytes);
  }

  [[nodiscard]] TILEGEMM_DEVICE bool fetches() const {
    if constexpr (Sink::is_mapped) {
      return has_addend || sink.beta != 0;
    } else {
      return false;
    }
  }

  // Only a tile that a mask keeps whole is fetched.
  [[nodiscard]] TILEGEMM_DEVICE bool keeps(int64_t row, int64_t col, int rows, int cols) const {
    return !Sink::masked || sink.c.mask.stores_all(row - col, rows, cols);
  }

  // How many of a block's first columns a mask keeps whole.
  [[nodiscard]] TILEGEMM_DEVICE int kept_cols(int64_t row, int64_t col, int rows, int cols) const {
    if (keeps(row, col, rows, cols)) return cols;
    return sink.c.mask.side == Structure::lower ? static_cast<int>(max<int64_t>(row - col, 0)) : 0;
  }
};

}  // namespace tilegemm::detail
