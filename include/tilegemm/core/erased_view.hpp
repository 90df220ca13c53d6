// A view with its type erased, so that argument checks are compiled once.
#pragma once

#include "tilegemm/core/view.hpp"

namespace tilegemm::detail {

struct Argument {
  char name;
  uintptr_t address;  // of the first element, or of a pointer array
  int element_bytes;
  Layout layout;
  Structure structure;
  Geometry geometry;

  // A line is a row of a row-major view, or a column of a column-major one.
  [[nodiscard]] int64_t lines() const { return layout == Layout::row_major ? geometry.rows : geometry.cols; }
  [[nodiscard]] int64_t line_length() const { return layout == Layout::row_major ? geometry.cols : geometry.rows; }
  [[nodiscard]] bool empty() const { return geometry.rows == 0 || geometry.cols == 0 || geometry.batch_count == 0; }

  // Whether the host knows where the elements are.
  [[nodiscard]] bool is_located() const { return address != 0 && !geometry.indirect; }

  // Strides that are never used may hold anything, and read as 0 here.
  [[nodiscard]] int64_t ld() const { return lines() > 1 ? geometry.ld : 0; }
  [[nodiscard]] int64_t stride() const { return geometry.batch_count > 1 ? geometry.batch_stride : 0; }
};

template <AnyView V>
Argument argument(char name, const V& view) {
  const Geometry& geometry = geometry_of(view);
  const void* const first = geometry.indirect ? geometry.pointers : view.data();
  return {name, reinterpret_cast<uintptr_t>(first), bytes_of<ValueOf<V>>, V::layout, V::structure, geometry};
}

}  // namespace tilegemm::detail
