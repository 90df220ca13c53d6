// The layout of an input's tile in shared memory.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/core/shape.hpp"

namespace tilegemm::detail {

constexpr int shared_tile_bytes(int lines, int depth, int element_bytes) {
  return round_up(lines * depth * element_bytes, 128);
}

// Lines x Depth of an input, in the input's own order. Pieces of PieceBytes change places within each 128 bytes of a
// row, so that a column of pieces falls in different banks. Padding would do that too, but a copy to a padded row
// is cut into smaller requests to L2.
template <class T, Major M, int Lines, int Depth, int PieceBytes>
struct SharedTile {
  using Element = T;
  static constexpr Major major = M;
  static constexpr int lines = Lines;
  static constexpr int depth = Depth;
  static constexpr int rows = M == Major::k ? Lines : Depth;
  static constexpr int cols = M == Major::k ? Depth : Lines;
  static constexpr int bytes = shared_tile_bytes(Lines, Depth, bytes_of<T>);
  static constexpr int max_vector = cols;  // the widest copy into it

  // The element at (row + down, col + across). With constants for `down` and `across`, addresses share a register.
  template <class Pointer>
  static TILEGEMM_DEVICE Pointer stored_at(Pointer tile, unsigned row, unsigned col, unsigned down = 0,
                                           unsigned across = 0) {
    if constexpr (span_bytes > PieceBytes) {
      constexpr unsigned span = span_bytes / sizeof(T);
      constexpr unsigned period = 128 / PieceBytes;
      const unsigned turn = (row + down % period) / (128 / span_bytes) % (span_bytes / PieceBytes);
      col = (col + across % span) ^ (turn * (PieceBytes / bytes_of<T>));
      across -= across % span;
    }
    const Pointer varying = arch::offset_in_shared(tile, static_cast<int>(row * cols + col));
    return varying + static_cast<int>(down * cols + across);
  }

  static TILEGEMM_DEVICE const T* at(const T* tile, int line, int k, int more_lines, int more_k) {
    return M == Major::k ? stored_at(tile, line, k, more_lines, more_k) : stored_at(tile, k, line, more_k, more_lines);
  }

 private:
  static constexpr int span_bytes = gcd(cols * bytes_of<T>, 128);
};

// The padding puts the entries that a warp copies in different banks.
constexpr int transposed_tile_ld(int lines) { return lines + 4; }

// The same members for a k-major input that is stored MN-major, and so is copied one element at a time.
template <class T, int Lines, int Depth>
struct TransposedTile {
  using Element = T;
  static constexpr Major major = Major::k;
  static constexpr int lines = Lines;
  static constexpr int depth = Depth;
  static constexpr int rows = Lines;
  static constexpr int cols = Depth;
  static constexpr int ld = transposed_tile_ld(Lines);
  static constexpr int bytes = shared_tile_bytes(ld, Depth, bytes_of<T>);
  static constexpr int max_vector = 1;

  template <class Pointer>
  static TILEGEMM_DEVICE Pointer stored_at(Pointer tile, unsigned row, unsigned col, unsigned down = 0,
                                           unsigned across = 0) {
    return arch::offset_in_shared(tile, static_cast<int>(col * ld + row)) + static_cast<int>(across * ld + down);
  }

  static TILEGEMM_DEVICE const T* at(const T* tile, int line, int k, int more_lines, int more_k) {
    return stored_at(tile, line, k, more_lines, more_k);
  }
};

}  // namespace tilegemm::detail
