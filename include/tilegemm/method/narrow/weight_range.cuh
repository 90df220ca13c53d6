// Keeps decoded weights within the range of the activations' type T. Each line is decoded in a unit of its own, by
// which its sums are multiplied at the end. A weight that is still too small becomes NaN, and one that is too large
// Inf, so that their sums are repaired.
#pragma once

#include "tilegemm/tile/block_scales.cuh"

namespace tilegemm::detail {

template <class F, class T, bool Masked = false>
struct WeightRange {
  static constexpr bool is_half = std::is_same_v<T, __half>;
  // A scale that serves all of k is the unit itself, unless there may be a unit diagonal, which has no scale.
  static constexpr bool defers_scale = F::has_scales && !F::varies_along_k && !Masked;
  static constexpr bool applies_scale = F::has_scales && !defers_scale;
  // Otherwise the unit is a power of two for half, and 1 for bfloat16, which has float's range.
  static constexpr bool has_unit = defers_scale || (applies_scale && is_half);
  static constexpr bool needs_repair = Masked || has_unit || std::is_same_v<typename F::ScaleType, float>;
  static constexpr float least_normal = 0x1p-14F;

  // From the scales of the line's first and last blocks, of those that the mask keeps.
  static TILEGEMM_DEVICE float unit_of(const BlockScales<F>& scales, int batch, int64_t line, const Mask& mask = {}) {
    if constexpr (!has_unit) {
      return 1;
    } else if constexpr (defers_scale) {
      return scales.scale(batch, line, 0);
    } else {
      const int implied = mask.has_unit_diagonal() ? 1 : 0;
      const int64_t first = mask.side == Structure::upper ? line + implied : 0;
      const int64_t last = mask.side == Structure::lower ? max<int64_t>(line - implied, 0) : INT32_MAX;
      const float scale = fmaxf(fabsf(scales.scale(batch, line, first)), fabsf(scales.scale(batch, line, last)));
      const float unit = clamp(scale * (Codes<typename F::Element>::largest * headroom / 0x1p15F), FLT_MIN, 0x1p126F);
      return arch::bit_cast<float>(arch::bit_cast<uint32_t>(scale > FLT_MIN ? unit : 1.0F) & 0x7F800000U);
    }
  }

  // What a scale is multiplied by, exactly, to be in the line's unit.
  static TILEGEMM_DEVICE float inverse_unit_of(const BlockScales<F>& scales, int batch, int64_t line,
                                               const Mask& mask = {}) {
    if constexpr (applies_scale && has_unit) {
      return arch::bit_cast<float>(0x7F000000U - arch::bit_cast<uint32_t>(unit_of(scales, batch, line, mask)));
    } else {
      return 1;
    }
  }

  // One weight, in float.
  static TILEGEMM_DEVICE float weight_of(float code, float zero, float scale) {
    const float centred = code - zero;
    const float weight = centred * scale;
    return is_half && fabsf(weight) < least_normal && centred != 0 && scale != 0 ? NAN : weight;
  }

  // A scale in the line's unit. One that would lose bits in half is NaN. A block of zeros has a scale of at most
  // FLT_MIN, which needs no repair.
  static TILEGEMM_DEVICE float in_unit(float scale, float inverse_unit) {
    if constexpr (is_half) {
      const float own = scale * inverse_unit;
      return fabsf(own) < 4 * least_normal && fabsf(scale) > FLT_MIN ? NAN : own;
    } else {
      return scale;
    }
  }

 private:
  // Other blocks may have scales this much larger. FP8 codes, and the fractions of float zero points, need more of the
  // range below.
  static constexpr float headroom =
      Codes<typename F::Element>::has_nan || (F::has_zeros && std::is_same_v<typename F::ScaleType, float>) ? 64 : 256;
};

}  // namespace tilegemm::detail
