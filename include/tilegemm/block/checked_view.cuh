// Takes a user's view into a kernel. Device code has no Status to return, so bad arguments end the kernel.
#pragma once

#include "tilegemm/core/coord.hpp"
#include "tilegemm/tile/tile_loader.cuh"

namespace tilegemm::detail {

// The condition must be the same in all threads of the block, and is checked before the call touches memory.
#define TILEGEMM_EXPECT(condition, message) \
  if (!(condition)) detail::arch::fail("BlockGemm: " message)

// One batch of a view. One that is not batched serves any.
template <class T, AnyView V>
TILEGEMM_DEVICE DeviceMatrix<T> checked_matrix(const V& view, int64_t batch) {
  static_assert(V::structure == Structure::dense, "tilegemm: BlockGemm takes dense views");
  const Geometry& g = geometry_of(view);
  const int64_t outer = V::layout == Layout::row_major ? g.rows : g.cols;
  const int64_t inner = V::layout == Layout::row_major ? g.cols : g.rows;
  TILEGEMM_EXPECT(!g.misfit.happened, "a view is a block that does not fit its matrix");
  TILEGEMM_EXPECT((g.rows | g.cols) >> 31 == 0, "a view's size is negative or above the limit");
  TILEGEMM_EXPECT(g.batch_count == 1 || (batch >= 0 && batch < g.batch_count), "a view does not have the tile's batch");
  DeviceMatrix<T> matrix{.rows = static_cast<int>(g.rows), .cols = static_cast<int>(g.cols)};
  if (outer == 0 || inner == 0) return matrix;
  TILEGEMM_EXPECT(outer == 1 || g.ld >= inner, "a view's leading dimension is too short");
  if (g.batch_count == 1) batch = 0;
  T* const first = g.indirect ? static_cast<T* const*>(g.pointers)[batch] : view.data();
  TILEGEMM_EXPECT(first != nullptr && reinterpret_cast<uintptr_t>(first) % sizeof(T) == 0,
                  "a view's pointer is null or misaligned");
  TILEGEMM_EXPECT(!arch::is_shared(first), "a view is in shared memory: use a SharedA or a SharedB");
  matrix.data = first + (g.indirect ? g.offset : batch * g.batch_stride);
  matrix.ld = outer == 1 ? round_up<int64_t>(inner, vector_bytes) : g.ld;
  return matrix;
}

// A view as lines x k, for a loader of such tiles.
template <class Tile, Operand Side, AnyView V>
TILEGEMM_DEVICE auto checked_input(const V& view, int64_t batch) {
  using T = typename Tile::Element;
  constexpr bool k_runs_through_memory = (V::layout == Layout::row_major) == (Side == Operand::a);
  constexpr bool fits = std::is_same_v<ValueOf<V>, T> && k_runs_through_memory == (Tile::major == Major::k);
  static_assert(
      fits,
      "tilegemm: an input of BlockGemm must have the element type and the layout that its template arguments name");
  GlobalOperand<T, Tile::major, false> input{};
  if constexpr (fits) input = {checked_matrix<const T>(view, batch)};
  if (Side == Operand::b) swap_values(input.rows, input.cols);
  return input;
}

}  // namespace tilegemm::detail
