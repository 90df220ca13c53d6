// A view of an array that another library describes by its sizes and strides.
#pragma once

#include "tilegemm/core/view.hpp"

namespace tilegemm::detail {

// Each is batches, rows and columns. A stride along a side of one entry is never used, so it may be anything.
template <Layout L, class T>
constexpr View<T, L> strided_view(T* data, const int64_t (&sizes)[3], const int64_t (&strides)[3],
                                  const char* flaw = nullptr) {
  constexpr int inner = L == Layout::row_major ? 2 : 1;
  const bool is_empty = sizes[0] == 0 || sizes[1] == 0 || sizes[2] == 0;
  if (flaw == nullptr && !is_empty && sizes[inner] > 1 && strides[inner] != 1) {
    flaw = strides[3 - inner] != 1  ? "has no stride of 1 along its rows or its columns, so it must be copied"
           : L == Layout::row_major ? "is column-major: ask view_of for Layout::col_major"
                                    : "is row-major: ask view_of for Layout::row_major";
  }
  return {data,
          {.rows = sizes[1],
           .cols = sizes[2],
           .ld = strides[3 - inner],
           .batch_count = sizes[0],
           .batch_stride = strides[0],
           .flaw = flaw}};
}

}  // namespace tilegemm::detail
