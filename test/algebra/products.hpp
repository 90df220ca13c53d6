// Random complex and symmetric products against the reference, on the GPU or in the simulator.
#pragma once

#include "operand.hpp"

namespace algebra {

template <auto Kernel, class... Arguments>
static tg::Status multiply(const Arguments&... arguments) {
#ifdef __CUDACC__
  return tg::gemm<Kernel>(arguments...);
#else
  return tg::testing::simulate<Kernel>(arguments...);
#endif
}

// What a test makes of a dense view. `choice` is random.
struct Dense {
  static constexpr bool is_square = false;
  static auto of(const auto& view, int64_t /*choice*/) { return view; }
  static Number stored(Number value, int64_t /*below*/, int64_t /*choice*/) { return value; }
};

struct Lower : Dense {
  static auto of(const auto& view, int64_t choice) {
    return view.lower(choice == 0 ? tg::unit_diagonal : tg::MaskOption{});
  }
  static Number stored(Number value, int64_t below, int64_t choice) {
    return below >= (choice == 0 ? 1 : 0) ? value : NAN;
  }
};

struct UpperOutput : Dense {
  static auto of(const auto& view, int64_t choice) {
    const bool mirrors = choice == 1 && view.rows() == view.cols();
    return view.upper(choice == 0 ? tg::zero_rest : mirrors ? tg::mirror_rest : tg::MaskOption{});
  }
};

struct Mirrored {
  static constexpr bool is_square = true;

  static auto of(const auto& view, int64_t choice) {
    if (choice < 2) return choice == 0 ? tg::symmetric(view.lower()) : tg::hermitian(view.lower());
    return choice == 2 ? tg::hermitian(view.upper()) : tg::symmetric(view.upper(tg::unit_diagonal));
  }

  static Number stored(Number value, int64_t below, int64_t choice) {
    if (below == 0) return choice == 0 ? value : Number(choice == 3 ? NAN : value.real(), NAN);
    return (below > 0) == (choice < 2) ? value : NAN;
  }
};

template <auto Kernel, class T, Layout LA, Layout LB, Layout LC, class AsA = Dense, class AsB = Dense,
          class AsC = Dense>
struct Products {
  // Entries are scaled by up to 2 to the power of `spread`, up or down.
  static void check(Sizes sizes, Random& random, int spread = 0, tg::Options options = {}) {
    auto [m, n, k, batches] = sizes;
    if (AsA::is_square) k = m;
    if (AsB::is_square) n = k;
    const bool exact = spread == 0 && random.one_in(2);
    const int64_t choices[] = {random.below(4), random.below(4), random.below(4), random.below(4)};
    const Number alpha = random.one_in(2) ? 1 : draw<T>(random, true);
    const Number beta = random.one_in(2) ? 0 : draw<T>(random, true);
    CAPTURE(m, n, k, batches, exact, alpha, beta, choices[0], choices[1], choices[2], choices[3], spread);
    Operand<T, LA> a(m, k, random.one_in(3) ? 1 : batches, random);
    Operand<T, LB> b(k, n, random.one_in(3) ? 1 : batches, random);
    Operand<T, LC> c(m, n, batches, random);
    const auto entry = [&] { return draw<T>(random, exact) * std::exp2(random.below(2 * spread + 1) - spread); };
    a.fill([&](int64_t, int64_t i, int64_t j) { return alpha == 0.0 ? NAN : AsA::stored(entry(), i - j, choices[0]); });
    b.fill([&](int64_t, int64_t i, int64_t j) { return AsB::stored(entry(), i - j, choices[1]); });
    if (beta != 0.0) c.fill([&](auto...) { return entry(); });

    const auto run = [&](const auto& product, auto left, auto right, const auto& out, Number x, Number y) {
      if (choices[3] % 2 == 1) left = left.conjugated();
      if (choices[3] / 2 == 1) right = right.conjugated();
      require_ok(product(AsA::of(left, choices[0]), AsB::of(right, choices[1]), AsC::of(out, choices[2]),
                         tg::detail::with_factors(options, {x.real(), x.imag()}, {y.real(), y.imag()})));
    };
    const auto reference = [](const auto&... arguments) { return tg::testing::reference(arguments...); };
    const Placed result(c);
    run([](const auto&... arguments) { return multiply<Kernel>(arguments...); }, Placed(a).view(), Placed(b).view(),
        result.view(), alpha, beta);
    auto scale = c.magnitudes();
    if (!exact)
      run(reference, a.magnitudes().on_host(), b.magnitudes().on_host(), scale.on_host(), std::abs(alpha),
          std::abs(beta));
    run(reference, a.on_host(), b.on_host(), c.on_host(), alpha, beta);
    const double bound = exact ? 0 : (sizeof(T) == 2 ? 3 : 3 * (static_cast<double>(k) + 8)) * roundoff_of<T>;
    require_near(result.fetched().values, c.values,
                 [&](size_t i) { return bound * number_of(scale.values[i]).real(); });
  }

  static void check_random(int64_t largest, int count) {
    Random random(largest + sizeof(T));
    for (int i = 0; i < count; ++i) {
      const auto size = [&] {
        return i % 3 == 0 ? largest - random.below(largest / 2) : random.log_uniform(1, largest);
      };
      const tg::Options options{.max_sms = random.pick({0, 0, 0, 3})};
      check({size(), size(), random.one_in(12) ? 0 : size(), random.pick({1, 1, 3})}, random, 0, options);
    }
  }
};

// The product of a 16-bit syr2k, on integers whose two terms are each too large for half.
template <auto Kernel, class T, Layout L>
static void check_both_ways(int64_t n, int64_t k) {
  Random random(n);
  Operand<T, L> a(n, k, 1, random);
  Operand<T, L> b(n, k, 1, random);
  Operand<T, by_cols> c(n, n, 1, random);
  // The first two columns add 2^17 to one term and take it from the other.
  const auto left = [](int64_t i, int64_t j) { return j < 2 ? (i % 2 == j ? 256 : 0) : (i * 7 + j * j) % 3 - 1; };
  const auto right = [](int64_t i, int64_t j) {
    return j < 2 ? (i % 2 == j ? 0 : 512 - 1024 * j) : (i * i + j * 5) % 3 - 1;
  };
  a.fill([&](int64_t, int64_t i, int64_t j) { return left(i, j); });
  b.fill([&](int64_t, int64_t i, int64_t j) { return right(i, j); });
  c.fill([](auto...) { return 3; });
  const Placed result(c);
  require_ok(multiply<Kernel>(tg::detail::both_ways(Placed(a).view()), Placed(b).view().transposed(),
                              result.view().lower(), tg::Options{.beta = -1}));
  c.fill([&](int64_t, int64_t i, int64_t j) {
    int64_t sum = -3;
    for (int64_t l = 0; l < k; ++l) sum += left(i, l) * right(j, l) + right(i, l) * left(j, l);
    return i >= j ? sum : 3;
  });
  require_same(result.fetched().values, c.values);
}

}  // namespace algebra
