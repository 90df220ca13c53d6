// Views of cuda::std::mdspan. docs/interface.md is the manual.
#pragma once

#include <cuda/std/mdspan>

#include "tilegemm/core/strided.hpp"

namespace tilegemm {

// A view of a matrix, or of a batch of them along the first extent. A call refuses it if its strides are not those of
// L.
template <Layout L, class T, class Extents, class Order, class Accessor>
constexpr View<T, L> view_of(const cuda::std::mdspan<T, Extents, Order, Accessor>& span) {
  constexpr int rank = static_cast<int>(Extents::rank());
  constexpr bool is_plain = (rank == 2 || rank == 3) && Order::template mapping<Extents>::is_always_strided() &&
                            std::is_same_v<typename Accessor::data_handle_type, T*> &&
                            std::is_same_v<typename Accessor::reference, T&>;
  static_assert(is_plain, "tilegemm: view_of takes an mdspan of rank 2 or 3, with strides and a plain pointer");
  std::int64_t sizes[3] = {1};
  std::int64_t strides[3] = {};
  if constexpr (is_plain) {
    for (int i = 0; i < rank; ++i) {
      sizes[3 - rank + i] = static_cast<std::int64_t>(span.extent(i));
      strides[3 - rank + i] = static_cast<std::int64_t>(span.stride(i));
    }
    return detail::strided_view<L>(span.data_handle(), sizes, strides);
  } else {
    return {};
  }
}

// Column-major for layout_left, and otherwise row-major.
template <class T, class Extents, class Order, class Accessor>
constexpr auto view_of(const cuda::std::mdspan<T, Extents, Order, Accessor>& span) {
  return view_of<(std::is_same_v<Order, cuda::std::layout_left> ? Layout::col_major : Layout::row_major)>(span);
}

}  // namespace tilegemm
