// How the blas routines reach the kernels that the CMake target tilegemm::compiled has built.
#pragma once

#include "tilegemm/core/math.hpp"
#include "tilegemm/epilogue/identity.hpp"
#include "tilegemm/runtime/check.hpp"
#include "tilegemm/runtime/stream.hpp"

namespace tilegemm::detail {

// Defined in compiled.cuh. If the linker misses one, add its type to TILEGEMM_COMPILED_TYPES.
template <Math M, class In, class Out, Major A, Major B, bool Masked>
Status compiled_gemm(const Arguments& arguments);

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

}  // namespace tilegemm::detail
