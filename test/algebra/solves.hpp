// Random solves and products in place against the reference, on the GPU or in the simulator.
#pragma once

#include <tilegemm/solve.cuh>

#include "operand.hpp"

namespace algebra {

#ifdef __CUDACC__
template <tg::Math M>
static tg::Status in_place(bool solves, const auto& a, const auto& b, const tg::Options& options = {}) {
  return solves ? tg::solve<M>(a, b, options) : tg::multiply_in_place<M>(a, b, options);
}
#else
// The products run on one small kernel, which is much quicker to compile than all of automatic choice's.
template <tg::Math M, class A, class B>
static tg::Status in_place(bool solves, const A& a, const B& b, const tg::Options& options = {}) {
  using namespace tg::detail;
  using Small = Explicit<tg::Policy{.block = {32, 16, 8}, .threads = {4, 8}}>;
  using Host = Backend<Simulator>;
  constexpr ElementType element = spec_of<B>.element();
  const auto run =
      solves ? Host::in_place_with<InPlace::solve, element> : Host::in_place_with<InPlace::multiply, element>;
  return run({erase('A', a), erase('B', b), options},
             Host::multiply_plain<Small, update_signature(spec_of<A>, spec_of<B>)>);
}
#endif

template <class T, Layout LA, Layout LB, tg::Math M = tg::Math::native>
struct Solves {
  // With integers, B is made from a known X, and the diagonal holds numbers whose reciprocals are not exact.
  static void check(int64_t n, int64_t cols, int64_t batches, Random& random) {
    const bool solves = !random.one_in(3);
    const bool exact = random.one_in(2);
    const bool lower = random.one_in(2);
    const bool unit = random.one_in(4);
    const bool conjugated = random.one_in(2);
    const Number alpha = exact && solves ? -1 : draw<T>(random, true);
    const tg::Options options{.alpha = alpha.real(), .max_sms = random.pick({0, 0, 0, 2}), .alpha_imag = alpha.imag()};
    CAPTURE(n, cols, batches, solves, exact, lower, unit, conjugated, alpha, options.max_sms);
    Operand<T, LA> a(n, n, random.one_in(3) ? 1 : batches, random);
    a.fill([&](int64_t, int64_t i, int64_t j) -> Number {
      if (alpha == 0.0 || (i == j ? unit : (i > j) != lower)) return NAN;
      if (exact) return i == j ? random.pick({1.0, -3.0, 41.0, 49.0}) : draw<T>(random, true);
      return i == j ? draw<T>(random, false) + 2.0 : draw<T>(random, false) / std::sqrt(n);
    });
    const auto with_triangle = [&](auto square, const auto& use) {
      const tg::MaskOption diagonal = unit ? tg::unit_diagonal : tg::MaskOption{};
      if (conjugated) square = square.conjugated();
      require_ok(lower ? use(square.lower(diagonal)) : use(square.upper(diagonal)));
    };
    const auto product = [&](auto left, Operand<T, LB> right, Number factor) {
      Operand<T, LB> result = right;
      with_triangle(left.on_host(), [&](const auto& triangle) {
        return tg::testing::reference(triangle, right.on_host(), result.on_host(),
                                      {.alpha = factor.real(), .alpha_imag = factor.imag()});
      });
      return result;
    };
    Operand<T, LB> given(n, cols, batches, random);
    given.fill([&](auto...) { return alpha == 0.0 ? NAN : draw<T>(random, exact); });
    const Placed b(exact && solves ? product(a, given, alpha) : given);
    const Placed placed_a(a);
    with_triangle(placed_a.view(),
                  [&](const auto& triangle) { return in_place<M>(solves, triangle, b.view(), options); });
    const Operand<T, LB> found = b.fetched();
    if (exact || alpha == 0.0)
      return require_same(found.values, (exact && solves ? given : product(a, given, alpha)).values);

    // For a solve, this is the bound on the backward error of each entry.
    const auto scale = product(a.magnitudes(), (solves ? found : given).magnitudes(), solves ? 1 : std::abs(alpha));
    const auto limit = [&](size_t i) {
      return 3 * static_cast<double>(n + 8) * roundoff_of<T> * number_of(scale.values[i]).real();
    };
    if (!solves) return require_near(found.values, product(a, given, alpha).values, limit);
    for (T& value : given.values) value = stored_as<T>(alpha * number_of(value));
    require_near(product(a, found, 1).values, given.values, limit);
  }

  static void check_random(int64_t max_order, int64_t max_cols, int count) {
    Random random(max_order + sizeof(T));
    for (int i = 0; i < count; ++i) {
      const int64_t n = i % 4 == 0 ? max_order - random.below(max_order / 4) : random.log_uniform(1, max_order);
      const int64_t cols =
          random.log_uniform(1, std::max<int64_t>(max_cols * max_order / n / n * max_order / 64, max_cols));
      check(n, std::min(cols, 40 * max_cols), random.pick({1, 1, 3}), random);
    }
  }
};

}  // namespace algebra
