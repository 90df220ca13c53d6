// The mma engine's arithmetic: each warp keeps a grid of 16 x 8 tensor-core accumulators.
#pragma once

#include "tilegemm/tile/product_facts.hpp"

namespace tilegemm::detail {

// One input as a warp sees it. A fragment is Groups groups of 8 lines, each Mma::words words deep for a lane.
template <class T, class Mma, Major M, int Lines, int Depth, int Groups>
struct MmaReader {
  static constexpr bool packed = sizeof(T) == 2;
  // What a warp reads from one row of shared memory at a time.
  static constexpr int piece_bytes = packed ? 16 : M == Major::k ? 4 * bytes_of<T> : 32;

  using Tile = SharedTile<T, M, Lines, Depth, piece_bytes>;
  using Word = std::conditional_t<packed, uint32_t, T>;
  using Fragment = Array<Array<Word, Mma::words>, Groups>;

  // The warp's lines begin at `first`, plus a constant that is `skipped`, and pairs of groups are PairStride lines
  // apart. The instruction's left operand wants its registers ordered by k, and its right one by group.
  template <int PairStride, bool Left = false>
  static TILEGEMM_DEVICE void read(Fragment& fragment, const T* tile, int first, unsigned lane, int k,
                                   int skipped = 0) {
    constexpr int together = packed && Groups % 2 == 0 ? 2 : 1;
    TILEGEMM_UNROLL
    for (int g = 0; g < Groups; g += together) {
      const int line = skipped + g / 2 * PairStride + g % 2 * 8;
      if constexpr (packed) {
        const auto row = static_cast<int>(lane % 8);
        const int my_line = first + static_cast<int>(lane / (Left ? 8 : 16) % together * 8) + (M == Major::k ? row : 0);
        const int my_k = static_cast<int>(lane / (Left ? 16 : 8) % 2 * 8) + (M == Major::k ? 0 : row);
        const auto words = arch::load_matrices<2 * together, M == Major::mn>(Tile::at(tile, my_line, my_k, line, k));
        TILEGEMM_UNROLL
        for (int i = 0; i < 2 * together; ++i) fragment[g + (Left ? i % 2 : i / 2)][Left ? i / 2 : i % 2] = words[i];
      } else {
        TILEGEMM_UNROLL
        for (int w = 0; w < Mma::words; ++w) {
          fragment[g][w] = *Tile::at(tile, first + static_cast<int>(lane / 4), lane % 4, line, k + 4 * w);
        }
      }
    }
  }

  static TILEGEMM_DEVICE typename Mma::B operands(const Array<Word, Mma::words>& words) {
    typename Mma::B result;
    TILEGEMM_UNROLL
    for (int w = 0; w < Mma::words; ++w) result[w] = Mma::operand(words[w]);
    return result;
  }
};

template <class Mma, class Tile, class OperandA, class OperandB>
class MmaProductOf {
  using In = typename OperandA::Element;
  static constexpr int warps_m = Tile::threads_m / warp_lanes.m;
  static constexpr int warps_n = Tile::threads_n / warp_lanes.n;
  static constexpr int tiles_m = Tile::m / (16 * warps_m);
  static constexpr int tiles_n = Tile::n / (8 * warps_n);
  template <int Rows>
  using RowsOfA = MmaReader<In, Mma, OperandA::major, Tile::m, Tile::k, 2 * Rows>;
  using A = RowsOfA<tiles_m>;
  using B = MmaReader<In, Mma, OperandB::major, Tile::n, Tile::k, tiles_n>;

 public:
  using Sum = typename Mma::Sum;
  using TileA = typename A::Tile;
  using TileB = typename B::Tile;

  struct Fragments {
    typename A::Fragment a;
    typename B::Fragment b;
  };

  // Pairs of bytes take the room of halves.
  static constexpr ProductFacts facts = [] {
    ProductFacts own = mma_facts(Tile::spec(), is_wide(element_type_of<In>) ? element_type_of<In> : ElementType::f16,
                                 OperandA::masked);
    // It pays in double's largest tile, which has the registers for it unless both inputs are transposed.
    own.loops_tightly = std::is_same_v<In, double> && tiles_m * tiles_n == 16 && !OperandA::masked &&
                        !OperandB::masked && (OperandA::major == Major::k || OperandB::major == Major::mn);
    return own;
  }();
  static constexpr int parts = Tile::k / Mma::k;
  static constexpr int slab_rows = facts.slab_rows;

  TILEGEMM_DEVICE explicit MmaProductOf(unsigned thread)
      : lane_(static_cast<int>(thread % warp_size)),
        row_(static_cast<int>(thread / warp_size / warps_n * 16)),
        col_(static_cast<int>(thread / warp_size % warps_n * 8 * tiles_n)) {}

  TILEGEMM_DEVICE void read(Fragments& fragments, const In* a, const In* b, int part) const {
    read_a<tiles_m>(fragments.a, a, 0, part * Mma::k);
    read_b(fragments.b, b, part * Mma::k);
  }

  TILEGEMM_DEVICE void multiply(const Fragments& fragments, int /*part*/) {
    typename Mma::B b[tiles_n];
    TILEGEMM_UNROLL
    for (int j = 0; j < tiles_n; ++j) b[j] = right(fragments.b, j);
    TILEGEMM_UNROLL
    for (int i = 0; i < tiles_m; ++i) {
      const typename Mma::A a = left(fragments.a, i);
      TILEGEMM_UNROLL
      for (int j = 0; j < tiles_n; ++j) arch::mma<Mma>(sums_[i][j], a, b[j]);
    }
  }

  // The thread's own sums, and their places in the tile.
  static constexpr Policy::Grid own{2 * tiles_m, 2 * tiles_n};
  static constexpr bool holds_chunks = true;
  TILEGEMM_DEVICE Sum& sum(int i, int j) { return sums_[i / 2][j / 2][i % 2 * 2 + j % 2]; }
  [[nodiscard]] TILEGEMM_DEVICE int row(int i) const { return row_ + lane_ / 4 + i / 2 * slab_rows + i % 2 * 8; }
  [[nodiscard]] TILEGEMM_DEVICE int col(int j) const { return col_ + lane_ % 4 * 2 + j / 2 * 8 + j % 2; }

  // Lays slab `index` in the staging tile, from `row` down.
  template <class Staging>
  TILEGEMM_DEVICE void lay_out(const Staging& staging, int row, int index) const {
    TILEGEMM_UNROLL
    for (int j = 0; j < tiles_n; ++j) {
      TILEGEMM_UNROLL
      for (int half = 0; half < 2; ++half) {
        const Array<Sum, 2> pair{{sums_[index][j][2 * half], sums_[index][j][2 * half + 1]}};
        arch::store_array(staging.at(row + row_ + 8 * half + lane_ / 4, col_ + 8 * j + lane_ % 4 * 2),
                          convert_array<typename Staging::Sum>(pair));
      }
    }
  }

 protected:
  template <int Rows>
  using FragmentA = typename RowsOfA<Rows>::Fragment;
  using FragmentB = typename B::Fragment;

  // Reads A's fragments for so many rows of the warp's grid, from `first` on.
  template <int Rows>
  TILEGEMM_DEVICE void read_a(FragmentA<Rows>& fragment, const In* a, int first, int k) const {
    RowsOfA<Rows>::template read<slab_rows, true>(fragment, a, row_, lane_, k, first * slab_rows);
  }

  TILEGEMM_DEVICE void read_b(FragmentB& fragment, const In* b, int k) const {
    B::template read<16>(fragment, b, col_, lane_, k);
  }

  // The operands of the instructions in row i and in column j of the warp's grid.
  static TILEGEMM_DEVICE typename Mma::A left(const auto& fragment, int i) {
    typename Mma::A a;
    TILEGEMM_UNROLL
    for (int w = 0; w < 2 * Mma::words; ++w) a[w] = Mma::operand(fragment[2 * i + w % 2][w / 2]);
    return a;
  }

  static TILEGEMM_DEVICE typename Mma::B right(const auto& fragment, int j) { return B::operands(fragment[j]); }

 private:
  typename Mma::Sums sums_[tiles_m][tiles_n] = {};
  int lane_;
  int row_;
  int col_;
};

// The block product with the instruction that the table has for its inputs.
template <class Tile, class A, class B>
using MmaProduct = MmaProductOf<arch::MmaFor<typename A::Element, Tile::math>, Tile, A, B>;

}  // namespace tilegemm::detail
