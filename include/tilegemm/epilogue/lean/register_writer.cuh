// Stores a tiny tile from the registers that hold its sums, two neighbours at a time.
#pragma once

#include "tilegemm/epilogue/lean/warp_tile.cuh"

namespace tilegemm::detail {

template <class Tile, class Sink>
class RegisterWriter {
  using Out = typename Sink::Out;
  using Sum = typename Sink::Scalar;

  static constexpr int pairs = min(Tile::cols, max_register_exit_cols) / 4;

 public:
  TILEGEMM_DEVICE explicit RegisterWriter(const WarpTile<Tile, Sink>& tile) : tile_(tile) {}

  TILEGEMM_DEVICE void prepare() {
    const Sink& sink = tile_.sink;
    TILEGEMM_UNROLL
    for (int i = 0; i < 2; ++i) rows_[i] = arch::opaque(tile_.offset_in(sink.c, cell_of(i)));
    if constexpr (Sink::Operands::has_any) tile_.prefetch();
    if (sink.beta == 0) return;
    TILEGEMM_UNROLL
    for (int i = 0; i < pairs; ++i) {
      if (tile_.is_used(cell_of(i))) old_[i] = arch::load_array<2>(place_of(i));
    }
  }

  TILEGEMM_DEVICE void store(const typename Tile::Sums& sums) const {
    TILEGEMM_UNROLL
    for (int i = 0; i < pairs; ++i) {
      const Array<Sum, 2> pair{{sums[2 * i], sums[2 * i + 1]}};
      if (tile_.is_used(cell_of(i)))
        arch::store_array(place_of(i),
                          convert_array<Out>(tile_.sink.template finish<true>(pair, old_[i], tile_.in_c(cell_of(i)))));
    }
  }

 private:
  [[nodiscard]] TILEGEMM_DEVICE Cell cell_of(int pair) const {
    const unsigned lane = Team<warp_size>::member();
    return {16 * tile_.warp + static_cast<int>(lane / 4) + pair % 2 * 8, static_cast<int>(lane % 4 * 2) + pair / 2 * 8};
  }

  [[nodiscard]] TILEGEMM_DEVICE Out* place_of(int pair) const {
    return tile_.sink.c.data + rows_[pair % 2] + pair / 2 * 8;
  }

  const WarpTile<Tile, Sink>& tile_;
  int64_t rows_[2] = {};  // the offsets of the lane's first pair in each
  Array<Out, 2> old_[pairs] = {};
};

}  // namespace tilegemm::detail
