// Turns two neighbouring codes into two 16-bit weights in a few instructions, with no trip through float.
#pragma once

#include "tilegemm/arch/pairs.cuh"
#include "tilegemm/tile/block_scales.cuh"

namespace tilegemm::detail {

// For the codes of one block in format F. T is half or bfloat16.
template <class F, class T>
class PairDecoder {
  using Code = typename F::Element;
  using S = typename F::ScaleType;
  using Pair = arch::PairOf<T>;
  static constexpr bool is_half = std::is_same_v<T, __half>;
  static constexpr bool is_nibble = std::is_same_v<Code, u4> || std::is_same_v<Code, s4>;
  // An integer ORed into the bits of this number is added to it.
  static constexpr float base = is_half ? 1024 : 128;
  static constexpr uint32_t base_bits = is_half ? 0x64006400U : 0x43004300U;
  // A scale that T cannot hold is the sum of two, so that a weight is still rounded only once.
  static constexpr bool holds_scale =
      std::is_same_v<S, T> || std::is_same_v<S, __nv_fp8_e4m3> || (sizeof(typename BlockScales<F>::S) == 1 && !is_half);

 public:
  // A scale that serves all of k is left for the sums.
  static constexpr bool scales = F::varies_along_k;

  PairDecoder() = default;

  // The whole part of the zero point is subtracted exactly, and the rest after scaling.
  TILEGEMM_DEVICE PairDecoder(float scale, float zero) {
    const float integer = F::has_zeros ? rintf(clamp(zero, -120.0F, 120.0F)) : 0;
    offset_ = both(-integer - (!is_nibble ? 0 : std::is_same_v<Code, s4> ? base + 8 : base));
    high_ = both(scale);
    if constexpr (scales && !holds_scale) low_ = both(scale - convert<float>(high_.x));
    if constexpr (F::has_zeros) rest_ = both((integer - zero) * scale);
  }

  // `codes` has them in its two low bytes, or in the four low bits of each half. The other bits may be anything.
  [[nodiscard]] TILEGEMM_DEVICE uint32_t decode(uint32_t codes) const {
    Pair x = widen(codes);
    if constexpr (is_nibble || F::has_zeros) x = arch::add_pairs(x, offset_);
    if constexpr (scales && !holds_scale) {
      x = arch::multiply_add_pairs(
          x, high_, F::has_zeros ? arch::multiply_add_pairs(x, low_, rest_) : arch::multiply_pairs(x, low_));
    } else if constexpr (F::has_zeros) {
      x = arch::multiply_add_pairs(x, high_, rest_);
    } else if constexpr (scales) {
      x = arch::multiply_pairs(x, high_);
    }
    return arch::bit_cast<uint32_t>(x);
  }

 private:
  static TILEGEMM_DEVICE Pair both(float x) { return ElementTraits<T>::from_scalars(x, x); }
  static TILEGEMM_DEVICE Pair of_bits(uint32_t bits) { return arch::bit_cast<Pair>(bits); }

  // Four-bit integers come with the base added.
  static TILEGEMM_DEVICE Pair widen(uint32_t codes) {
    if constexpr (std::is_same_v<Code, u4>) {
      return of_bits(arch::mask_and_flip(codes, 0x000F000FU, base_bits));
    } else if constexpr (std::is_same_v<Code, s4>) {
      return of_bits(arch::mask_and_flip(codes, 0x000F000FU, base_bits | 0x00080008U));
    } else if constexpr (std::is_same_v<Code, e2m1>) {
      // As the lowest exponents of T, subnormals included.
      constexpr unsigned shift = is_half ? 9 : 6;
      const uint32_t bits = arch::mask_and_flip(codes << shift, 0x00070007U << shift, codes << 12U & 0x80008000U);
      return arch::multiply_pairs(of_bits(bits), both(is_half ? 0x1p14F : 0x1p126F));
    } else if constexpr (std::is_same_v<Code, std::int8_t>) {
      // The sign bit counts -128.
      const uint32_t bytes = arch::permute_bytes(codes, 0, 0x4140);
      return arch::add_pairs(of_bits(arch::mask_and_flip(bytes, 0x007F007FU, base_bits)),
                             of_bits(arch::mask_and_flip(bytes, 0x00800080U, base_bits | 0x80008000U)));
    } else {
      __half2 halves = __nv_cvt_fp8x2_to_halfraw2(static_cast<__nv_fp8x2_storage_t>(codes),
                                                  std::is_same_v<Code, __nv_fp8_e4m3> ? __NV_E4M3 : __NV_E5M2);
      if constexpr (is_half) {
        return halves;
      } else {
        return ElementTraits<T>::from_scalars(convert<float>(halves.x), convert<float>(halves.y));
      }
    }
  }

  Pair offset_;
  Pair high_;
  Pair low_ = {};
  Pair rest_ = {};
};

}  // namespace tilegemm::detail
