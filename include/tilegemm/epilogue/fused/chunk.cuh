// The entries that a warp takes through a fused epilogue at once, and their way to memory.
#pragma once

#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/core/chunks.hpp"
#include "tilegemm/core/coord.hpp"
#include "tilegemm/core/device_matrix.hpp"
#include "tilegemm/tile/team.cuh"

namespace tilegemm::detail {

// 16 rows, laid over the lanes as the tensor cores leave their sums: a lane has two rows, and in each of them four
// groups of Together neighbours. Together is 2, or 1 once pairs have been combined. A whole chunk keeps every entry,
// and if nothing is stored it may be so many chunks wide.
template <class X, int Together, bool Whole, int Wide = 1>
struct Chunk {
  static constexpr int together = Together;
  static constexpr int count = 8 * Together * Wide;
  static constexpr int per_row = count / 2;
  static constexpr bool whole = Whole;

  Coord corner;  // in the caller's coordinates
  int lane;
  uint32_t kept;  // a bit for each value before any combining
  Array<X, count> values;

  // How far value i lies below and beside the lane's first entry.
  static TILEGEMM_HOST_DEVICE constexpr int down(int i) { return i / Together % 2 * 8; }
  static TILEGEMM_HOST_DEVICE constexpr int across(int i) { return i / (2 * Together) * 4 * Together + i % Together; }

  // The j-th value in the lane's upper or lower row.
  static TILEGEMM_HOST_DEVICE constexpr int index_of(int row, int j) {
    return (j / Together * 2 + row) * Together + j % Together;
  }

  // The row and the column of value i, from the chunk's corner.
  [[nodiscard]] TILEGEMM_DEVICE int row(int i) const { return lane / 4 + down(i); }
  [[nodiscard]] TILEGEMM_DEVICE int col(int i) const { return lane % 4 * Together + across(i); }

  // The constants come last, so that they become the offsets of a functor's loads.
  [[nodiscard]] TILEGEMM_DEVICE Coord at(int i) const {
    return {corner.row + row(0) + down(i), corner.col + col(0) + across(i), corner.batch};
  }
  [[nodiscard]] TILEGEMM_DEVICE bool keeps(int i) const { return Whole || (kept >> (i * 2 / Together) & 1U) != 0; }

  // Calls visit(i) for each value that is kept.
  template <class Visit>
  TILEGEMM_DEVICE void for_each(const Visit& visit) const {
    TILEGEMM_UNROLL
    for (int i = 0; i < count; ++i) {
      if (keeps(i)) visit(i);
    }
  }

  // Calls visit(i, entry) for the same values, with their entries in a matrix.
  template <Layout L, class T, class Visit>
  TILEGEMM_DEVICE void for_each(const DeviceMatrix<T>& matrix, const Visit& visit) const {
    constexpr Major major = L == Layout::row_major ? Major::k : Major::mn;
    const Coord first = at(0);
    T* const mine =
        matrix.of_batch(static_cast<int>(first.batch)) + input_offset<major>(first.row, first.col, matrix.ld);
    for_each([&](int i) { visit(i, mine[input_offset<major>(down(i), across(i), matrix.ld)]); });
  }
};

// Four neighbouring lanes each have four groups of words. Afterwards lane t has everyone's group t.
template <int Words>
TILEGEMM_DEVICE Array<uint32_t, Words> transposed_in_quad(Array<uint32_t, Words> words, int lane) {
  TILEGEMM_UNROLL
  for (int distance = 1; distance <= 2; ++distance) {
    const bool is_later = (lane & distance) != 0;
    TILEGEMM_UNROLL
    for (int i = 0; i < Words; ++i) {
      const int j = i ^ (distance * Words / 4);
      if (j < i) continue;
      const uint32_t received = arch::swap_lanes(is_later ? words[i] : words[j], distance);
      words[i] = is_later ? received : words[i];
      words[j] = is_later ? words[j] : received;
    }
  }
  return words;
}

// Stores a whole chunk in vectors, unless the matrix is too poorly aligned. `left` is the chunk's first column in row
// 0, and row_of(i) the lane's upper or lower row, or negative if that is not to be stored. The whole warp calls this.
template <bool Streaming = false, class T, class Chunk>
TILEGEMM_DEVICE bool store_in_vectors(const Chunk& chunk, T* left, int64_t ld, const auto& row_of) {
  Array<T, Chunk::count> own = convert_array<T>(chunk.values);
  // Lanes trade groups that would leave a row's 32-byte sectors half written.
  constexpr bool trades = Chunk::together * sizeof(T) < 8 && sizeof own >= 16;
  constexpr int width = trades ? Chunk::per_row : Chunk::together;
  if (!rows_aligned(left, ld, width * bytes_of<T>)) return false;
  if constexpr (trades) {
    using Words = Array<uint32_t, sizeof own / 4>;
    own = arch::bit_cast<decltype(own)>(transposed_in_quad(arch::bit_cast<Words>(own), chunk.lane));
  }
  TILEGEMM_UNROLL
  for (int i = 0; i < Chunk::count; i += width) {
    const int64_t row = row_of(i / Chunk::per_row);
    const int first = i % Chunk::per_row;
    Array<T, width> vector;
    TILEGEMM_UNROLL
    for (int j = 0; j < width; ++j) vector[j] = own[Chunk::index_of(i / Chunk::per_row, first + j)];
    if (row >= 0) arch::store_array<Streaming>(left + row * ld + chunk.lane % 4 * width + 4 * first, vector);
  }
  return true;
}

// The whole warp calls this.
template <Layout L, bool Streaming = false, class T, class X, int Together, bool Whole>
TILEGEMM_DEVICE void store_chunk(const DeviceMatrix<T>& matrix, const Chunk<X, Together, Whole>& chunk) {
  if constexpr (Whole && L == Layout::row_major) {
    T* const corner =
        matrix.of_batch(static_cast<int>(chunk.corner.batch)) + chunk.corner.row * matrix.ld + chunk.corner.col;
    if (store_in_vectors<Streaming>(chunk, corner, matrix.ld,
                                    [&](int i) { return static_cast<uint32_t>(chunk.row(0) + 8 * i); }))
      return;
  }
  const auto values = convert_array<T>(chunk.values);
  chunk.template for_each<L>(matrix, [&](int i, T& entry) { entry = values[i]; });
}

}  // namespace tilegemm::detail
