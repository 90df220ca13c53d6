// Turns two neighbouring codes into two 16-bit weights in a few instructions, with no trip through float.
#pragma once

#include "tilegemm/arch/pairs.cuh"
#include "tilegemm/method/narrow/weight_range.cuh"

namespace tilegemm::detail {

// Decodes the codes of one block in format F. T is half or bfloat16.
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
  // A scale with more digits than T is the sum of two, so that a weight is still rounded only once.
  static constexpr bool holds_scale = sizeof(typename BlockScales<F>::S) < 4 && (is_half || !std::is_same_v<S, __half>);
  // A code with a fraction may nearly cancel its zero point, which takes float's digits.
  static constexpr bool takes_floats = F::has_zeros && !is_nibble && !std::is_same_v<Code, std::int8_t>;

 public:
  using Range = WeightRange<F, T>;
  static constexpr bool scales = Range::applies_scale;

  PairDecoder() = default;

  // The scale is in the line's unit. The whole number nearest to the zero point is subtracted first, which is exact
  // wherever the two are close, and the rest after scaling.
  TILEGEMM_DEVICE PairDecoder(float scale, float zero) : scale_(scale), zero_(zero) {
    high_ = both(scale);
    if constexpr (scales && !holds_scale) low_ = both(scale - convert<float>(high_.x));
    if constexpr (F::has_zeros) {
      constexpr float bias = !is_nibble ? 0 : std::is_same_v<Code, s4> ? base + 8 : base;
      offset_ = both(-bias - rintf(zero));
      // A subnormal half is good enough for as long as it loses only one bit.
      const float rest = (-bias - convert<float>(offset_.x) - zero) * scale;
      rest_ = both(is_half && fabsf(rest) < Range::least_normal / 2 && fabsf(rest) > FLT_MIN ? NAN : rest);
    }
  }

  // `codes` has them in its two low bytes, or in the four low bits of each half. The other bits may be anything.
  [[nodiscard]] TILEGEMM_DEVICE uint32_t decode(uint32_t codes) const {
    Pair x = widen(codes);
    if constexpr (takes_floats) {
      const auto weight = [&](T code) { return Range::weight_of(convert<float>(code), zero_, scale_); };
      return arch::bit_cast<uint32_t>(ElementTraits<T>::from_scalars(weight(x.x), weight(x.y)));
    }
    if constexpr (F::has_zeros) {
      x = arch::add_pairs(x, offset_);
    } else if constexpr (is_nibble) {
      // As a member, ptxas would put this constant together again for each pair.
      x = arch::add_pairs(x, of_bits(base_bits | (std::is_same_v<Code, s4> ? 0x80088008U : 0x80008000U)));
    }
    Pair weights = x;  // NOLINT(performance-unnecessary-copy-initialization): some formats leave it as it is
    if constexpr (scales && !holds_scale) {
      weights = arch::multiply_add_pairs(
          x, high_, F::has_zeros ? arch::multiply_add_pairs(x, low_, rest_) : arch::multiply_pairs(x, low_));
    } else if constexpr (F::has_zeros) {
      weights = arch::multiply_add_pairs(x, high_, rest_);
    } else if constexpr (scales) {
      weights = arch::multiply_pairs(x, high_);
    }
    // FP8 codes span too many octaves for a check of the scale alone. All ones are NaN.
    if constexpr (scales && is_half && Codes<Code>::has_nan) {
      return arch::bit_cast<uint32_t>(weights) |
             (arch::where_smaller(weights, both(Range::least_normal)) & arch::where_smaller(both(0), x));
    }
    return arch::bit_cast<uint32_t>(weights);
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

  float scale_;
  float zero_;
  Pair offset_ = {};
  Pair high_;
  Pair low_ = {};
  Pair rest_ = {};
};

}  // namespace tilegemm::detail
