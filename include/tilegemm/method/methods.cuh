// The list of methods: which one serves each element type under each kind of math. A method has a `model` and `traits`
// for the planner, `add_kernels` for automatic choice, `with_defaults` and `check` for policies, and `enqueue`. One
// with planes also has `enqueue_planes`, for an input that is prepared ahead.
#pragma once

#include "tilegemm/method/fused/method.cuh"
#include "tilegemm/method/grouped/method.cuh"
#include "tilegemm/method/modular/method.cuh"
#include "tilegemm/method/plain/method.cuh"
#include "tilegemm/method/split_half/method.cuh"

namespace tilegemm::detail {

// clang-format off
template <class In, Math M> struct MethodRow                         : std::type_identity<void> {};
template <IsReal In>        struct MethodRow<In, Math::native>       : std::type_identity<PlainMethod> {};
template <>                 struct MethodRow<float, Math::tf32>      : std::type_identity<PlainMethod> {};
template <>                 struct MethodRow<float, Math::emulated>  : std::type_identity<SplitHalfMethod> {};
template <>                 struct MethodRow<double, Math::emulated> : std::type_identity<ModularMethod<double>> {};
// clang-format on

template <class In, Math M>
using MethodFor = typename MethodRow<In, M>::type;

// A method as it runs for a signature.
template <class Method, class Sig,
          class Inner = std::conditional_t<is_fused_epilogue<typename Sig::Epilogue>, FusedMethod<Method>, Method>>
using MethodIn = std::conditional_t<Sig::indexed, GroupedMethod<Inner>, Inner>;

template <bool Report, class In, Math M>
constexpr bool check_math() {
  // clang-format off
  TILEGEMM_RULE((!IsComplex<In> || !std::is_void_v<MethodFor<In, Math::native>>), "complex elements need <tilegemm/complex.cuh>")
  TILEGEMM_RULE((!std::is_void_v<MethodFor<In, M>>), "Math::tf32 is for float inputs, Math::emulated for float and double, real or complex, and Math::fp8_fast_sum for FP8 x FP8")
  return true;
  // clang-format on
}

}  // namespace tilegemm::detail
