// The one complex type of the kernels, and how the callers' own types are recognised without their headers.
#pragma once

#include <vector_types.h>

#include <type_traits>

#include "tilegemm/core/config.hpp"

namespace tilegemm::detail {

template <class Real>
struct alignas(2 * sizeof(Real)) Complex {
  Real re;
  Real im;

  Complex() = default;
  TILEGEMM_HOST_DEVICE constexpr Complex(Real real, Real imag = 0) : re(real), im(imag) {}

  template <class Other>
  TILEGEMM_HOST_DEVICE constexpr explicit Complex(Complex<Other> z)
      : re(static_cast<Real>(z.re)), im(static_cast<Real>(z.im)) {}

  friend TILEGEMM_HOST_DEVICE constexpr bool operator==(Complex x, Complex y) { return x.re == y.re && x.im == y.im; }
  friend TILEGEMM_HOST_DEVICE constexpr Complex operator-(Complex x) { return {-x.re, -x.im}; }
  friend TILEGEMM_HOST_DEVICE constexpr Complex operator+(Complex x, Complex y) { return {x.re + y.re, x.im + y.im}; }

  // A real factor scales each part alone, so that Inf or NaN in one stays out of the other.
  friend TILEGEMM_HOST_DEVICE constexpr Complex operator*(Complex factor, Complex x) {
    if (factor.im == 0) return {factor.re * x.re, factor.re * x.im};
    return {factor.re * x.re - factor.im * x.im, factor.re * x.im + factor.im * x.re};
  }

  TILEGEMM_HOST_DEVICE constexpr Complex& operator+=(Complex x) { return *this = *this + x; }
  TILEGEMM_HOST_DEVICE constexpr Complex& operator*=(Complex factor) { return *this = factor * *this; }
};

// The type that kernels use for elements of type T.
template <class T>
struct CanonicalOf : std::type_identity<T> {};

// cuFloatComplex and cuDoubleComplex.
template <>
struct CanonicalOf<float2> : std::type_identity<Complex<float>> {};

template <>
struct CanonicalOf<double2> : std::type_identity<Complex<double>> {};

// std::complex and cuda::std::complex.
template <template <class> class Pair, class Real>
  requires(std::is_floating_point_v<Real> && sizeof(Pair<Real>) == 2 * sizeof(Real) && sizeof(Real) <= 8 &&
           requires(Pair<Real> z) { z.imag(); })
struct CanonicalOf<Pair<Real>> : std::type_identity<Complex<Real>> {};

template <class T>
using Canonical = typename CanonicalOf<std::remove_const_t<T>>::type;

template <class T>
using CanonicalKeepingConst = std::conditional_t<std::is_const_v<T>, const Canonical<T>, Canonical<T>>;

template <class T>
TILEGEMM_HOST_DEVICE constexpr auto* canonical(T* pointer) {
  if constexpr (std::is_same_v<Canonical<T>, std::remove_const_t<T>>) {
    return pointer;
  } else {
    return reinterpret_cast<CanonicalKeepingConst<T>*>(pointer);
  }
}

template <class T>
struct PartOf : std::type_identity<T> {};

template <class Real>
struct PartOf<Complex<Real>> : std::type_identity<Real> {};

// T itself, unless it is complex.
template <class T>
using RealOf = typename PartOf<Canonical<T>>::type;

template <class T>
concept IsComplex = !std::is_same_v<RealOf<T>, Canonical<T>>;

template <class T>
concept IsReal = !IsComplex<T>;

template <class T>
inline constexpr int parts_of = IsComplex<T> ? 2 : 1;

template <class T>
TILEGEMM_HOST_DEVICE constexpr T conjugate_if([[maybe_unused]] bool wanted, T x) {
  if constexpr (IsComplex<T>) x.im = wanted ? -x.im : x.im;
  return x;
}

template <class T>
TILEGEMM_HOST_DEVICE constexpr T real_part(T x) {
  if constexpr (IsComplex<T>) x.im = 0;
  return x;
}

// An alpha or a beta. For a real Scalar it has been checked to be real.
template <class Scalar>
constexpr Scalar factor_as(Complex<double> factor) {
  if constexpr (IsComplex<Scalar>) {
    return Scalar(factor);
  } else {
    return static_cast<Scalar>(factor.re);
  }
}

// The type in which an epilogue sees a Scalar. complex.cuh says it for complex ones.
template <class Scalar>
struct SeenAs;

template <IsReal Scalar>
struct SeenAs<Scalar> : std::type_identity<Scalar> {};

template <class Scalar>
using Seen = typename SeenAs<Scalar>::type;

}  // namespace tilegemm::detail
