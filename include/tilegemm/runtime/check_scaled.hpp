// Refuses a scaled view whose parts do not fit each other.
#pragma once

#include "tilegemm/core/scaled_view.hpp"
#include "tilegemm/runtime/check.hpp"

namespace tilegemm::detail {

// Turns a view of elements that share bytes into one of those bytes.
TILEGEMM_OUTLINE inline Status count_in_bytes(ErasedView& view, int packed) {
  Geometry& g = view.geometry;
  const Status status = check_geometry(view);
  if (g.misfit.happened && packed > 1)
    return TILEGEMM_REFUSAL(invalid_argument, "%s, or begins within a byte", status.message());
  if (!status.ok()) return status;
  if (g.ld % packed != 0 || g.batch_stride % packed != 0) {
    return TILEGEMM_REFUSAL(invalid_argument,
                            "%c has leading dimension %" PRId64 " and batch stride %" PRId64
                            ": for four-bit elements both must be even",
                            view.name, g.ld, g.batch_stride);
  }
  int64_t& inner = view.layout == Layout::row_major ? g.cols : g.rows;
  inner = ceil_div<int64_t>(inner, packed);
  g.ld /= packed;
  g.batch_stride /= packed;
  g.offset /= packed;
  return {};
}

// `part` has one number for each block of `values`. A whole side is one block even if it is empty.
TILEGEMM_OUTLINE inline Status check_per_block(const ErasedView& part, const char* what, const Geometry& values,
                                               int block_rows, int block_cols, bool planning) {
  const auto blocks = [](int64_t size, int side) { return side == whole ? 1 : ceil_div<int64_t>(size, side); };
  const int64_t rows = blocks(values.rows, block_rows);
  const int64_t cols = blocks(values.cols, block_cols);
  const Geometry& g = part.geometry;
  Status status = check_geometry(part);
  if (status.ok() && (g.rows != rows || g.cols != cols)) {
    status = TILEGEMM_REFUSAL(invalid_argument, "they are %" PRId64 "x%" PRId64 " but must be %" PRId64 "x%" PRId64,
                              g.rows, g.cols, rows, cols);
  }
  if (status.ok() && g.batch_count != 1 && g.batch_count != values.batch_count) {
    status =
        TILEGEMM_REFUSAL(invalid_argument, "they have %" PRId64 " batches but must have %" PRId64 " or be unbatched",
                         g.batch_count, values.batch_count);
  }
  if (status.ok() && !part.empty()) status = check_pointer(part, planning);
  return status.ok() ? status : TILEGEMM_REFUSAL(invalid_argument, "in %c's %s, %s", part.name, what, status.message());
}

template <class V>
Status check_scaled(char name, const V& view, bool planning) {
  ErasedView bytes = erase(name, view.values);
  const Geometry values = bytes.geometry;
  TILEGEMM_TRY(count_in_bytes(bytes, packed_elements<ValueOf<decltype(view.values)>>));
  if (!bytes.empty()) TILEGEMM_TRY(check_pointer(bytes, planning));
  if constexpr (V::has_zeros)
    TILEGEMM_TRY(
        check_per_block(erase(name, view.zeros), "zero points", values, V::block_rows, V::block_cols, planning));
  return check_per_block(erase(name, view.scales), "scales", values, V::block_rows, V::block_cols, planning);
}

}  // namespace tilegemm::detail
