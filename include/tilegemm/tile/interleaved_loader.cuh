// Loads an input whose even and odd lines are two matrices, where they lie.
#pragma once

#include "tilegemm/tile/tile_loader.cuh"

namespace tilegemm::detail {

// The even or the odd rows of a shared tile whose rows are lines, as a tile of their own.
template <class Tile, int Parity>
struct AlternateRows {
  using Element = typename Tile::Element;
  static constexpr Major major = Major::k;
  static constexpr int lines = Tile::lines / 2;
  static constexpr int depth = Tile::depth;
  static constexpr int rows = lines;
  static constexpr int cols = depth;
  static constexpr int max_vector = Tile::max_vector;

  static TILEGEMM_DEVICE Element* stored_at(Element* tile, unsigned row, unsigned col, unsigned down = 0,
                                            unsigned across = 0) {
    return Tile::stored_at(tile, 2 * row + Parity, col, 2 * down, across);
  }
};

// Stands in for TileLoader.
template <class Tile, class Team, int Vector>
class InterleavedLoader {
  using T = typename Tile::Element;

 public:
  template <class Operand>
  TILEGEMM_DEVICE InterleavedLoader(const Operand& input, int batch, int64_t line, int k)
      : even_(input, batch, line >> 1, k), odd_(input.odd_lines(), batch, line >> 1, k) {}

  [[nodiscard]] TILEGEMM_DEVICE bool is_plain(const Mask& mask, int k, int k_left) const {
    return even_.is_plain(mask, k, k_left) && odd_.is_plain(mask, k, k_left);
  }

  TILEGEMM_DEVICE void copy_plain(T* shared, int64_t ld, bool wanted, int share, int shares) const {
    even_.copy_plain(shared, ld, wanted, share, shares);
    odd_.copy_plain(shared, ld, wanted, share, shares);
  }

  TILEGEMM_DEVICE void copy_carefully(T* shared, int64_t ld, const Mask& mask, int k, int k_left) const {
    even_.copy_carefully(shared, ld, mask, k, k_left);
    odd_.copy_carefully(shared, ld, mask, k, k_left);
  }

  TILEGEMM_DEVICE void advance(int64_t ld) {
    even_.advance(ld);
    odd_.advance(ld);
  }

 private:
  TileLoader<AlternateRows<Tile, 0>, Team, Vector, false> even_;
  TileLoader<AlternateRows<Tile, 1>, Team, Vector, false> odd_;
};

// The matrix is the even lines. Each odd one begins `gap` elements after the one before it.
template <class T>
struct InterleavedOperand : GlobalOperand<T, Major::k, false> {
  template <class Tile, class Team, int Vector>
  using Loader = InterleavedLoader<Tile, Team, Vector>;

  int64_t gap;

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): kernels take their operands as templates
  [[nodiscard]] TILEGEMM_DEVICE Entries<T, Major::k> entries() const { return {*this, 1, gap}; }

  [[nodiscard]] TILEGEMM_DEVICE DeviceMatrix<const T> odd_lines() const {
    return {.data = this->data + gap, .ld = this->ld, .stride = this->stride, .rows = this->rows, .cols = this->cols};
  }
};

}  // namespace tilegemm::detail
