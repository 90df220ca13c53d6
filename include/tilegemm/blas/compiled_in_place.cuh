// The source files of tilegemm::compiled that hold an element type's other kernels include this.
#pragma once

#include "tilegemm/algorithm/entrywise.cuh"
#include "tilegemm/algorithm/in_place.cuh"
#include "tilegemm/blas/compiled.hpp"
#include "tilegemm/runtime/gpu.cuh"

namespace tilegemm::detail {

template <class T, class Operation>
Status compiled_in_place(const InPlaceArguments& arguments, ProductCall multiply) {
  return run_in_place<T, Operation, Gpu<>>(arguments, multiply);
}

template <class T>
Status compiled_change_entries(const ErasedView& view, EntryChange change, const T* factor, const Options& options) {
  return change_entries<T, Gpu<>>(view, change, factor, options);
}

}  // namespace tilegemm::detail
