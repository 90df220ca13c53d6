// The epilogues that add a matrix.
#pragma once

#include "tilegemm/core/erased_view.hpp"
#include "tilegemm/epilogue/functors.hpp"

namespace tilegemm::epilogue {

// x + scale * view(row, col). The view has C's size, and may be an input.
template <class T, Layout L, Structure S, unsigned Indexing>
auto add(const View<T, L, S, Indexing>& view, double scale = 1) {
  using Value = detail::Canonical<T>;
  constexpr unsigned gather = (Indexing & detail::by_gather) != 0 ? Indexing & ~detail::by_groups : 0;
  return detail::AddEpilogue<Value, L, S, gather>{detail::device_matrix<const Value>(detail::erase('D', view)),
                                                  scale,
                                                  {detail::canonical(view.data()), geometry_of(view)}};
}

template <detail::IsComplex T, Layout L, Structure S, unsigned Indexing, detail::IsComplex Z>
auto add(const View<T, L, S, Indexing>& view, Z scale) {
  auto functor = add(view);
  functor.scale = detail::widened(scale);
  return functor;
}

// x + *factor * view(row, col), where the kernel reads the factor from device memory.
template <class T, Layout L, Structure S, unsigned Indexing, class Factor>
auto add(const View<T, L, S, Indexing>& view, const Factor* factor) {
  return detail::ScaledAddEpilogue<decltype(add(view)), detail::Canonical<Factor>>{add(view), scale(factor)};
}

}  // namespace tilegemm::epilogue
