// A block product of complex inputs, either of which may be conjugated. That is a run-time value, so that all four
// cases share one kernel.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/core/work.hpp"

namespace tilegemm::detail {

template <class Inner>
class ConjugatingProduct : public Inner {
  using In = typename Inner::TileA::Element;

 public:
  using Inner::Inner;

  TILEGEMM_DEVICE void start(const auto& a, const auto& b, const Work& /*work*/) {
    a_sign_ = a.conjugated ? sign_bit : 0;
    b_sign_ = b.conjugated ? sign_bit : 0;
  }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): kernels take their products as templates
  TILEGEMM_DEVICE void multiply(const typename Inner::Fragments& fragments, int part) {
    Inner::multiply({flipped(fragments.a, a_sign_), flipped(fragments.b, b_sign_)}, part);
  }

 private:
  static constexpr uint32_t sign_bit = 1U << 31U;

  // The last word of each element holds the sign of its imaginary part.
  template <class Fragment>
  static TILEGEMM_DEVICE Fragment flipped(const Fragment& fragment, uint32_t sign) {
    constexpr int step = bytes_of<In> / 4;
    auto words = arch::bit_cast<Array<uint32_t, sizeof fragment / 4>>(fragment);
    TILEGEMM_UNROLL
    for (int i = step - 1; i < bytes_of<Fragment> / 4; i += step) words[i] ^= sign;
    return arch::bit_cast<Fragment>(words);
  }

  uint32_t a_sign_ = 0;
  uint32_t b_sign_ = 0;
};

// Real inputs need no conjugation, so for them this is the block product itself.
template <class Product>
using Conjugating =
    std::conditional_t<IsComplex<typename Product::TileA::Element>, ConjugatingProduct<Product>, Product>;

}  // namespace tilegemm::detail
