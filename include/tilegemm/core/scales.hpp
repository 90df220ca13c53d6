// The types of scales, and the scale that a block of entries gets.
#pragma once

#include <cuda_runtime_api.h>

#include <cfloat>
#include <cstring>

#include "tilegemm/core/codes.hpp"

namespace tilegemm::detail {

// `fit` takes a number from `smallest` to `largest`, or NaN.
template <class T>
struct Scales;

template <class T>
concept Scale = requires { Scales<T>::largest; };

template <class T>
struct RoundedScales {
  static TILEGEMM_HOST_DEVICE float value(T scale) { return convert<float>(scale); }
  static TILEGEMM_HOST_DEVICE T fit(float x) { return convert<T>(x); }
};

template <>
struct Scales<float> : RoundedScales<float> {
  static constexpr float smallest = FLT_MIN;
  static constexpr float largest = FLT_MAX;
};

template <>
struct Scales<__half> : RoundedScales<__half> {
  static constexpr float smallest = 0x1p-24F;
  static constexpr float largest = 65504;
};

template <>
struct Scales<__nv_bfloat16> : RoundedScales<__nv_bfloat16> {
  static constexpr float smallest = FLT_MIN;
  static constexpr float largest = 0x1.FEp127F;
};

template <>
struct Scales<__nv_fp8_e4m3> {
  static constexpr float smallest = 0x1p-9F;
  static constexpr float largest = 448;

  static TILEGEMM_HOST_DEVICE float value(__nv_fp8_e4m3 scale) { return Codes<__nv_fp8_e4m3>::decode(scale.__x); }
  static TILEGEMM_HOST_DEVICE __nv_fp8_e4m3 fit(float x) { return __nv_fp8_e4m3(x); }
};

#if CUDART_VERSION >= 12080
// Powers of two, rounded up.
template <>
struct Scales<__nv_fp8_e8m0> {
  static constexpr float smallest = FLT_MIN;
  static constexpr float largest = 0x1p127F;

  static TILEGEMM_HOST_DEVICE float value(__nv_fp8_e8m0 scale) {
    // The least is a subnormal float.
    const uint32_t bits = uint32_t{scale.__x} << 23U | (scale.__x == 0 || scale.__x == 255 ? 1U << 22U : 0);
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
  }

  static TILEGEMM_HOST_DEVICE __nv_fp8_e8m0 fit(float x) {
    __nv_fp8_e8m0 scale;
    scale.__x = __nv_cvt_float_to_e8m0(x, __NV_SATFINITE, cudaRoundPosInf);
    return scale;
  }
};
#endif

// For a block of elements T whose largest magnitude is `peak`. It can always be divided by, and is NaN if the peak is
// not finite, so that saturation hides nothing.
template <class S, class T>
TILEGEMM_HOST_DEVICE S scale_for(float peak) {
  constexpr float smallest = Scales<S>::smallest;
  constexpr float largest = Scales<S>::largest;
  S scale = Scales<S>::fit(peak < INFINITY ? clamp(peak / Codes<T>::largest, smallest, largest) : NAN);
  // A scale with few digits, such as a subnormal one, may have been rounded so far down that the peak would saturate.
  if constexpr (sizeof(S) < sizeof(float)) {
    const float value = Scales<S>::value(scale);
    using Bits = std::conditional_t<sizeof(S) == 1, std::uint8_t, std::uint16_t>;
    if (peak > value * Codes<T>::reach && value < largest) {
      Bits bits = 0;
      memcpy(&bits, &scale, sizeof bits);
      ++bits;
      memcpy(static_cast<void*>(&scale), &bits, sizeof bits);
    }
  }
  return scale;
}

}  // namespace tilegemm::detail
