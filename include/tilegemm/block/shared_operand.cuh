// An input of BlockGemm that stays in shared memory, as the tiles that a main loop would load.
#pragma once

#include "tilegemm/core/coord.hpp"
#include "tilegemm/tile/tile_loader.cuh"

namespace tilegemm::detail {

template <class TileType, Operand Side, int Lines, int Depth, int Alignment>
class SharedOperand {
 public:
  using Tile = TileType;
  using Element = typename Tile::Element;
  static constexpr Operand side = Side;
  static constexpr int rows = Side == Operand::a ? Lines : Depth;
  static constexpr int cols = Side == Operand::a ? Depth : Lines;
  static constexpr int depth = Depth;
  static constexpr int steps = Depth / Tile::depth;
  // Whether columns 2j and 2j + 1 are neighbours in memory.
  static constexpr bool keeps_pairs = (Side == Operand::a) == (Tile::major == Major::k) && Tile::cols % 2 == 0;

  static_assert(Depth > 0 && Depth % Tile::depth == 0,
                "tilegemm: a shared operand's depth must be a multiple of block.k");

  TILEGEMM_DEVICE Element& operator()(int row, int col) {
    const unsigned line = Side == Operand::a ? row : col;
    const unsigned k = Side == Operand::a ? col : row;
    Element* const own = tile(static_cast<int>(k / Tile::depth));
    return *(Tile::major == Major::k ? Tile::stored_at(own, line, k % Tile::depth)
                                     : Tile::stored_at(own, k % Tile::depth, line));
  }

  TILEGEMM_DEVICE Element* tile(int step) { return reinterpret_cast<Element*>(bytes_ + step * Tile::bytes); }

  [[nodiscard]] TILEGEMM_DEVICE const Element* tile(int step) const {
    return reinterpret_cast<const Element*>(bytes_ + step * Tile::bytes);
  }

 private:
  alignas(Alignment) char bytes_[max(steps, 1) * Tile::bytes];
};

template <class T>
inline constexpr bool is_shared_operand = false;

template <class Tile, Operand Side, int Lines, int Depth, int Alignment>
inline constexpr bool is_shared_operand<SharedOperand<Tile, Side, Lines, Depth, Alignment>> = true;

// A shared operand as a main loop takes it, with a loader that has nothing to do.
template <class Shared>
struct ResidentOperand {
  struct Idle {
    TILEGEMM_DEVICE explicit Idle(const auto&... /*all*/) {}
    static TILEGEMM_DEVICE bool is_plain(const auto&... /*all*/) { return true; }
    static TILEGEMM_DEVICE void copy_plain(const auto&... /*all*/) {}
    static TILEGEMM_DEVICE void copy_carefully(const auto&... /*all*/) {}
    static TILEGEMM_DEVICE void copy_next(const auto&... /*all*/) {}
    static TILEGEMM_DEVICE void advance(int64_t /*ld*/) {}
  };

  template <class Tile, class Team, int Vector>
  using Loader = Idle;

  const Shared& shared;
  int cols;
  int64_t ld = 0;
  Mask mask = {};
};

// The pipeline reads a fragment past its last step.
template <class Shared, class T>
TILEGEMM_DEVICE const T* tile_of_step(const ResidentOperand<Shared>& operand, const T* /*staged*/, int step) {
  return operand.shared.tile(min(step, Shared::steps - 1));
}

}  // namespace tilegemm::detail
