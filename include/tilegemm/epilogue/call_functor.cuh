// Calls a user's epilogue, or says at compile time why it cannot be one.
#pragma once

#include <utility>

#include "tilegemm/core/options.hpp"
#include "tilegemm/core/rule.hpp"

namespace tilegemm::detail {

template <class Functor, class Scalar>
using EpilogueResult = std::remove_cvref_t<decltype(std::declval<Functor&>()(Scalar{}, Coord{}))>;

// nvcc calls a host function from __host__ __device__ code with a warning at most, and the call does nothing. From
// __device__ code it is an error, whose text names the caller.
template <class Functor, class Scalar>
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
TILEGEMM_DEVICE Scalar add___device___to_the_epilogue(Functor& functor, Scalar x, Coord at) {
  return static_cast<Scalar>(functor(x, at));
}

#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
template <class Functor, class Scalar>
TILEGEMM_HOST_DEVICE Scalar invoke_epilogue(Functor& functor, Scalar x, Coord at) {
#if defined(__NVCC__) && defined(__CUDA_ARCH__)
  return add___device___to_the_epilogue(functor, x, at);
#else
  return static_cast<Scalar>(functor(x, at));
#endif
}

// Only device code sees the true type of a device lambda, so a CUDA compiler's host pass reports nothing.
#if defined(__CUDA_ARCH__) || !defined(__CUDACC__)
inline constexpr bool sees_functors = true;
#else
inline constexpr bool sees_functors = false;
#endif

template <bool Report, class Functor, class Scalar>
TILEGEMM_HOST_DEVICE constexpr bool check_functor() {
  // clang-format off
  TILEGEMM_RULE(std::is_trivially_copyable_v<Functor>, "an epilogue must be trivially copyable")
  TILEGEMM_RULE((requires(Functor functor, Scalar x, Coord at) { functor(x, at); }),
                "an epilogue must be callable as f(x, tg::Coord), and in CUDA be marked __device__")
  TILEGEMM_RULE((std::is_floating_point_v<EpilogueResult<Functor, Scalar>>),
                "an epilogue must return the new value of x, as a float or a double")
  TILEGEMM_RULE(sizeof(EpilogueResult<Functor, Scalar>) >= sizeof(Scalar),
                "an epilogue must not return a type narrower than x, which is double for double products and float "
                "otherwise")
  return true;
  // clang-format on
}

template <class Functor, class Scalar>
TILEGEMM_HOST_DEVICE Scalar call_epilogue(const Functor& functor, Scalar x, Coord at) {
  if constexpr (sees_functors && !check_functor<false, Functor, Scalar>()) {
    check_functor<sees_functors, Functor, Scalar>();
    return x;
  } else if constexpr (requires { static_cast<Scalar>(functor(x, at)); }) {
    return invoke_epilogue(functor, x, at);
  } else if constexpr (requires(Functor copy) { static_cast<Scalar>(copy(x, at)); }) {
    Functor copy = functor;
    return invoke_epilogue(copy, x, at);
  } else {
    return x;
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

}  // namespace tilegemm::detail
