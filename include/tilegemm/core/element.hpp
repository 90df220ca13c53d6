// The element types and the conversions between them. A type also has a row in arch/instructions.cuh, and a table in
// method/plain/tables.hpp.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstring>
#include <type_traits>

#include "tilegemm/core/complex.hpp"

namespace tilegemm::detail {

// Scalar is the type of alpha, beta, partial sums and an epilogue's argument.
template <class T, bool IsElement>
struct BuiltinTraits {
  using Scalar = T;
  static constexpr bool is_element = IsElement;

  static TILEGEMM_HOST_DEVICE Scalar to_scalar(T x) { return x; }
  static TILEGEMM_HOST_DEVICE T from_scalar(Scalar x) { return x; }
};

// Any other number converts, as a bias does, but cannot be multiplied.
template <class T>
struct ElementTraits : BuiltinTraits<T, false> {};

template <>
struct ElementTraits<float> : BuiltinTraits<float, true> {};

template <>
struct ElementTraits<double> : BuiltinTraits<double, true> {};

// These use no conversion operator, because PyTorch builds switch those off.
template <>
struct ElementTraits<__half> {
  using Scalar = float;
  static constexpr bool is_element = true;

  static TILEGEMM_HOST_DEVICE float to_scalar(__half x) { return __half2float(x); }
  static TILEGEMM_HOST_DEVICE __half from_scalar(float x) { return __float2half_rn(x); }
  static TILEGEMM_HOST_DEVICE __half2 from_scalars(float x, float y) { return __floats2half2_rn(x, y); }
};

template <>
struct ElementTraits<__nv_bfloat16> {
  using Scalar = float;
  static constexpr bool is_element = true;

  static TILEGEMM_HOST_DEVICE float to_scalar(__nv_bfloat16 x) { return __bfloat162float(x); }
  static TILEGEMM_HOST_DEVICE __nv_bfloat16 from_scalar(float x) { return __float2bfloat16_rn(x); }
  static TILEGEMM_HOST_DEVICE __nv_bfloat162 from_scalars(float x, float y) { return __floats2bfloat162_rn(x, y); }
};

// A caller's own complex type.
template <IsComplex T>
  requires(!std::is_same_v<T, Canonical<T>>)
struct ElementTraits<T> {
  using Scalar = Canonical<T>;
  static constexpr bool is_element = false;

  static TILEGEMM_HOST_DEVICE Scalar to_scalar(T x) { return __builtin_bit_cast(Scalar, x); }
  static TILEGEMM_HOST_DEVICE T from_scalar(Scalar x) { return T{x.re, x.im}; }
};

template <class T>
concept RealOrComplex = ElementTraits<T>::is_element || (IsComplex<T> && !std::is_const_v<T>);

template <class T>
using ScalarOf = typename ElementTraits<T>::Scalar;

// Rounds to nearest.
template <class To, class From>
TILEGEMM_HOST_DEVICE To convert(From x) {
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else {
    return ElementTraits<To>::from_scalar(static_cast<ScalarOf<To>>(ElementTraits<From>::to_scalar(x)));
  }
}

// Converts a number of any element type, on the host.
template <class T>
Complex<double> widened(const T& x) {
  Canonical<T> same;
  std::memcpy(static_cast<void*>(&same), static_cast<const void*>(&x), sizeof same);
  return convert<Complex<double>>(same);
}

// factor * x, in the arithmetic of Scalar.
template <class Scalar, class Factor, class T>
TILEGEMM_HOST_DEVICE Scalar times(Factor factor, T x) {
  return convert<Scalar>(convert<ScalarOf<Scalar>>(factor) * convert<ScalarOf<Scalar>>(x));
}

// N elements in registers.
template <class T, int N>
struct Array {
  T values[N];

  TILEGEMM_HOST_DEVICE T& operator[](int i) { return values[i]; }
  TILEGEMM_HOST_DEVICE const T& operator[](int i) const { return values[i]; }
};

// Whether one instruction can round and pack two such numbers.
template <class To, class From>
concept ConvertsInPairs = std::is_same_v<From, ScalarOf<To>> && requires { &ElementTraits<To>::from_scalars; };

template <class To, class From, int N>
TILEGEMM_HOST_DEVICE Array<To, N> convert_array(const Array<From, N>& from) {
  Array<To, N> to;
  if constexpr (N % 2 == 0 && ConvertsInPairs<To, From>) {
    TILEGEMM_UNROLL
    for (int i = 0; i < N; i += 2) {
      const auto pair = ElementTraits<To>::from_scalars(from[i], from[i + 1]);
      to[i] = pair.x;
      to[i + 1] = pair.y;
    }
  } else {
    TILEGEMM_UNROLL
    for (int i = 0; i < N; ++i) to[i] = convert<To>(from[i]);
  }
  return to;
}

}  // namespace tilegemm::detail
