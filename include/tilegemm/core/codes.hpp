// Narrow element types: what each code stands for, and which code a number rounds to.
#pragma once

#include <cuda_fp8.h>

#include <cmath>

#include "tilegemm/core/element_type.hpp"
#include "tilegemm/core/view.hpp"

namespace tilegemm::detail {

// `encode` rounds to the nearest code, ties to even, and saturates. Without a code for NaN it gives that of 0. Numbers
// up to `reach` become the largest code by rounding alone.
template <class T>
struct Codes;

template <class T>
concept Narrow = requires { Codes<T>::largest; };

template <int Lowest, int Largest>
struct IntegerCodes {
  static constexpr float largest = Largest;
  static constexpr float reach = largest + 0.5F;
  static constexpr bool has_nan = false;
  static constexpr int count = Largest - Lowest + 1;

  static TILEGEMM_HOST_DEVICE float decode(int code) {
    return static_cast<float>(code > Largest ? code - count : code);
  }

  static TILEGEMM_HOST_DEVICE int encode(float x) {
    return std::isnan(x) ? 0 : static_cast<int>(rintf(clamp<float>(x, Lowest, Largest))) & (count - 1);
  }
};

template <__nv_fp8_interpretation_t Kind, int Largest, int Reach>
struct Fp8Codes {
  static constexpr float largest = Largest;
  static constexpr float reach = Reach;
  static constexpr bool has_nan = true;

  static TILEGEMM_HOST_DEVICE float decode(int code) {
    return __half2float(__nv_cvt_fp8_to_halfraw(static_cast<__nv_fp8_storage_t>(code), Kind));
  }

  static TILEGEMM_HOST_DEVICE int encode(float x) { return __nv_cvt_float_to_fp8(x, __NV_SATFINITE, Kind); }

  static TILEGEMM_HOST_DEVICE int encode_pair(float x, float y) {
    return __nv_cvt_float2_to_fp8x2({x, y}, __NV_SATFINITE, Kind);
  }
};

// clang-format off
template <> struct Codes<u4>            : IntegerCodes<0, 15> {};
template <> struct Codes<s4>            : IntegerCodes<-8, 7> {};
template <> struct Codes<std::int8_t>   : IntegerCodes<-128, 127> {};
template <> struct Codes<__nv_fp8_e4m3> : Fp8Codes<__NV_E4M3, 448, 464> {};
template <> struct Codes<__nv_fp8_e5m2> : Fp8Codes<__NV_E5M2, 57344, 61440> {};
// clang-format on

// A sign, and a magnitude in steps of 1/2 up to 2, of 1 up to 4, and then of 2.
template <>
struct Codes<e2m1> {
  static constexpr float largest = 6;
  static constexpr float reach = 7;
  static constexpr bool has_nan = false;

  static TILEGEMM_HOST_DEVICE float decode(int code) {
    const auto steps = static_cast<float>(code & 7);
    const float size = max(steps / 2, max(steps - 2, 2 * steps - 8));
    return code < 8 ? size : -size;
  }

  static TILEGEMM_HOST_DEVICE int encode(float x) {
    if (std::isnan(x)) return 0;
    const float size = min(fabsf(x), 6.0F);
    const float steps = min(rintf(2 * size), min(rintf(size) + 2, rintf(size / 2) + 4));
    return static_cast<int>(steps) + (std::signbit(x) ? 8 : 0);
  }
};

// Encodes two neighbours in the order that they have in memory. FP8 has an instruction for it.
template <class T>
TILEGEMM_HOST_DEVICE int encode_pair(float x, float y) {
  if constexpr (requires { Codes<T>::encode_pair(x, y); }) {
    return Codes<T>::encode_pair(x, y);
  } else {
    return Codes<T>::encode(x) | Codes<T>::encode(y) << 8 / packed_elements<T>;
  }
}

}  // namespace tilegemm::detail
