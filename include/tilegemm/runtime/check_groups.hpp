// Refuses groups and indices that cannot be read.
#pragma once

#include <cinttypes>

#include "tilegemm/core/erased_view.hpp"
#include "tilegemm/core/status.hpp"

namespace tilegemm::detail {

inline Status check_integers(char name, const char* what, const Integers& array, bool may_be_null) {
  if (array.bytes == 0 ||
      ((array.data != nullptr || may_be_null) && reinterpret_cast<uintptr_t>(array.data) % array.bytes == 0))
    return {};
  return TILEGEMM_REFUSAL(invalid_argument, "%c's %s a null or misaligned pointer", name, what);
}

// Takes a view whose sizes are those in memory.
TILEGEMM_OUTLINE inline Status check_indexed_side(const ErasedView& view) {
  const Geometry& g = view.geometry;
  const int64_t count = g.side.groups.count;
  if (count < 0 || count > INT32_MAX - 1 || g.side.other_size < 0 || g.side.other_size > INT32_MAX) {
    return TILEGEMM_REFUSAL(invalid_argument,
                            "%c has %" PRId64 " groups and gathers %" PRId64 " lines: one is negative or too large",
                            view.name, count, g.side.other_size);
  }
  if (g.side.has_groups() && (g.batch_count != 1 || g.indirect))
    return TILEGEMM_REFUSAL(invalid_argument, "%c is grouped, so it cannot also be a batch or a pointer array",
                            view.name);
  return {};
}

inline Status check_ends(const ErasedView& view, bool may_be_null) {
  const Groups& groups = view.geometry.side.groups;
  return check_integers(view.name, "group ends are", groups.ends, may_be_null || groups.count == 0);
}

inline Status check_index_pointers(const ErasedView& view, bool may_be_null) {
  const IndexedSide& side = view.geometry.side;
  TILEGEMM_TRY(check_ends(view, may_be_null));
  return check_integers(view.name, "index is", side.index, may_be_null || side.other_size == 0);
}

// Either side may have no groups, which passes.
TILEGEMM_OUTLINE inline Status check_same_groups(const ErasedView& view, const IndexedSide& other) {
  const IndexedSide& own = view.geometry.side;
  if (!own.has_groups() || !other.has_groups() || own.groups == other.groups) return {};
  return TILEGEMM_REFUSAL(invalid_argument,
                          "%c has %" PRId64 " groups with ends at %p, but the product has %" PRId64
                          " with ends at %p: grouped views must have the same groups",
                          view.name, own.groups.count, own.groups.ends.data, other.groups.count,
                          other.groups.ends.data);
}

}  // namespace tilegemm::detail
