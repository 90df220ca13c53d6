// The arithmetic of the modular method: integers of 55 bits to their residues, and the residues of a sum back to it by
// the Chinese remainder theorem. Plain C++, so that host tests reach it.
#pragma once

#include "tilegemm/arch/scalar.cuh"

namespace tilegemm::detail {

inline constexpr int modulus_count = 14;
// They share no factor, and their product M is a little over 2^110.
inline constexpr uint32_t moduli[modulus_count] = {256, 255, 253, 251, 247, 241, 239,
                                                   233, 229, 227, 223, 217, 211, 199};

// Just under the root of M / 2, so that M tells apart all products of two lines with such 2-norms.
inline constexpr double max_line_norm = 0x1.7ap54;

// Finds remainders of numbers below 2^31. The default leaves them as they are.
struct Modulus {
  uint32_t negated = 0;
  uint32_t factor = 0;

  static constexpr Modulus of(uint32_t value) {
    return {0 - value, static_cast<uint32_t>((uint64_t{1} << 39U) / value + 1)};
  }

  [[nodiscard]] TILEGEMM_DEVICE uint32_t reduce(uint32_t x) const {
    return x + (arch::multiply_high(x, factor) >> 7U) * negated;
  }
};

// An integer's residue is that of the sum of its bytes, each times the residue of its place.
struct ResidueWeights {
  // Added to an integer, this leaves seven unsigned bytes.
  static constexpr uint64_t bias = uint64_t{1} << 55U;

  uint32_t places[2];
  uint32_t unbias;
  uint32_t factor;  // good below 2^24
  uint32_t negated;

  static constexpr ResidueWeights of(uint32_t modulus) {
    uint64_t places = 0;
    for (unsigned shift = 0; shift < 56; shift += 8) places |= (uint64_t{1} << shift) % modulus << shift;
    return {{static_cast<uint32_t>(places), static_cast<uint32_t>(places >> 32U)},
            modulus - static_cast<uint32_t>(bias % modulus),
            UINT32_MAX / modulus + 1,
            0 - modulus};
  }

  [[nodiscard]] TILEGEMM_DEVICE uint32_t residue(uint64_t biased) const {
    const uint32_t sum = arch::dot_bytes(static_cast<uint32_t>(biased), places[0],
                                         arch::dot_bytes(static_cast<uint32_t>(biased >> 32U), places[1], unbias));
    return sum + arch::multiply_high(sum, factor) * negated;
  }
};

// Wide integers are held in three limbs of 37 bits, so that all their sums are exact in double.
struct RemainderBasis {
  using Limbs = Array<double, 3>;
  static constexpr double limb = 0x1p37;

  Limbs units[modulus_count];  // each is 1 by its own modulus, and 0 by the others
  Limbs product;
  double top_reciprocal;  // of the product, in units of its top limb

  static constexpr RemainderBasis make() {
    __extension__ using Wide = unsigned __int128;
    const auto limbs = [](Wide x) {
      const auto at = [&](unsigned shift) {
        return static_cast<double>(static_cast<uint64_t>(x >> shift) % (1ULL << 37U));
      };
      return Limbs{{at(0), at(37), at(74)}};
    };
    Wide all = 1;
    for (const uint32_t modulus : moduli) all *= modulus;
    RemainderBasis basis{{}, limbs(all), 0};
    basis.top_reciprocal = 1 / basis.product.values[2];
    for (int i = 0; i < modulus_count; ++i) {
      Wide unit = all / moduli[i];
      while (unit % moduli[i] != 1) unit += all / moduli[i];
      basis.units[i] = limbs(unit);
    }
    return basis;
  }

  TILEGEMM_DEVICE void add(Limbs& sum, int modulus, uint32_t residue) const {
    // Quicker than the conversion instruction.
    const double factor = arch::bit_cast<double>(uint64_t{0x433} << 52U | residue) - 0x1p52;
    TILEGEMM_UNROLL
    for (int i = 0; i < 3; ++i) sum[i] = fma(factor, units[modulus][i], sum[i]);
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
