// Stores a chunk through a gathered view, which scatters its rows or its columns.
#pragma once

#include "tilegemm/epilogue/fused/bound_link.cuh"

namespace tilegemm::detail {

template <class V, class X>
  requires is_gathered<V>
struct BoundLink<StoreLink<V>, X> : LinkDefaults {
  using T = ValueOf<V>;
  static constexpr bool takes_wide_chunks = false;

  DeviceMatrix<T> matrix;
  IndexedSide side;

  template <class Chunk>
  TILEGEMM_DEVICE Chunk apply(const Chunk& chunk, Carry& /*carry*/, const Strip& /*strip*/) const {
    constexpr bool of_cols = (V::indexing & on_cols) != 0;
    if constexpr (Chunk::whole && V::layout == Layout::row_major && !of_cols) {
      const int64_t rows[] = {side.source_of(chunk.at(0).row), side.source_of(chunk.at(0).row + 8)};
      T* const left = matrix.of_batch(static_cast<int>(chunk.corner.batch)) + chunk.corner.col;
      if (store_in_vectors(chunk, left, matrix.ld, [&](int i) { return rows[i]; })) return chunk;
    }
    chunk.for_each([&](int i) {
      if (T* const entry = gathered_entry<V::layout, of_cols>(matrix, side, chunk.at(i)))
        *entry = convert<T>(chunk.values[i]);
    });
    return chunk;
  }
};

}  // namespace tilegemm::detail
