// The modular method's arithmetic, against 128-bit integers.
#include <tilegemm/method/modular/moduli.hpp>

#include "support/cases.hpp"
#include "support/catch.hpp"

using namespace tilegemm::detail;

namespace {

__extension__ using Wide = __int128;

uint32_t residue_of(Wide x, uint32_t modulus) { return static_cast<uint32_t>((x % modulus + modulus) % modulus); }

double rebuilt(Wide x) {
  static const RemainderBasis basis = RemainderBasis::make();
  RemainderBasis::Limbs sum = {};
  for (int i = 0; i < modulus_count; ++i) basis.add(sum, i, residue_of(x, moduli[i]));
  return basis.value_of(sum);
}

// Signed, and of any length up to a line's norm.
int64_t any_integer(uint64_t key) {
  return static_cast<int64_t>(support::uniform(key) * max_line_norm) >> (key % 3 == 0 ? key % 55 : 0);
}

}  // namespace

TEST_CASE("residues are right") {
  for (const uint32_t modulus : moduli) {
    const ResidueWeights weights = ResidueWeights::of(modulus);
    for (uint64_t key = 0; key < 2000; ++key) {
      const int64_t x = key < 2 ? (key == 0 ? -1 : 1) * static_cast<int64_t>(max_line_norm) : any_integer(key);
      REQUIRE(weights.residue(x + ResidueWeights::bias) == residue_of(x, modulus));
      const auto sum = static_cast<uint32_t>(key < 600 ? INT32_MAX - key : support::hash(key) >> 33U);
      REQUIRE(Modulus::of(modulus).reduce(sum) == sum % modulus);
      REQUIRE(Modulus{}.reduce(sum) == sum);
    }
  }
}

TEST_CASE("a sum comes back from its residues within two roundings, and exactly if a double holds it") {
  // Rounding a line of 2^31 entries adds less than this to its norm.
  const Wide norm = static_cast<int64_t>(max_line_norm) + (1 << 15);
  for (uint64_t key = 0; key < 20000; ++key) {
    const Wide x = key < 2 ? (key == 0 ? -norm : norm) * norm : Wide{any_integer(key)} * any_integer(~key);
    const Wide error = static_cast<Wide>(rebuilt(x)) - x;
    REQUIRE(std::abs(static_cast<double>(error)) <= std::abs(static_cast<double>(x)) * 0x1p-52);
    REQUIRE(rebuilt(static_cast<Wide>(static_cast<double>(x))) == static_cast<double>(x));
  }
}
