// The arithmetic of the modular method: integers of up to 55 bits to their residues, and the residues of a sum back to
// it by the Chinese remainder theorem. Plain C++, so that host tests reach it.
#pragma once

#include "tilegemm/arch/scalar.cuh"

namespace tilegemm::detail {

// For each element type: moduli that share no factor, and a norm just under the root of half their product M, so that M
// tells apart all products of two lines with such 2-norms.
template <class In>
struct ModuliFor;

// M is a little over 2^110.
template <>
struct ModuliFor<double> {
  static constexpr uint32_t values[] = {256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223, 217, 211, 199};
  static constexpr double max_line_norm = 0x1.7ap54;
};

// By each of these, -1 has a square root s. Then re + s * im and re - s * im multiply separately, so a modulus takes
// two real products, and not four.
template <>
struct ModuliFor<Complex<double>> {
  static constexpr uint32_t values[] = {241, 233, 229, 221, 205, 197, 193, 181, 173, 157, 149, 137, 113, 109, 101};
  static constexpr double max_line_norm = 0x1.fp54;
};

template <>
struct ModuliFor<Complex<float>> {
  static constexpr uint32_t values[] = {241, 233, 229, 221, 205, 197, 193};
  static constexpr double max_line_norm = 0x1.9p26;
};

template <class In>
inline constexpr int modulus_count = sizeof ModuliFor<In>::values / sizeof(uint32_t);

// An element's residues: each modulus has one for each part.
template <class In>
inline constexpr int residue_count = modulus_count<In> * parts_of<In>;

constexpr uint32_t root_of_minus_one(uint32_t modulus) {
  uint32_t root = 1;
  while ((root * root + 1) % modulus != 0) ++root;
  return root;
}

// Turns numbers below 2^31 into bytes with the same residues. The default leaves them as they are.
struct Modulus {
  uint32_t negated = 0;
  uint32_t factor = 0;

  static constexpr Modulus of(uint32_t value) {
    // The factor fits only above 128.
    if (value <= 128) value *= 2;
    return {0 - value, static_cast<uint32_t>((uint64_t{1} << 39U) / value + 1)};
  }

  [[nodiscard]] TILEGEMM_DEVICE uint32_t reduce(uint32_t x) const {
    return x + (arch::multiply_high(x, factor) >> 7U) * negated;
  }
};

// An integer's residue is that of the sum of its bytes, each times the residue of its place.
template <class In>
struct ResidueWeights {
  using Integer = std::conditional_t<sizeof(RealOf<In>) == 8, uint64_t, uint32_t>;
  static constexpr int parts = parts_of<In>;
  static constexpr int words = bytes_of<Integer> / 4;
  // Added to an integer, this leaves unsigned bytes.
  static constexpr Integer bias = Integer{1} << (words == 2 ? 55U : 31U);

  uint32_t places[parts][words];
  uint32_t unbias[parts];
  uint32_t factor;  // good below 2^24
  uint32_t negated;

  static constexpr ResidueWeights of(uint32_t modulus) {
    ResidueWeights weights{{}, {}, UINT32_MAX / modulus + 1, 0 - modulus};
    for (int part = 0; part < parts; ++part) {
      const uint64_t unit = part == 0 ? 1 : root_of_minus_one(modulus);
      for (unsigned shift = 0; shift < 32 * words; shift += 8)
        weights.places[part][shift / 32] |= (uint64_t{1} << shift) % modulus * unit % modulus << shift % 32;
      weights.unbias[part] = modulus - static_cast<uint32_t>(bias % modulus * unit % modulus);
    }
    // The imaginary part's sum is also subtracted.
    if (parts == 2) weights.unbias[0] += 4096 * modulus;
    return weights;
  }

  [[nodiscard]] TILEGEMM_DEVICE Array<uint32_t, parts> residues(const Array<Integer, parts>& biased) const {
    Array<uint32_t, parts> sums;
    TILEGEMM_UNROLL
    for (int part = 0; part < parts; ++part) {
      sums[part] = unbias[part];
      TILEGEMM_UNROLL
      for (int i = words - 1; i >= 0; --i)
        sums[part] = arch::dot_bytes(static_cast<uint32_t>(biased[part] >> 32U * i), places[part][i], sums[part]);
    }
    if constexpr (parts == 2) sums = {{sums[0] + sums[1], sums[0] - sums[1]}};
    TILEGEMM_UNROLL
    for (int part = 0; part < parts; ++part) sums[part] += arch::multiply_high(sums[part], factor) * negated;
    return sums;
  }
};

// Wide integers are held in three limbs of at most 38 bits, so that all their sums are exact in double.
template <class In>
struct RemainderBasis {
  using Limbs = Array<double, 3>;
  static constexpr int parts = parts_of<In>;
  // The top limb must be long enough to tell the nearest multiple of M.
  static constexpr unsigned limb_bits = sizeof(RealOf<In>) == 8 ? 37 : 9;
  static constexpr double limb = 1ULL << limb_bits;

  // Each is 0 by the other moduli. By its own it is 1, or for complex parts the inverse of 2 and of 2s.
  Limbs units[modulus_count<In>][parts];
  Limbs product;
  double top_reciprocal;  // of the product, in units of its top limb

  static RemainderBasis make() {
    __extension__ using Wide = unsigned __int128;
    const auto limbs = [](Wide x) {
      const auto low = [](Wide y) { return static_cast<double>(static_cast<uint64_t>(y) % (1ULL << limb_bits)); };
      return Limbs{{low(x), low(x >> limb_bits), static_cast<double>(static_cast<uint64_t>(x >> 2 * limb_bits))}};
    };
    Wide all = 1;
    for (const uint32_t modulus : ModuliFor<In>::values) all *= modulus;
    RemainderBasis basis{{}, limbs(all), 0};
    basis.top_reciprocal = 1 / basis.product.values[2];
    for (int i = 0; i < residue_count<In>; ++i) {
      const uint32_t modulus = ModuliFor<In>::values[i / parts];
      const uint32_t divisor = parts * (i % parts == 0 ? 1 : root_of_minus_one(modulus));
      Wide unit = all / modulus;
      while (unit % modulus * divisor % modulus != 1) unit += all / modulus;
      basis.units[i / parts][i % parts] = limbs(unit);
    }
    return basis;
  }

  TILEGEMM_DEVICE void add(Array<Limbs, parts>& sums, int modulus, const Array<uint32_t, parts>& residues) const {
    Array<uint32_t, parts> terms = residues;
    constexpr uint32_t offset = parts == 2 ? 256 : 0;
    if constexpr (parts == 2) terms = {{residues[0] + residues[1] + offset, residues[0] - residues[1] + offset}};
    TILEGEMM_UNROLL
    for (int part = 0; part < parts; ++part) {
      // Quicker than the conversion instruction.
      const double factor = arch::bit_cast<double>(uint64_t{0x433} << 52U | terms[part]) - (0x1p52 + offset);
      TILEGEMM_UNROLL
      for (int i = 0; i < 3; ++i) sums[part][i] = fma(factor, units[modulus][part][i], sums[part][i]);
    }
  }

  // The integer of least magnitude with the residues that were added. It is exact if a double can hold it, and
  // otherwise rounded twice.
  [[nodiscard]] TILEGEMM_DEVICE double value_of(Limbs sum) const {
    const double multiple = rint(sum[2] * top_reciprocal);
    TILEGEMM_UNROLL
    for (int i = 0; i < 3; ++i) sum[i] = fma(-multiple, product[i], sum[i]);
    const double carry = rint(sum[0] * (1 / limb));
    return fma(fma(sum[2], limb, sum[1] + carry), limb, fma(-carry, limb, sum[0]));
  }
};

}  // namespace tilegemm::detail
