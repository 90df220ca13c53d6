// How a line of float entries was split into halves, and what that may cost a sum. docs/accuracy.md has the argument.
#pragma once

#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/method/guarded/planes.hpp"

namespace tilegemm::detail {

struct HalvesScale {
  // Scaling puts a line's largest entry in [2^14, 2^15). The low halves are multiplied by 2^11 besides.
  static constexpr int peak_exponent = 14;
  static constexpr float low_factor = 0x1p11F;
  // A scaled entry below this is lossy: its term may be off by 2^-34 times its partner.
  static constexpr float lossy_limit = 0x1p-13F;

  static constexpr int not_finite = 256;     // as an exponent it makes every sum infinite or NaN
  static constexpr int pending = INT32_MIN;  // the line has yet to be split

  int exponent;  // the line is its halves times 2 to this power
  // Two bfloat16, rounded up: 2^15 for each lossy entry, and below that the sum of the scaled magnitudes.
  uint32_t bounds;

  static TILEGEMM_DEVICE HalvesScale of(int exponent, uint32_t lossy_entries, float norm) {
    const auto upper_half = [](float x) { return (arch::bit_cast<uint32_t>(x) + 0xFFFFU) >> 16U; };
    const uint32_t lossy = upper_half(static_cast<float>(lossy_entries) * 0x1p15F);
    // A far exponent counts as the least trace of a lossy entry.
    return {exponent, max(lossy, exponent >= -63 && exponent <= 32 ? 0U : 1U) << 16U | upper_half(norm)};
  }

  // Given the OR of some lines' bounds. The sums of ordinary lines are accurate, and their factors cannot overflow
  // them.
  static TILEGEMM_DEVICE bool are_ordinary(uint32_t bounds) { return bounds >> 16U == 0; }
  [[nodiscard]] TILEGEMM_DEVICE float factor() const {
    return arch::bit_cast<float>(static_cast<uint32_t>(exponent + 127) << 23U);
  }

  [[nodiscard]] TILEGEMM_DEVICE uint32_t lossy() const { return bounds >> 16U; }
  [[nodiscard]] TILEGEMM_DEVICE uint32_t norm() const { return bounds & 0xFFFFU; }
  static TILEGEMM_DEVICE float widened(uint32_t bfloat) { return arch::bit_cast<float>(bfloat << 16U); }

  // At least the sum of the magnitudes in `other` that this line's lossy entries meet.
  [[nodiscard]] TILEGEMM_DEVICE float exposure_to(HalvesScale other) const {
    return fminf(widened(lossy()), widened(other.norm()));
  }

  // The magnitude that a sum needs for each unit of exposure. Lossy entries then cost it 4 to 8 rounding errors at
  // most, which is what the bound has to spare at this k.
  static float threshold_for(int k) { return 0x1p-34F / 0x1p-24F / static_cast<float>(min(4 + k / 4, 8)); }
};

}  // namespace tilegemm::detail
