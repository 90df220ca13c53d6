// The mma engine's arithmetic: each warp keeps a grid of 16 x 8 tensor-core accumulators.
#pragma once

#include "tilegemm/arch/mma.cuh"
#include "tilegemm/core/policy_defaults.hpp"
#include "tilegemm/tile/tile_loader.cuh"

namespace tilegemm::detail {

template <class In, Math M>
using MmaFor = std::conditional_t<sizeof(In) == 2, arch::Mma16<In>,
                                  std::conditional_t<M == Math::tf32, arch::MmaTf32, arch::MmaF64>>;

// One input as a warp sees it. A fragment is Groups groups of 8 lines, each Mma::words words deep for a lane.
template <class T, class Mma, Major M, int Lines, int Depth, int Groups>
struct MmaOperand {
  static constexpr bool packed = sizeof(T) == 2;
  // What a warp reads from one row of shared memory at a time.
  static constexpr int piece_bytes = packed || (sizeof(T) == 4 && M == Major::k) ? 16 : 32;

  using Tile = SharedTile<T, M, Lines, Depth, piece_bytes>;
  using Word = std::conditional_t<packed, uint32_t, T>;
  using Fragment = Array<Array<Word, Mma::words>, Groups>;

  // The warp's lines begin at `first`, and pairs of groups are PairStride lines apart. The instruction's left operand
  // wants its registers ordered by k, and its right one by group.
  template <int PairStride, bool Left = false>
  static TILEGEMM_DEVICE void read(Fragment& fragment, const T* tile, int first, unsigned lane, int k) {
    constexpr int together = packed && Groups % 2 == 0 ? 2 : 1;
    TILEGEMM_UNROLL
    for (int g = 0; g < Groups; g += together) {
      const int line = g / 2 * PairStride + g % 2 * 8;
      if constexpr (packed) {
        const auto row = static_cast<int>(lane % 8);
        const int my_line = first + static_cast<int>(lane / (Left ? 8 : 16) % together * 8) + (M == Major::k ? row : 0);
        const int my_k = static_cast<int>(lane / (Left ? 16 : 8) % 2 * 8) + (M == Major::k ? 0 : row);
        const auto words = arch::load_matrices<2 * together, M == Major::line>(Tile::at(tile, my_line, my_k, line, k));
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

  static TILEGEMM_DEVICE typename Mma::Operand operand(Word word) {
    if constexpr (std::is_same_v<Mma, arch::MmaTf32>) {
      return arch::round_to_tf32(word);
    } else {
      return word;
    }
  }

  static TILEGEMM_DEVICE arch::MmaB<Mma> operands(const Array<Word, Mma::words>& words) {
    arch::MmaB<Mma> result;
    TILEGEMM_UNROLL
    for (int w = 0; w < Mma::words; ++w) result[w] = operand(words[w]);
    return result;
  }
};

template <class Fixed, class Problem>
class MmaProduct {
  using In = typename Problem::In;
  using Mma = MmaFor<In, Fixed::value.math>;
  static constexpr int warps_m = Fixed::value.threads.m / warp_lanes.m;
  static constexpr int warps_n = Fixed::value.threads.n / warp_lanes.n;
  static constexpr int tiles_m = Fixed::value.block.m / (16 * warps_m);
  static constexpr int tiles_n = Fixed::value.block.n / (8 * warps_n);
  using A = MmaOperand<In, Mma, Problem::a_major, Fixed::value.block.m, Fixed::value.block.k, 2 * tiles_m>;
  using B = MmaOperand<In, Mma, Problem::b_major, Fixed::value.block.n, Fixed::value.block.k, tiles_n>;

 public:
  using Sum = typename Mma::Sum;
  using TileA = typename A::Tile;
  using TileB = typename B::Tile;

  struct Fragments {
    typename A::Fragment a;
    typename B::Fragment b;
  };

  static constexpr arch::Target needs = Mma::needs;
  static constexpr int parts = Fixed::value.block.k / Mma::k;
  // Warps take turns down the tile, 16 rows each, so one accumulator row of every warp is a contiguous slab.
  static constexpr int slab_rows = 16 * warps_m;
  // Sums, two sets of fragments and addresses, or else what the careful loader needs.
  static constexpr int registers =
      max(tiles_m * tiles_n * bytes_of<Sum> + (2 * tiles_m + tiles_n) * Mma::words * bytes_of<Sum> / 2 + 56,
          A::packed ? 88 : 0) +
      (Problem::masked ? 16 : 0);

  TILEGEMM_DEVICE explicit MmaProduct(unsigned thread)
      : lane_(static_cast<int>(thread % warp_size)),
        row_(static_cast<int>(thread / warp_size / warps_n * 16)),
        col_(static_cast<int>(thread / warp_size % warps_n * 8 * tiles_n)) {}

  TILEGEMM_DEVICE void read(Fragments& fragments, const In* a, const In* b, int part) const {
    A::template read<slab_rows, true>(fragments.a, a, row_, lane_, part * Mma::k);
    B::template read<16>(fragments.b, b, col_, lane_, part * Mma::k);
  }

  TILEGEMM_DEVICE void multiply(const Fragments& fragments, int /*part*/) {
    arch::MmaB<Mma> b[tiles_n];
    TILEGEMM_UNROLL
    for (int j = 0; j < tiles_n; ++j) b[j] = B::operands(fragments.b[j]);
    TILEGEMM_UNROLL
    for (int i = 0; i < tiles_m; ++i) {
      arch::MmaA<Mma> a;
      TILEGEMM_UNROLL
      for (int w = 0; w < 2 * Mma::words; ++w) a[w] = A::operand(fragments.a[2 * i + w % 2][w / 2]);
      TILEGEMM_UNROLL
      for (int j = 0; j < tiles_n; ++j) arch::mma<Mma>(sums_[i][j], a, b[j]);
    }
  }

  // Lays slab `index` in the patch, from `row` down.
  template <class Patch>
  TILEGEMM_DEVICE void lay_out(const Patch& patch, int row, int index) const {
    TILEGEMM_UNROLL
    for (int j = 0; j < tiles_n; ++j) {
      TILEGEMM_UNROLL
      for (int half = 0; half < 2; ++half) {
        const Array<Sum, 2> pair{{sums_[index][j][2 * half], sums_[index][j][2 * half + 1]}};
        arch::store_array(patch.at(row + row_ + 8 * half + lane_ / 4, col_ + 8 * j + lane_ % 4 * 2),
                          convert_array<typename Patch::Sum>(pair));
      }
    }
  }

 private:
  arch::MmaSums<Mma> sums_[tiles_m][tiles_n] = {};
  int lane_;
  int row_;
  int col_;
};

}  // namespace tilegemm::detail
