// Each source file of tilegemm::compiled includes this, and instantiates one of its templates.
#pragma once

#include "tilegemm/backend/gpu.cuh"
#include "tilegemm/blas/compiled.hpp"

namespace tilegemm::detail {

template <Math M, class In, class Out, Major A, Major B, bool Masked>
Status compiled_gemm(const Arguments& arguments) {
  constexpr Format in{element_type_of<In>};
  constexpr Signature signature{.a = in,
                                .b = in,
                                .a_major = A,
                                .b_major = B,
                                .out = element_type_of<Out>,
                                .masked = Masked,
                                .assembled = !Masked || sizeof(Out) == 2};
  return Backend<Gpu<>>::multiply_plain<Automatic<M>, signature>(arguments);
}

template <class In, class Out>
Status compiled_list(const ProductList& list, const Options& options, FunctionRef<Status(int64_t)> alone) {
  return Backend<Gpu<>>::multiply_list<Math::native, element_type_of<In>, element_type_of<Out>>(list, options, alone);
}

template <class T>
Status CompiledAlgorithms<T>::in_place(InPlace operation, const InPlaceArguments& arguments,
                                       Status (*multiply)(const Arguments&)) {
  return operation == InPlace::solve
             ? Backend<Gpu<>>::in_place_with<InPlace::solve, element_type_of<T>>(arguments, multiply)
             : Backend<Gpu<>>::in_place_with<InPlace::multiply, element_type_of<T>>(arguments, multiply);
}

template <class T>
Status CompiledAlgorithms<T>::change_entries(const ErasedView& view, EntryChange change, const void* factor,
                                             const Options& options) {
  return Backend<Gpu<>>::change_entries<element_type_of<T>>(view, change, factor, options);
}

}  // namespace tilegemm::detail
