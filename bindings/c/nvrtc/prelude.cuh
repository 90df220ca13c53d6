// What every kernel that NVRTC compiles begins with.
#pragma once

#include "tilegemm/core/coord.hpp"
#include "tilegemm/engine/entry.cuh"

namespace tg = tilegemm;

namespace tilegemm::detail {

// The value of any enumeration, by its number.
struct Enumerator {
  int number;

  template <class Enumeration>
  constexpr operator Enumeration() const {
    return static_cast<Enumeration>(number);
  }
};

// libcu++ is not at hand, so functors see this. It must be another type than the kernels' own.
template <class Real>
struct SeenComplex : Complex<Real> {
  using Complex<Real>::Complex;
  constexpr SeenComplex(Complex<Real> z) : Complex<Real>(z) {}
  constexpr SeenComplex(std::conditional_t<sizeof(Real) == 4, float2, double2> z) : Complex<Real>(z.x, z.y) {}

  constexpr Real real() const { return this->re; }
  constexpr Real imag() const { return this->im; }

  using Z = SeenComplex;
  friend constexpr Z operator-(Z x) { return {-x.re, -x.im}; }
  friend constexpr Z operator+(Z x, Z y) { return {x.re + y.re, x.im + y.im}; }
  friend constexpr Z operator-(Z x, Z y) { return {x.re - y.re, x.im - y.im}; }
  friend constexpr Z operator*(Z x, Z y) { return Complex<Real>(x.re, x.im) * Complex<Real>(y.re, y.im); }
  friend constexpr Z conj(Z x) { return {x.re, -x.im}; }
  friend constexpr Real norm(Z x) { return x.re * x.re + x.im * x.im; }
  friend Real abs(Z x) { return hypot(x.re, x.im); }
  friend Z exp(Z x) { return Z(::exp(x.re)) * Z(::cos(x.im), ::sin(x.im)); }

  // By the divisor's size twice, since its square may be out of range.
  friend Z operator/(Z x, Z y) {
    const Real size = hypot(y.re, y.im);
    const Z turned = x * Z(y.re / size, -y.im / size);
    return {turned.re / size, turned.im / size};
  }
};

template <IsComplex Scalar>
struct SeenAs<Scalar> : std::type_identity<SeenComplex<RealOf<Scalar>>> {};

// The host cannot see the struct, so it is given a size and an alignment that the host can work out.
template <class Functor, size_t Bytes>
struct alignas(16) SourceFunctor : Functor {
  static_assert(sizeof(Functor) == Bytes || (__is_empty(Functor) && Bytes == 0),
                "tilegemm: functor_bytes is not the size of the struct");
  static_assert(alignof(Functor) <= 16, "tilegemm: the struct must be aligned to at most 16 bytes");
};

}  // namespace tilegemm::detail
