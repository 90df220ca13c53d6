// How a line of float entries was split into halves, and what that may cost a sum. docs/accuracy.md has the argument.
#pragma once

#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/method/guarded/planes.hpp"

namespace tilegemm::detail {

// Scaling puts the largest of some entries in [2^14, 2^15). Their low halves are multiplied by 2^11 besides.
inline constexpr int peak_exponent = 14;
inline constexpr float low_factor = 0x1p11F;
// A scaled entry below 2 to this power is lossy: its term may be off by 2^-34 times its partner.
inline constexpr int lossy_exponent = -13;

// A line that would have lossy entries is scaled again in each span of so many values of k.
inline constexpr int span_depth = 64;
// A span is scaled up by 2 to a power between these more than its line, or else not at all. Less would not be worth the
// product's time, and with more the sum of two lines might underflow.
inline constexpr int min_span_gain = 4;
inline constexpr int max_span_gain = 36;

// For the bits of a magnitude that is not zero.
TILEGEMM_DEVICE int leading_exponent(uint32_t bits) {
  return bits >= 1U << 23U ? static_cast<int>(bits >> 23U) - 127 : arch::highest_set_bit(bits) - 149;
}

TILEGEMM_DEVICE constexpr uint32_t bits_of_power(int exponent) { return static_cast<uint32_t>(exponent + 127) << 23U; }
TILEGEMM_DEVICE float power_of_two(int exponent) { return arch::bit_cast<float>(bits_of_power(exponent)); }

// The largest of some magnitudes, and the smallest that is not zero. Two of these combine by the maximum of each word.
struct Magnitudes {
  uint32_t peak = 0;           // its bits, which order NaN above Inf above every number
  uint32_t negated_least = 0;  // twice its bits, taken from 2^32

  TILEGEMM_DEVICE void add(float x) {
    peak = arch::bit_cast<uint32_t>(arch::max_or_nan(arch::bit_cast<float>(peak), fabsf(x)));
    negated_least = max(negated_least, arch::bit_cast<uint32_t>(x) * (0U - 2));
  }

  // The bits of the smallest, or 0 if all are zeros.
  [[nodiscard]] TILEGEMM_DEVICE uint32_t least() const { return (0 - negated_least) / 2; }

  // Whether any would be lossy once divided by 2 to this power.
  [[nodiscard]] TILEGEMM_DEVICE bool has_lossy(int exponent) const {
    return negated_least != 0 && leading_exponent(least()) - exponent < lossy_exponent;
  }
};

// The scale of one span of a line. From the top bit down it has: whether the span has a lossy entry; the exponent of
// the factor that brings it to its line's scale, as a float has that; and the sum of its scaled magnitudes, in units
// and rounded up.
struct SpanScale {
  static constexpr float norm_unit = 16640;
  static constexpr float max_norm = span_depth * 0x1p15F;

  uint16_t bits;

  static TILEGEMM_DEVICE SpanScale of(float factor, float norm, bool is_lossy) {
    const auto units = static_cast<uint32_t>(ceilf(fminf(norm, max_norm) * (1.002F / norm_unit)));
    return {static_cast<uint16_t>((is_lossy ? 0x8000U : 0U) | arch::bit_cast<uint32_t>(factor) >> 16U | units)};
  }

  // The factor of the first or the second of two that lie in a word.
  static TILEGEMM_DEVICE float factor_in(uint32_t pair, int which) {
    return arch::bit_cast<float>((which == 0 ? pair << 16U : pair) & 0x7F800000U);
  }

  [[nodiscard]] TILEGEMM_DEVICE float factor() const { return factor_in(bits, 0); }

  // At least the sum of its magnitudes, in its line's scale.
  [[nodiscard]] TILEGEMM_DEVICE float norm() const { return static_cast<float>(bits & 0x7FU) * norm_unit * factor(); }

  // At least the sum of the magnitudes that either's lossy entries meet, in the lines' scales.
  [[nodiscard]] TILEGEMM_DEVICE float exposure_with(SpanScale other) const {
    const int units = (bits >> 15U) * (other.bits & 0x7F) + (other.bits >> 15U) * (bits & 0x7F);
    return static_cast<float>(units) * norm_unit * (factor() * other.factor());
  }
};

// Those of each span follow each other, line by line.
struct SpanScales : LineScales<SpanScale> {
  [[nodiscard]] TILEGEMM_DEVICE SpanScale* at(int batch, int64_t line, int span) const {
    return LineScales::at(batch, line) + span * count;
  }
};

struct HalvesScale {
  static constexpr int not_finite = 256;  // as an exponent it makes every sum infinite or NaN

  int exponent;  // the line is its halves times its spans' factors, times 2 to this power
  // Two bfloat16, rounded up: the largest factor of a span with a lossy entry, and below that the sum of the scaled
  // magnitudes. The sign of that sum says whether any span has a factor other than 1.
  uint32_t bounds;
  static constexpr uint32_t lossy_bits = 0xFFFF0000U;
  static constexpr uint32_t norm_bits = 0x7FFFU;

  static TILEGEMM_DEVICE HalvesScale of(int exponent, float lossy_factor, float norm, bool has_factors) {
    const auto upper_half = [](float x) { return (arch::bit_cast<uint32_t>(x) + 0xFFFFU) >> 16U; };
    // A far exponent counts as the least trace of a lossy entry.
    const uint32_t lossy = max(upper_half(lossy_factor), exponent >= -63 && exponent <= 32 ? 0U : 1U);
    return {exponent, lossy << 16U | (has_factors ? 0x8000U : 0U) | upper_half(fminf(norm, INFINITY))};
  }

  // Given the OR of some lines' bounds. The sums of ordinary lines are accurate, and their factors cannot overflow
  // them.
  static TILEGEMM_DEVICE bool are_ordinary(uint32_t bounds) { return bounds >> 15U == 0; }
  static TILEGEMM_DEVICE bool may_be_lossy(uint32_t bounds) { return (bounds & lossy_bits) != 0; }
  static TILEGEMM_DEVICE bool have_span_factors(uint32_t bounds) { return (bounds & 0x8000U) != 0; }

  // At least the sum of the magnitudes that either's lossy entries meet, each times its span's factor.
  [[nodiscard]] TILEGEMM_DEVICE float exposure_with(HalvesScale other) const {
    return fmaf(lossy_factor(), other.norm(), other.lossy_factor() * norm());
  }

  // The magnitude that a sum needs for each unit of exposure. Lossy entries then cost it 3 to 8 rounding errors at
  // most, which is what the bound has to spare at this k.
  static float threshold_for(int k) { return 0x1p-34F / 0x1p-24F / static_cast<float>(clamp(k - 14, 3, 8)); }

 private:
  [[nodiscard]] TILEGEMM_DEVICE float lossy_factor() const { return arch::bit_cast<float>(bounds & lossy_bits); }
  [[nodiscard]] TILEGEMM_DEVICE float norm() const { return fabsf(arch::bit_cast<float>(bounds << 16U)); }
};

}  // namespace tilegemm::detail
