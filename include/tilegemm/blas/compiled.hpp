// How the blas routines reach the kernels that the CMake target tilegemm::compiled has built.
#pragma once

#include "tilegemm/algorithm/entry_change.hpp"
#include "tilegemm/core/math.hpp"
#include "tilegemm/epilogue/identity.hpp"
#include "tilegemm/runtime/check_triangular.hpp"
#include "tilegemm/runtime/stream.hpp"

namespace tilegemm::detail {

struct Substitution;
struct Multiplication;

// These are defined in the headers beside this. If the linker misses one, add its type to TILEGEMM_COMPILED_TYPES.
template <Math M, class In, class Out, Major A, Major B, bool Masked>
Status compiled_gemm(const Arguments& arguments);

template <class T, class Operation>
Status compiled_in_place(const InPlaceArguments& arguments, ProductCall multiply);

template <class T>
Status compiled_change_entries(const ErasedView& view, EntryChange change, const T* factor, const Options& options);

template <Math M, AnyView A, AnyView B, AnyView C>
static Status call_compiled(const A& a, const B& b, const C& c, Options options) {
  using Sig = typename SignatureFor<A, B, C, epilogue::Identity>::Type;
  if constexpr (check_types<false, A, B, C>()) {
    options.stream = named_stream(options.stream);
    return compiled_gemm<M, typename Sig::In, typename Sig::Out, Sig::a_major, Sig::b_major, Sig::masked>(
        {erase('A', a), erase('B', b), erase('C', c), options});
  } else {
    check_types<true, A, B, C>();
    return {};
  }
}

template <class Operation, Math M, AnyView A, AnyView B>
static Status call_compiled_in_place(const A& a, const B& b, Options options) {
  if constexpr (check_in_place_types<false, A, B>()) {
    using T = ValueOf<B>;
    using Sig = UpdateSignature<A, B>;
    options.stream = named_stream(options.stream);
    return compiled_in_place<T, Operation>({erase('A', a), erase('B', b), options},
                                           compiled_gemm<M, T, T, Sig::a_major, Sig::b_major, false>);
  } else {
    check_in_place_types<true, A, B>();
    return {};
  }
}

}  // namespace tilegemm::detail
