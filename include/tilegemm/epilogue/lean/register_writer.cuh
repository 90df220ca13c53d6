// Stores a tiny tile from the registers that hold its sums. Two of those are neighbours in C, unless it is swapped.
#pragma once

#include "tilegemm/epilogue/lean/warp_tile.cuh"

namespace tilegemm::detail {

template <class Tile, class Sink>
class RegisterWriter {
  using Out = typename Sink::Out;
  using Sum = typename Sink::Scalar;

  static constexpr int run = Tile::swapped ? 1 : 2;
  static constexpr int runs = min(Tile::cols, max_register_exit_cols) / 2 / run;
  static constexpr int together = min(8 / run, runs);  // those of 16 columns
  static constexpr int run_bytes = run * bytes_of<Out>;

  using Word = arch::Word<run_bytes>;

 public:
  TILEGEMM_DEVICE explicit RegisterWriter(const WarpTile<Tile, Sink>& tile) : tile_(tile) {}

  TILEGEMM_DEVICE void prepare() {
    const Sink& sink = tile_.sink;
    TILEGEMM_UNROLL
    for (int i = 0; i < 2; ++i) rows_[i] = arch::opaque(tile_.offset_in(sink.c, cell_of(i)));
    if constexpr (Sink::Operands::has_any) tile_.prefetch();
    if (sink.beta == 0) return;
    TILEGEMM_UNROLL
    for (int i = 0; i < runs; ++i) {
      if (tile_.is_used(cell_of(i))) old_[i] = arch::load_word<run_bytes>(place_of(i));
    }
  }

  // With nothing but its store under each run's condition, the runs overlap. A functor may be called only inside C.
  TILEGEMM_DEVICE void store(const typename Tile::Sums& sums) const {
    TILEGEMM_UNROLL
    for (int first = 0; first < runs; first += together) {
      if (first > 0 && 2 * run * first >= tile_.cols) break;
      Word words[together] = {};
      TILEGEMM_UNROLL
      for (int i = first; i < first + together; ++i) {
        if (Sink::is_bare || tile_.is_used(cell_of(i))) words[i - first] = finished(sums, i);
      }
      TILEGEMM_UNROLL
      for (int i = first; i < first + together; ++i)
        arch::store_word_if(tile_.is_used(cell_of(i)), place_of(i), words[i - first]);
    }
  }

 private:
  [[nodiscard]] TILEGEMM_DEVICE Word finished(const typename Tile::Sums& sums, int index) const {
    Array<Sum, run> own;
    TILEGEMM_UNROLL
    for (int i = 0; i < run; ++i) own[i] = sums[run * index + i];
    Word word = old_[index];
    // Without this the compiler takes the pair apart as it is loaded, and so waits for each load in turn.
    if constexpr (run_bytes == 4) word = arch::opaque(static_cast<int>(word));
    const auto old = arch::bit_cast<Array<Out, run>>(word);
    return arch::bit_cast<Word>(
        convert_array<Out>(tile_.sink.template finish<true>(own, old, tile_.in_c(cell_of(index)))));
  }

  static TILEGEMM_DEVICE Cell from_first(int index) {
    const int sum = run * index;
    return {sum / 2 % 2 * 8, sum / 4 * 8 + sum % 2};
  }

  [[nodiscard]] TILEGEMM_DEVICE Cell cell_of(int index) const {
    const unsigned lane = Team<warp_size>::member();
    return {16 * tile_.warp + static_cast<int>(lane / 4) + from_first(index).row,
            static_cast<int>(lane % 4 * 2) + from_first(index).col};
  }

  [[nodiscard]] TILEGEMM_DEVICE Out* place_of(int index) const {
    const Cell cell = from_first(index);
    return tile_.sink.c.data + rows_[index % 2] +
           (Tile::swapped ? cell.col / 8 * 8 * tile_.sink.c.ld + cell.row : cell.col);
  }

  const WarpTile<Tile, Sink>& tile_;
  int64_t rows_[2] = {};  // the offsets of the lane's first two runs, which lie in different rows of C
  Word old_[runs] = {};
};

}  // namespace tilegemm::detail
