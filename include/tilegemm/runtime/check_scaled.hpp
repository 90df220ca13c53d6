// Refuses a scaled view whose parts do not fit each other.
#pragma once

#include "tilegemm/core/format.hpp"
#include "tilegemm/runtime/check.hpp"

namespace tilegemm::detail {

// Of a view that `erase` has taken for one with a byte for each element.
TILEGEMM_OUTLINE inline Status pack_elements(ErasedView& view, int packed) {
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
  view.packed = packed;
  g.ld /= packed;
  g.batch_stride /= packed;
  g.offset /= packed;
  view = without_unused_strides(view);
  return {};
}

// `part` has one number for each block of `values`. A whole side is one block even if it is empty.
TILEGEMM_OUTLINE inline Status check_per_block(const ErasedView& part, const char* what, const Geometry& values,
                                               int block_rows, int block_cols, bool planning) {
  const auto blocks = [](int64_t size, int side) { return side == whole ? 1 : ceil_div<int64_t>(size, side); };
  const int64_t rows = blocks(values.rows, block_rows);
  const int64_t cols = blocks(values.cols, block_cols);
  const Geometry g = part.other_side().geometry;
  Status status = check_geometry(part);
  if (status.ok()) status = check_same_groups(part, values.side);
  if (status.ok() && (g.rows != rows || g.cols != cols)) {
    status = TILEGEMM_REFUSAL(invalid_argument, "they are %" PRId64 "x%" PRId64 " but must be %" PRId64 "x%" PRId64,
                              g.rows, g.cols, rows, cols);
  }
  if (status.ok() && g.batch_count != 1 && g.batch_count != values.batches_or_groups()) {
    status =
        TILEGEMM_REFUSAL(invalid_argument, "they have %" PRId64 " batches but must have %" PRId64 " or be unbatched",
                         g.batch_count, values.batches_or_groups());
  }
  if (status.ok() && !part.other_side().empty()) status = check_pointer(part, planning);
  return status.ok() ? status : TILEGEMM_REFUSAL(invalid_argument, "in %c's %s, %s", part.name, what, status.message());
}

// Checks and erases any view that is not interleaved. Its scales and zero points keep its own orientation.
template <AnyView V>
Status erase_scaled(char name, const V& view, bool may_be_null, ErasedView& values, [[maybe_unused]] ErasedView& scales,
                    [[maybe_unused]] ErasedView& zeros) {
  if constexpr (is_scaled<V>) {
    TILEGEMM_TRY(erase_scaled(name, view.values, may_be_null, values, scales, zeros));
    const auto erase_part = [&](ErasedView& part, const auto& from, const char* what) {
      part = erase(name, from);
      return check_per_block(part, what, values.other_side().geometry, V::block_rows, V::block_cols,
                             may_be_null || values.other_side().empty());
    };
    if constexpr (V::has_zeros) TILEGEMM_TRY(erase_part(zeros, view.zeros, "zero points"));
    return erase_part(scales, view.scales, "scales");
  } else {
    values = erase(name, view);
    TILEGEMM_TRY(pack_elements(values, packed_elements<ValueOf<V>>));
    return values.empty() ? Status{} : check_pointer(values, may_be_null);
  }
}

template <AnyView V>
Status check_scaled(char name, const V& view, bool may_be_null) {
  ErasedView parts[3] = {};
  return erase_scaled(name, view, may_be_null, parts[0], parts[1], parts[2]);
}

// Keeps scales and zero points that are read apart from an output.
TILEGEMM_OUTLINE inline Status check_scales_apart(const ErasedScales& read, const ErasedView& output) {
  for (const ErasedView* part : {&read.scales[0], &read.scales[1], &read.zeros[0], &read.zeros[1]}) {
    if (!part->empty() && !output.empty()) TILEGEMM_TRY(check_apart(*part, output, "scales or zero points"));
  }
  return {};
}

// The destination of quantising.
template <AnyView V>
Status erase_destination(const V& view, bool planning, ErasedView& values, ErasedScales& scales) {
  ErasedView& written = scales.scales[0];
  TILEGEMM_TRY(erase_scaled('C', view, planning, values, written, scales.zeros[0]));
  if (values.empty()) return {};
  if constexpr (computes_scales<V>) {
    if (written.geometry.batch_count != values.geometry.batch_count)
      return TILEGEMM_REFUSAL(invalid_argument, "C's scales are computed, so each of its batches needs its own");
    TILEGEMM_TRY(check_output(written, planning));
  }
  TILEGEMM_TRY(check_output(values, planning));
  return check_scales_apart(scales, values);
}

}  // namespace tilegemm::detail
