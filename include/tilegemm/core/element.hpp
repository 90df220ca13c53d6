// The element types and the conversions between them.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "tilegemm/core/config.hpp"

namespace tilegemm::detail {

enum class Element { f32, f64, f16, bf16, unsupported };

template <class T>
inline constexpr Element element_of = std::is_same_v<T, float>           ? Element::f32
                                      : std::is_same_v<T, double>        ? Element::f64
                                      : std::is_same_v<T, __half>        ? Element::f16
                                      : std::is_same_v<T, __nv_bfloat16> ? Element::bf16
                                                                         : Element::unsupported;

constexpr int element_bytes(Element element) {
  if (element == Element::f64) return 8;
  return element == Element::f32 ? 4 : 2;
}

// The type of alpha, beta and an epilogue's argument.
template <class T>
using ScalarOf = std::conditional_t<std::is_same_v<T, double>, double, float>;

// Rounds to nearest. Uses no conversion operator of the 16-bit types, because PyTorch builds switch those off.
template <class To, class From>
TILEGEMM_HOST_DEVICE To convert(From x) {
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else if constexpr (std::is_same_v<From, __half>) {
    return convert<To>(__half2float(x));
  } else if constexpr (std::is_same_v<From, __nv_bfloat16>) {
    return convert<To>(__bfloat162float(x));
  } else if constexpr (std::is_same_v<To, __half>) {
    return __float2half_rn(static_cast<float>(x));
  } else if constexpr (std::is_same_v<To, __nv_bfloat16>) {
    return __float2bfloat16_rn(static_cast<float>(x));
  } else {
    return static_cast<To>(x);
  }
}

// N neighbouring elements, held in registers.
template <class T, int N>
struct Array {
  T values[N];

  TILEGEMM_HOST_DEVICE T& operator[](int i) { return values[i]; }
  TILEGEMM_HOST_DEVICE const T& operator[](int i) const { return values[i]; }
};

template <class To, class From, int N>
TILEGEMM_HOST_DEVICE Array<To, N> convert_array(const Array<From, N>& from) {
  Array<To, N> to;
  if constexpr (sizeof(To) == 2 && std::is_same_v<From, float> && N % 2 == 0) {
    // One instruction rounds and packs a pair.
    TILEGEMM_UNROLL
    for (int i = 0; i < N; i += 2) {
      const auto unpack = [&](const auto& pair) {
        to[i] = pair.x;
        to[i + 1] = pair.y;
      };
      if constexpr (std::is_same_v<To, __half>) {
        unpack(__floats2half2_rn(from[i], from[i + 1]));
      } else {
        unpack(__floats2bfloat162_rn(from[i], from[i + 1]));
      }
    }
  } else {
    TILEGEMM_UNROLL
    for (int i = 0; i < N; ++i) to[i] = convert<To>(from[i]);
  }
  return to;
}

}  // namespace tilegemm::detail
