// The epilogues that the library ships. They work on the host too.
#pragma once

#include <cmath>

#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/core/device_matrix.hpp"
#include "tilegemm/epilogue/call_functor.cuh"
#include "tilegemm/epilogue/identity.hpp"

namespace tilegemm {
namespace detail {

enum class Axis { row, col };
enum class Combination { add, multiply };

template <class T, Axis A, Combination C>
struct VectorEpilogue {
  const T* values;
  int64_t batch_stride;

  template <class Scalar>
  TILEGEMM_HOST_DEVICE Scalar operator()(Scalar x, Coord at) const {
    const T value = values[at.batch * batch_stride + (A == Axis::row ? at.row : at.col)];
    return C == Combination::add ? x + convert<Scalar>(value) : times<Scalar>(value, x);
  }
};

template <class T>
using FactorFor = std::conditional_t<IsComplex<T>, Complex<double>, double>;

// Adds a matrix. If the view is gathered, a scale of 0 leaves it unread.
template <class T, Layout L, Structure S, unsigned Gather = 0>
struct AddEpilogue {
  DeviceMatrix<const T> matrix;
  FactorFor<T> scale;
  View<const T, L, S, Gather> view;

  template <class Scalar>
  TILEGEMM_HOST_DEVICE Scalar operator()(Scalar x, Coord at) const {
    if constexpr (Gather != 0) {
      if (scale == 0) return x;
      const T* const entry = gathered_entry<L, (Gather & on_cols) != 0>(matrix, geometry_of(view).side, at);
      return entry == nullptr ? x : x + times<Scalar>(scale, conjugate_if(matrix.conjugated, *entry));
    } else {
      if (S != Structure::dense && !matrix.mask.stores(at.row - at.col))
        return at.row == at.col ? x + convert<Scalar>(scale) : x;
      const int64_t offset = L == Layout::row_major ? at.row * matrix.ld + at.col : at.col * matrix.ld + at.row;
      return x +
             times<Scalar>(scale, conjugate_if(matrix.conjugated, matrix.of_batch(static_cast<int>(at.batch))[offset]));
    }
  }
};

// As in BLAS, a factor of zero keeps even NaN out of the result.
template <class Factor>
struct ScaleEpilogue {
  const Factor* factor;
  bool conjugated = false;

  template <class Scalar>
  TILEGEMM_HOST_DEVICE Scalar operator()(Scalar x, Coord /*at*/) const {
    const auto value = convert<ScalarOf<Scalar>>(conjugate_if(conjugated, *factor));
    return value == 0 ? Scalar{} : times<Scalar>(value, x);
  }
};

// x + scale(term), where `Add` adds the term.
template <class Add, class Factor>
struct ScaledAddEpilogue {
  Add add;
  ScaleEpilogue<Factor> scale;

  template <class Scalar>
  TILEGEMM_HOST_DEVICE Scalar operator()(Scalar x, Coord at) const {
    return x + scale(add(Scalar{}, at), at);
  }
};

template <class First, class Second>
struct ChainEpilogue {
  First first;
  Second second;

  template <class Scalar>
  TILEGEMM_HOST_DEVICE Scalar operator()(Scalar x, Coord at) const {
    return call_epilogue(second, call_epilogue(first, x, at), at);
  }
};

// x / (1 + 2^(x * slope)), with no overflow while the result is a normal number. On the GPU, float takes two
// special-function instructions.
TILEGEMM_HOST_DEVICE double logistic_share(double x, double slope) {
  const double power = x * slope;
  const double small = exp2(-fabs(power));
  return (power > 0 ? x * small : x) / (1 + small);
}

TILEGEMM_HOST_DEVICE float logistic_share(float x, float slope) {
#ifdef __CUDA_ARCH__
  return x * (0x1p-8F * arch::quick_reciprocal(0x1p-8F + arch::quick_exp2(fmaf(x, slope, -8))));
#else
  return static_cast<float>(logistic_share(double{x}, double{slope}));
#endif
}

inline constexpr double log2_of_e = 1.4426950408889634;

// x times the normal distribution's share below x. With erfc, since 1 + erf cancels in the negative tail.
TILEGEMM_HOST_DEVICE double normal_share(double x) { return 0.5 * x * erfc(x * -0.7071067811865476); }

// erfcf has branches, and takes several times as long. bench/fit/gelu.py derives the polynomial.
TILEGEMM_HOST_DEVICE float normal_share(float x) {
#ifdef __CUDA_ARCH__
  const float size = fminf(fabsf(x), 14);
  const float t = arch::quick_reciprocal(fmaf(size, 0.25F, 1));
  constexpr float powers[] = {0.028784736F,  -0.167508098F, 0.326081636F,  -0.239553376F, 0.22472243F,
                              0.0233047751F, 0.1061683F,    0.0981827782F, 0.0998168107F};
  float tail = powers[0];
  TILEGEMM_UNROLL
  for (int i = 1; i < 9; ++i) tail = fmaf(tail, t, powers[i]);
  const float density = arch::quick_exp2(size * static_cast<float>(-log2_of_e / 2) * size);
  return fmaf(-size * t * tail, density, x < 0 ? -0.0F : x);
#else
  return static_cast<float>(normal_share(double{x}));
#endif
}

}  // namespace detail

namespace epilogue {

// x + values[row]. Each batch's values begin batch_stride after the last's; by default all share them.
template <class T>
TILEGEMM_HOST_DEVICE constexpr auto row_bias(const T* values, std::int64_t batch_stride = 0) {
  return detail::VectorEpilogue<detail::Canonical<T>, detail::Axis::row, detail::Combination::add>{
      detail::canonical(values), batch_stride};
}

// x + values[col]
template <class T>
TILEGEMM_HOST_DEVICE constexpr auto col_bias(const T* values, std::int64_t batch_stride = 0) {
  return detail::VectorEpilogue<detail::Canonical<T>, detail::Axis::col, detail::Combination::add>{
      detail::canonical(values), batch_stride};
}

// x * values[row]
template <class T>
TILEGEMM_HOST_DEVICE constexpr auto row_scale(const T* values, std::int64_t batch_stride = 0) {
  return detail::VectorEpilogue<detail::Canonical<T>, detail::Axis::row, detail::Combination::multiply>{
      detail::canonical(values), batch_stride};
}

// x * values[col]
template <class T>
TILEGEMM_HOST_DEVICE constexpr auto col_scale(const T* values, std::int64_t batch_stride = 0) {
  return detail::VectorEpilogue<detail::Canonical<T>, detail::Axis::col, detail::Combination::multiply>{
      detail::canonical(values), batch_stride};
}

// x * *factor, which the kernel reads from device memory.
template <class Factor>
TILEGEMM_HOST_DEVICE constexpr auto scale(const Factor* factor) {
  return detail::ScaleEpilogue<detail::Canonical<Factor>>{detail::canonical(factor)};
}

// The activations all pass NaN on.
struct Relu {
  template <detail::IsReal Scalar>
  TILEGEMM_HOST_DEVICE Scalar operator()(Scalar x, Coord /*at*/) const {
    return x < 0 ? 0 : x;
  }
};

struct Clamp {
  double low;
  double high;

  template <detail::IsReal Scalar>
  TILEGEMM_HOST_DEVICE Scalar operator()(Scalar x, Coord /*at*/) const {
    return detail::clamp(x, static_cast<Scalar>(low), static_cast<Scalar>(high));
  }
};

struct Gelu {
  TILEGEMM_HOST_DEVICE float operator()(float x, Coord /*at*/) const { return detail::normal_share(x); }
  TILEGEMM_HOST_DEVICE double operator()(double x, Coord /*at*/) const { return detail::normal_share(x); }
};

// The tanh form of GELU, as in cuBLASLt and GPT-2.
struct GeluTanh {
  template <detail::IsReal Scalar>
  TILEGEMM_HOST_DEVICE Scalar operator()(Scalar x, Coord /*at*/) const {
    constexpr double linear = -2 * 0.7978845608028654 * detail::log2_of_e;
    return detail::logistic_share(x, static_cast<Scalar>(linear) + static_cast<Scalar>(linear * 0.044715) * x * x);
  }
};

struct Silu {
  template <detail::IsReal Scalar>
  TILEGEMM_HOST_DEVICE Scalar operator()(Scalar x, Coord /*at*/) const {
    return detail::logistic_share(x, static_cast<Scalar>(-detail::log2_of_e));
  }
};

// Applies the epilogues from left to right.
template <class First, class... Rest>
TILEGEMM_HOST_DEVICE constexpr auto chain(const First& first, const Rest&... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return first;
  } else {
    return detail::ChainEpilogue<First, decltype(chain(rest...))>{first, chain(rest...)};
  }
}

}  // namespace epilogue

namespace detail {

// clang-format off
template <> inline constexpr LinkSpec link_spec<epilogue::Relu>{LinkKind::relu};
template <> inline constexpr LinkSpec link_spec<epilogue::Clamp>{LinkKind::clamp};
template <> inline constexpr LinkSpec link_spec<epilogue::Gelu>{LinkKind::gelu};
template <> inline constexpr LinkSpec link_spec<epilogue::GeluTanh>{LinkKind::gelu_tanh};
template <> inline constexpr LinkSpec link_spec<epilogue::Silu>{LinkKind::silu};
// clang-format on

template <class T, Axis A, Combination C>
inline constexpr LinkSpec link_spec<VectorEpilogue<T, A, C>>{
    C == Combination::add ? (A == Axis::row ? LinkKind::row_bias : LinkKind::col_bias)
                          : (A == Axis::row ? LinkKind::row_scale : LinkKind::col_scale),
    element_type_of<T>};

template <class T, Layout L, Structure S, unsigned Gather>
inline constexpr LinkSpec link_spec<AddEpilogue<T, L, S, Gather>>{LinkKind::add, ElementType::none,
                                                                  spec_of<View<const T, L, S, Gather>>};

template <class Factor>
inline constexpr LinkSpec link_spec<ScaleEpilogue<Factor>>{LinkKind::scale, element_type_of<Factor>};

template <class Add, class Factor>
inline constexpr LinkSpec link_spec<ScaledAddEpilogue<Add, Factor>>{LinkKind::scaled_add, element_type_of<Factor>,
                                                                    link_spec<Add>.view};

template <class First, class Second>
inline constexpr ChainFacts chain_facts<ChainEpilogue<First, Second>> = chain_facts<First>.then(chain_facts<Second>);

}  // namespace detail
}  // namespace tilegemm
