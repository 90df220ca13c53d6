// Calls a user's epilogue, or says at compile time why it cannot be one.
#pragma once

#include <utility>

#include "tilegemm/core/element.hpp"
#include "tilegemm/core/rule.hpp"
#include "tilegemm/epilogue/identity.hpp"

namespace tilegemm::detail {

template <class Functor, class Scalar>
using EpilogueResult = std::remove_cvref_t<decltype(std::declval<Functor&>()(Scalar{}, Coord{}))>;

// nvcc calls a host function from __host__ __device__ code with a warning at most, and the call does nothing. From
// __device__ code it is an error, whose text names the caller.
template <class Functor, class... Arguments>
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
TILEGEMM_DEVICE auto add___device___to_the_epilogue(Functor& functor, Arguments... arguments) {
  return functor(arguments...);
}

#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
template <class Functor, class... Arguments>
TILEGEMM_HOST_DEVICE auto invoke_epilogue(Functor& functor, Arguments... arguments) {
#if defined(__NVCC__) && defined(__CUDA_ARCH__)
  return add___device___to_the_epilogue(functor, arguments...);
#else
  return functor(arguments...);
#endif
}

// Only device code sees the true type of a device lambda, so a CUDA compiler's host pass reports nothing.
#if defined(__CUDA_ARCH__) || !defined(__CUDACC__)
inline constexpr bool sees_functors = true;
#else
inline constexpr bool sees_functors = false;
#endif

// Whether a functor's result loses nothing of a Scalar.
template <class T, class Scalar>
inline constexpr bool holds_scalar =
    (std::is_floating_point_v<T> || (IsComplex<Scalar> && IsComplex<T>)) && sizeof(RealOf<T>) >= sizeof(RealOf<Scalar>);

template <bool Report, class Functor, class Scalar>
TILEGEMM_HOST_DEVICE constexpr bool check_functor() {
  // clang-format off
  TILEGEMM_TYPE_RULE(std::is_trivially_copyable_v<Functor>, "an epilogue must be trivially copyable")
  if constexpr (IsComplex<Scalar>) {
    TILEGEMM_TYPE_RULE((requires { requires holds_scalar<EpilogueResult<Functor, Scalar>, Scalar>; }),
                  "a complex product's epilogue takes a cuda::std::complex and a tg::Coord, and returns a number as wide; "
                  "the shipped activations are for real numbers")
    return true;
  } else
  TILEGEMM_TYPE_RULE((requires(Functor functor, Scalar x, Coord at) { functor(x, at); }),
                "an epilogue must be callable as f(x, tg::Coord), and in CUDA be marked __device__; one of two entries needs "
 "combine_pairs or map_pairs")
  TILEGEMM_TYPE_RULE((std::is_floating_point_v<EpilogueResult<Functor, Scalar>>),
                "an epilogue must return the new value of x, as a float or a double")
  TILEGEMM_TYPE_RULE(sizeof(EpilogueResult<Functor, Scalar>) >= sizeof(Scalar),
                "an epilogue must not return a type narrower than x, which is double for double products and float "
                "otherwise")
  return true;
  // clang-format on
}

template <class T, class Scalar>
concept Becomes = IsComplex<std::remove_cvref_t<T>> || requires(T result) { static_cast<Scalar>(result); };

template <class Functor, class Scalar>
TILEGEMM_HOST_DEVICE Scalar call_epilogue(const Functor& functor, Scalar x, Coord at) {
  if constexpr (std::is_integral_v<Scalar>) {
    return x;  // exact sums take no epilogue
  } else if constexpr (std::is_same_v<Scalar, Complex<RealOf<Scalar>>>) {
    if constexpr (std::is_same_v<Functor, epilogue::Identity>) {
      return x;
    } else {
      return convert<Scalar>(call_epilogue(functor, convert<Seen<Scalar>>(x), at));
    }
  } else if constexpr (sees_functors && !check_functor<false, Functor, Scalar>()) {
    check_functor<sees_functors, Functor, Scalar>();
    return x;
  } else if constexpr (requires {
                         { functor(x, at) } -> Becomes<Scalar>;
                       }) {
    return convert<Scalar>(invoke_epilogue(functor, x, at));
  } else if constexpr (requires(Functor copy) {
                         { copy(x, at) } -> Becomes<Scalar>;
                       }) {
    Functor copy = functor;
    return convert<Scalar>(invoke_epilogue(copy, x, at));
  } else {
    return x;
  }
}

template <class Functor, class Scalar>
using PairResult = std::remove_cvref_t<decltype(std::declval<Functor&>()(Scalar{}, Scalar{}, Coord{}))>;

template <class T, class Scalar>
inline constexpr bool holds_pair = false;

template <class T, class Scalar>
inline constexpr bool holds_pair<Pair<T>, Scalar> = holds_scalar<T, Scalar>;

template <bool Report, bool Combines, class Functor, class Scalar>
TILEGEMM_HOST_DEVICE constexpr bool check_pair_functor() {
  // clang-format off
  TILEGEMM_TYPE_RULE(std::is_trivially_copyable_v<Functor>, "a functor of pairs must be trivially copyable")
  TILEGEMM_TYPE_RULE((requires(Functor functor, Scalar x, Coord at) { functor(x, x, at); }),
                "a functor of pairs must be callable as f(x0, x1, tg::Coord), and in CUDA be marked __device__")
  TILEGEMM_TYPE_RULE((!Combines || holds_scalar<PairResult<Functor, Scalar>, Scalar>),
                "a functor for combine_pairs must return one float or double, no narrower than x0")
  TILEGEMM_TYPE_RULE((Combines || holds_pair<PairResult<Functor, Scalar>, Scalar>),
                "a functor for map_pairs must return a tg::Pair of floats or doubles, no narrower than x0")
  return true;
  // clang-format on
}

template <bool Combines, class Functor, class Scalar>
TILEGEMM_HOST_DEVICE std::conditional_t<Combines, Scalar, Pair<Scalar>> call_on_pair(Functor functor, Scalar x0,
                                                                                     Scalar x1, Coord at) {
  if constexpr (!check_pair_functor<false, Combines, Functor, Scalar>()) {
    check_pair_functor<sees_functors, Combines, Functor, Scalar>();
    return {};
  } else if constexpr (Combines) {
    return convert<Scalar>(invoke_epilogue(functor, x0, x1, at));
  } else {
    const auto pair = invoke_epilogue(functor, x0, x1, at);
    return {convert<Scalar>(pair.first), convert<Scalar>(pair.second)};
  }
}

// Gives a functor the caller's coordinates when a column-major C is computed as its transpose.
template <class Functor>
struct TransposedEpilogue {
  Functor functor;
};

template <class Functor, class Scalar>
TILEGEMM_DEVICE Scalar call_epilogue(const TransposedEpilogue<Functor>& transposed, Scalar x, Coord at) {
  return call_epilogue(transposed.functor, x, Coord{at.col, at.row, at.batch});
}

template <class Functor>
inline constexpr ChainFacts chain_facts<TransposedEpilogue<Functor>> = chain_facts<Functor>;

}  // namespace tilegemm::detail
