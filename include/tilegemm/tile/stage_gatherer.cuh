// Loads a gathered input, whose index the TMA cannot follow. Lanes copy its rows by cp.async, to where the TMA would
// put them. A warp can start a copy only every 30 clocks or so, so all the producers share the work.
#pragma once

#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/tile/team.cuh"
#include "tilegemm/tile/tma_loader.cuh"

namespace tilegemm::detail {

// Stands in for StageGatherer on an input that the TMA loads.
struct NoGatherer {
  TILEGEMM_DEVICE explicit NoGatherer(const auto&... /*all*/) {}
  static TILEGEMM_DEVICE void load_step(const auto&... /*all*/) {}
};

// Each thread makes one of these for each tile. It copies one vector in every 16th row of 128 bytes. If Ragged, a
// short step has its zeros first, as in a ragged map.
template <class Tile, bool OfA, bool Ragged>
class StageGatherer {
  using Threads = Team<gathering_warps * warp_size>;
  static constexpr bool k_major = (OfA ? Tile::a_major : Tile::b_major) == Major::k;
  static constexpr int element_bytes = bytes_of<typename Tile::Element>;
  static constexpr int row_spacing = gathering_warps * warp_size * vector_bytes / swizzle_bytes;
  static constexpr int tile_rows = !k_major ? box_side : OfA ? Tile::rows : Tile::cols;
  static constexpr int copies = ceil_div(tile_rows, row_spacing);
  // Rows are copied in bands of this many, which is what a narrowed stage rounds its room up to.
  static constexpr int band = 32;

 public:
  // Gathers so many lines from `line` on, over these values of k.
  TILEGEMM_DEVICE StageGatherer(const auto& operand, int batch, int64_t line, int lines, Range terms)
      : input_(operand.rows),
        first_(input_.matrix.of_batch(batch) + (k_major ? 0 : line * element_bytes) + own_piece() * vector_bytes),
        lines_(arch::uniform(
            input_.side.has_index() ? static_cast<int>(clamp<int64_t>(input_.matrix.rows - line, 0, lines)) : 0)),
        terms_(Ragged ? terms : Range{0, input_.matrix.cols}) {
    if constexpr (k_major) {
      look_up(line, 0, lines_);
      bool lacks_row = false;
      TILEGEMM_UNROLL
      for (int i = 0; i < copies; ++i) {
        // A line past the last reaches no output, so any row will do for it.
        if (row_spacing * i >= lines_ - own_row()) sources_[i] = 0;
        lacks_row |= static_cast<uint32_t>(sources_[i]) >= static_cast<uint32_t>(input_.side.other_size);
      }
      has_all_rows_ = !arch::any_in_warp(lacks_row);
    }
  }

  // Starts the thread's copies to a stage that is empty.
  TILEGEMM_DEVICE void load_step(uint32_t stage, int narrowed, int step) {
    TILEGEMM_NO_UNROLL
    for (int layer = 0; layer < Tile::layers && lines_ > 0; ++layer) {
      const uint32_t to =
          stage + (OfA ? 0 : Tile::a_bytes) + layer * plane_bytes_of<Tile>(narrowed) + swizzled(own_row(), own_piece());
      const uint32_t k = static_cast<uint32_t>(step) * Tile::depth + layer * Tile::layer_depth;
      const int depth = clamp(static_cast<int>(terms_.count - k), 0, Tile::layer_depth);
      if constexpr (k_major) {
        // A copy that may be of zeros takes twice as long to start.
        const char* const from = first_ + int64_t{k} * element_bytes;
        has_all_rows_&& depth == Tile::layer_depth ? copy<true>(to, from, depth, lines_)
                                                   : copy<false>(to, from, depth, lines_);
      } else {
        const int zeros = Ragged ? box_side - depth : 0;
        look_up(int64_t{terms_.first} + k - zeros, zeros, zeros + depth);
        prefetch_index(int64_t{k} + box_side + member_ % box_side);
        TILEGEMM_NO_UNROLL
        for (int left = 0; left < lines_; left += box_side)
          copy<false>(to + left * swizzle_bytes, first_ + left * element_bytes, lines_ - left, box_side);
      }
    }
  }

 private:
  [[nodiscard]] TILEGEMM_DEVICE int own_row() const { return member_ >> 3; }
  [[nodiscard]] TILEGEMM_DEVICE int own_piece() const { return member_ & 7; }

  // Each row of the tile from `begin` up to `end` is that much after `first` in the index. The others are zeros.
  TILEGEMM_DEVICE void look_up(int64_t first, int begin, int end) {
    // With one branch on the index's type for them all, the loads overlap.
    const auto read = [&]<class Index>(const Index* index) {
      TILEGEMM_UNROLL
      for (int i = 0; i < copies; ++i) {
        const int row = row_spacing * i;
        const Index source = row >= begin - own_row() && row < end - own_row() ? index[first + own_row() + row] : -1;
        sources_[i] = sizeof(Index) == 4 || source >> 31 == 0 ? static_cast<int>(source) : -1;
      }
    };
    const Integers& index = input_.side.index;
    index.bytes == 4 ? read(static_cast<const int32_t*>(index.data)) : read(static_cast<const int64_t*>(index.data));
  }

  TILEGEMM_DEVICE void prefetch_index(int64_t k) const {
    const Integers& index = input_.side.index;
    if (k < terms_.count) arch::prefetch_to_l1(static_cast<const char*>(index.data) + (terms_.first + k) * index.bytes);
  }

  // So many elements of each row exist. Rows after the first `used` reach no output.
  template <bool AllExist>
  TILEGEMM_DEVICE void copy(uint32_t to, const char* from, int elements, int used) const {
    const auto rows =
        static_cast<uint32_t>(own_piece() * vector_bytes < elements * element_bytes ? input_.side.other_size : 0);
    from = arch::opaque(from);  // or each copy would add its parts up again
    // With a constant, ptxas would take each address in three instructions, as if it could keep the product.
    const uint32_t ld = static_cast<uint32_t>(input_.matrix.ld) + (to >> 31U);
    TILEGEMM_UNROLL
    for (int i = 0; i < copies; ++i) {
      if (i > 0 && row_spacing * i % band == 0 && row_spacing * i >= used) break;
      if (row_spacing * (i + 1) > tile_rows && row_spacing * i + own_row() >= tile_rows) break;
      const auto source = static_cast<uint32_t>(sources_[i]);
      arch::copy_to_stage(to + row_spacing * i * swizzle_bytes, from + uint64_t{source} * ld,
                          AllExist || source < rows);
    }
  }

  int member_ = Threads::member_afresh();
  const GatheredRows& input_;
  const char* first_;
  int lines_;
  Range terms_;
  bool has_all_rows_ = false;
  int sources_[copies];
};

}  // namespace tilegemm::detail
