// The backend whose kernels the CMake target tilegemm::compiled has built.
#pragma once

#include "tilegemm/backend/typed.hpp"
#include "tilegemm/runtime/stream.hpp"

namespace tilegemm::detail {

// compiled.cuh defines these. If the linker misses one, add its type to TILEGEMM_COMPILED_TYPES.
template <Math M, class In, class Out, Major A, Major B, bool Masked>
Status compiled_gemm(const Arguments& arguments);

template <class In, class Out>
Status compiled_list(const ProductList& list, const Options& options, FunctionRef<Status(int64_t)> alone);

template <class T>
struct CompiledAlgorithms {
  static Status in_place(InPlace operation, const InPlaceArguments& arguments, Status (*multiply)(const Arguments&));
  static Status change_entries(const ErasedView& view, EntryChange change, const void* factor, const Options& options);
};

namespace {  // NOLINT(misc-anonymous-namespace-in-header): files differ in what the null stream means
struct Precompiled;
}  // namespace

template <std::same_as<Precompiled> Place>
struct Backend<Place> {
  template <class Selector, CallSpec Spec, class Links, Purpose P>
  static Plan multiply(const Call& call) {
    return {product<Selector::value.policy.math, signature_of(Spec)>(
        {call.a.values, call.b.values, call.c.values, with_named_stream(call.options)})};
  }

  template <InPlace Operation, Math M, ViewSpec A, ViewSpec B, bool Masked>
  static Status in_place(const InPlaceArguments& arguments) {
    return CompiledAlgorithms<TypeOf<B.element()>>::in_place(
        Operation, {arguments.a, arguments.b, with_named_stream(arguments.options)},
        product<M, update_signature(A, B)>);
  }

  template <Math M, ElementType In, ElementType Out>
  static Status multiply_list(const ProductList& list, const Options& options, FunctionRef<Status(int64_t)> alone) {
    return compiled_list<TypeOf<In>, TypeOf<Out>>(list, with_named_stream(options), alone);
  }

  template <ElementType E>
  static Status change_entries(const ErasedView& view, EntryChange change, const void* factor, const Options& options) {
    return CompiledAlgorithms<TypeOf<E>>::change_entries(view, change, factor, with_named_stream(options));
  }

 private:
  template <Math M, Signature S>
  static constexpr auto product = compiled_gemm<M, TypeOf<S.a.element>, TypeOf<S.out>, S.a_major, S.b_major, S.masked>;
};

}  // namespace tilegemm::detail
