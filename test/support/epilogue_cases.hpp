// Every shipped epilogue against its formula in double, for any way of running a product.
#pragma once

#include <limits>
#include <tilegemm/epilogue/functors.hpp>

#include "catch.hpp"
#include "elements.hpp"
#include "registry.hpp"
#include "trial.hpp"

namespace support {

// One functor that can be any of them, so that a single kernel tests them all.
template <class Scalar>
struct AnyShipped {
  int which;
  const Scalar* vector;
  decltype(tg::epilogue::add(tg::col_major<const Scalar>(nullptr, 0, 0).lower())) add;

  static constexpr int count = 11;

  TILEGEMM_HOST_DEVICE Scalar operator()(Scalar x, tg::Coord at) const {
    namespace ep = tg::epilogue;
    switch (which) {
      case 0:
        return ep::row_bias(vector)(x, at);
      case 1:
        return ep::col_bias(vector, 3)(x, at);
      case 2:
        return ep::row_scale(vector, 5)(x, at);
      case 3:
        return ep::col_scale(vector)(x, at);
      case 4:
        return ep::Relu{}(x, at);
      case 5:
        return ep::Clamp{-1, 2}(x, at);
      case 6:
        return ep::Gelu{}(x, at);
      case 7:
        return ep::GeluTanh{}(x, at);
      case 8:
        return ep::Silu{}(x, at);
      case 9:
        return add(x, at);
      default:
        return ep::chain(ep::col_bias(vector), ep::Relu{}, ep::row_scale(vector))(x, at);
    }
  }
};

inline double shipped_formula(int which, double x, tg::Coord at, const std::vector<double>& v, int64_t ld) {
  const double results[] = {
      x + v[at.row],
      x + v[3 * at.batch + at.col],
      x * v[5 * at.batch + at.row],
      x * v[at.col],
      std::max(x, 0.0),
      std::min(std::max(x, -1.0), 2.0),
      x * std::erfc(-x / std::sqrt(2.0)) / 2,
      x * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2,
      x / (1 + std::exp(-x)),
      x - 2 * (at.row > at.col    ? v[at.col * ld + at.row]
               : at.row == at.col ? 1
                                  : 0),
      std::max(x + v[at.col], 0.0) * v[at.row],
  };
  return results[which];
}

// run(a, b, c, functor) multiplies row-major inputs of type In into a column-major C of float or double.
template <class In, class Run>
void check_shipped_epilogues(const Run& run, Sizes sizes = {20, 19, 16, 2}) {
  using Scalar = tg::detail::ScalarOf<In>;
  constexpr Element wide = element_of<Scalar>;
  Trial trial(Runner{blank_product(element_of<In>, wide, "NNT"_form, tg::Math::native)}.product(sizes));
  Trial operands(Runner{blank_product(wide, wide, "NNN"_form, tg::Math::native)}.product({1, 1, sizes.m * sizes.n}));
  const Product& p = trial.product();
  const Scalar* const vector = operands.product().a.data<Scalar>();
  const std::vector<double> host_vector = values_of(operands.product().a);
  const auto add = tg::epilogue::add(tg::col_major(vector, sizes.m, sizes.n).lower(tg::unit_diagonal), -2);

  const auto results = [&](const AnyShipped<Scalar>& functor) {
    trial.reset_output();
    REQUIRE(run(p.a.view<const In, tg::Layout::row_major>(), p.b.view<const In, tg::Layout::row_major>(),
                p.c.view<Scalar, tg::Layout::col_major>(), functor)
                .ok());
    return values_of(p.c);
  };
  // Adding nothing gives the plain product.
  auto nothing = add;
  nothing.scale = 0;
  const std::vector<double> plain = results({9, vector, nothing});
  REQUIRE(trial.faults() == "");

  for (int which = 0; which < AnyShipped<Scalar>::count; ++which) {
    const std::vector<double> found = results({which, vector, add});
    int wrong = 0;
    for (int64_t i = 0; i < std::ssize(found); ++i) {
      const tg::Coord at{i / sizes.n % sizes.m, i % sizes.n, i / sizes.n / sizes.m};
      const double error = std::abs(found[i] - shipped_formula(which, plain[i], at, host_vector, sizes.m));
      wrong += error <= 8 * unit_roundoff(wide) * (1 + std::abs(plain[i])) ? 0 : 1;
    }
    CAPTURE(which);
    CHECK(wrong == 0);
  }
}

// run(a, b, c, functor) is as above. The factors change between calls of one functor.
template <class In, class Run>
void check_factors_in_memory(const Run& run, Sizes sizes = {20, 24, 16}) {
  using Scalar = tg::detail::ScalarOf<In>;
  Product product =
      Runner{blank_product(element_of<In>, element_of<Scalar>, "NNT"_form, tg::Math::native)}.product(sizes);
  product.integers = true;
  Trial trial(product);
  Trial other(product);
  const Product& p = trial.product();
  Matrix d = other.product().c;
  const Buffer memory = allocate(2 * sizeof(Scalar), 0);
  auto* const factors = static_cast<Scalar*>(memory.get());
  const auto run_with = [&](const Scalar* beta) {
    return run(p.a.view<const In, tg::Layout::row_major>(), p.b.view<const In, tg::Layout::row_major>(),
               p.c.view<Scalar, tg::Layout::col_major>(),
               tg::epilogue::chain(tg::epilogue::scale(factors),
                                   tg::epilogue::add(d.view<Scalar, tg::Layout::col_major>(), beta)));
  };
  const auto results = [&](Scalar alpha, Scalar beta) {
    const Scalar both[] = {alpha, beta};
    copy_bytes(factors, both, sizeof both);
    REQUIRE(run_with(factors + 1).ok());
    return values_of(p.c);
  };

  // D is still all NaN.
  std::vector<double> expected = results(1, 0);
  REQUIRE(trial.faults() == "");
  assign(d, [](int64_t row, int64_t col) { return static_cast<double>(row - 2 * col); });
  const std::vector<double> addend = values_of(d);
  for (size_t i = 0; i < expected.size(); ++i) expected[i] = -3 * expected[i] + addend[i] / 2;
  CHECK(results(-3, 0.5) == expected);
  assign(p.a, [](int64_t /*row*/, int64_t /*k*/) { return NAN; });
  CHECK(results(0, 1) == addend);
  // The blas routines add C itself.
  d = p.c;
  REQUIRE(results(0, -1) != addend);
  CHECK(results(0, -1) == addend);
  CHECK(run_with(nullptr).code() == tg::StatusCode::invalid_argument);
}

// Far enough left that each activation's result runs through the whole range of normal numbers.
template <class Scalar, class Run>
void check_activation_tails(const Run& run) {
  constexpr Element element = element_of<Scalar>;
  constexpr int count = 4000;
  Trial trial(Runner{blank_product(element, element, "NNT"_form, tg::Math::native)}.product({count, 1, 1}));
  const Product& p = trial.product();
  assign(p.a, [](int64_t row, int64_t /*k*/) { return -std::pow(800.0, static_cast<double>(row) / count); });
  assign(p.b, [](int64_t /*k*/, int64_t /*col*/) { return 1; });
  const std::vector<double> inputs = values_of(p.a);
  for (const int which : {6, 7, 8}) {
    REQUIRE(run(p.a.view<const Scalar, tg::Layout::row_major>(), p.b.view<const Scalar, tg::Layout::row_major>(),
                p.c.view<Scalar, tg::Layout::col_major>(), AnyShipped<Scalar>{which, nullptr, {}})
                .ok());
    const std::vector<double> found = values_of(p.c);
    for (int i = 0; i < count; ++i) {
      const long double x = inputs[i];
      const long double exponent = which == 7 ? 2 * std::sqrt(2 / M_PIl) * (x + 0.044715L * x * x * x) : x;
      const long double expected = which == 6 ? x * std::erfc(-x / std::sqrt(2.0L)) / 2 : x / (1 + std::exp(-exponent));
      if (std::abs(expected) < std::numeric_limits<Scalar>::min()) continue;
      // Rounding the exponent alone costs as many units as it is large.
      const long double units = 16 + 8 * std::abs(std::log(std::abs(expected)));
      if (!(std::abs(found[i] / expected - 1) <= units * unit_roundoff(element)))
        FAIL(which << " of " << x << " is " << found[i]);
    }
  }
}

}  // namespace support
