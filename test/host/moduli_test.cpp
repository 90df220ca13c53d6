// The modular method's arithmetic, against 128-bit integers.
#include <tilegemm/method/modular/moduli.hpp>

#include "support/cases.hpp"
#include "support/catch.hpp"

using namespace tilegemm::detail;

namespace {

__extension__ using Wide = __int128;

struct Gaussian {
  Wide re;
  Wide im;
};

template <class In>
Array<uint32_t, parts_of<In>> residues_of(Gaussian z, uint32_t modulus) {
  const Wide turned = IsComplex<In> ? z.im % modulus * root_of_minus_one(modulus) : 0;
  Array<uint32_t, parts_of<In>> residues;
  for (int part = 0; part < parts_of<In>; ++part)
    residues[part] = static_cast<uint32_t>(((z.re + (part == 0 ? turned : -turned)) % modulus + modulus) % modulus);
  return residues;
}

// Returns a signed integer of any magnitude up to a line's norm.
template <class In>
int64_t any_integer(uint64_t key) {
  return static_cast<int64_t>(support::uniform(key) * ModuliFor<In>::max_line_norm) >> (key % 3 == 0 ? key % 55 : 0);
}

template <class In>
void check_residues() {
  using Weights = ResidueWeights<In>;
  const auto norm = static_cast<int64_t>(ModuliFor<In>::max_line_norm);
  for (const uint32_t modulus : ModuliFor<In>::values) {
    const Weights weights = Weights::of(modulus);
    for (uint64_t key = 0; key < 1000; ++key) {
      const int64_t x[] = {key < 4 ? (key % 2 == 0 ? -norm : norm) : any_integer<In>(key),
                           key < 4 ? (key / 2 == 0 ? -norm : norm) : any_integer<In>(~key)};
      Array<typename Weights::Integer, parts_of<In>> biased;
      for (int part = 0; part < parts_of<In>; ++part) biased[part] = x[part] + Weights::bias;
      for (int part = 0; part < parts_of<In>; ++part)
        REQUIRE(weights.residues(biased)[part] == residues_of<In>({x[0], x[1]}, modulus)[part]);
      const auto sum = static_cast<uint32_t>(key < 600 ? INT32_MAX - key : support::hash(key) >> 33U);
      REQUIRE(Modulus::of(modulus).reduce(sum) < 256);
      REQUIRE(Modulus::of(modulus).reduce(sum) % modulus == sum % modulus);
      REQUIRE(Modulus{}.reduce(sum) == sum);
    }
  }
}

template <class In>
double rebuilt(Gaussian z, int part) {
  using Basis = RemainderBasis<In>;
  static const Basis basis = Basis::make();
  Array<typename Basis::Limbs, parts_of<In>> sums = {};
  for (int i = 0; i < modulus_count<In>; ++i) basis.add(sums, i, residues_of<In>(z, ModuliFor<In>::values[i]));
  return basis.value_of(sums[part]);
}

template <class In>
void check_rebuilding() {
  // Rounding a line of 2^31 entries adds less than this to its norm.
  const Wide norm = static_cast<int64_t>(ModuliFor<In>::max_line_norm) + (1 << 15);
  const auto any_sum = [&](uint64_t key) {
    return key < 4 ? (key % 2 == 0 ? -norm : norm) * norm : Wide{any_integer<In>(key)} * any_integer<In>(~key);
  };
  for (uint64_t key = 0; key < 10000; ++key) {
    for (int part = 0; part < parts_of<In>; ++part) {
      const Wide x = any_sum(key);
      const auto with_other = [&](Wide own) {
        return part == 0 ? Gaussian{own, any_sum(key / 2)} : Gaussian{any_sum(key / 2), own};
      };
      const Wide error = static_cast<Wide>(rebuilt<In>(with_other(x), part)) - x;
      REQUIRE(std::abs(static_cast<double>(error)) <= std::abs(static_cast<double>(x)) * 0x1p-52);
      REQUIRE(rebuilt<In>(with_other(static_cast<Wide>(static_cast<double>(x))), part) == static_cast<double>(x));
    }
  }
}

}  // namespace

TEST_CASE("residues are right") {
  check_residues<double>();
  check_residues<Complex<float>>();
  check_residues<Complex<double>>();
}

TEST_CASE("a sum comes back from its residues within two roundings, and exactly if a double holds it") {
  check_rebuilding<double>();
  check_rebuilding<Complex<float>>();
  check_rebuilding<Complex<double>>();
}
