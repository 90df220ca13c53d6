// Solves and products in place on values worked out by hand, in the simulator and on the GPU.
#include <tilegemm/solve.cuh>

#include "operand.hpp"
#include "support/launch.hpp"

using namespace algebra;

namespace {

constexpr tg::Math native = tg::Math::native;

#ifdef __CUDACC__
template <tg::Math M>
tg::Status in_place(bool solves, const auto& a, const auto& b, const tg::Options& options = {}) {
  return solves ? tg::solve<M>(a, b, options) : tg::multiply_in_place<M>(a, b, options);
}
#else
// The products run on one small kernel, which is much quicker to compile than all of automatic choice's.
template <tg::Math M, class A, class B>
tg::Status in_place(bool solves, const A& a, const B& b, const tg::Options& options = {}) {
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

std::vector<float> solved(const std::vector<float>& a, const std::vector<float>& b, bool solves = true) {
  const Vector<float> x(b);
  const auto n = std::ssize(b);
  require_ok(in_place<native>(solves, tg::row_major(Vector(a).data(), n, n).lower(), tg::row_major(x.data(), n, 1)));
  return x.values();
}

struct CountingDevice final : support::Place {
  using Place = support::Place;
  using Place::Place;
  static inline int blocks = 0;

  void launch(const tg::detail::KernelSpec& kernel, const tg::detail::Grid& grid,
              const tg::detail::Params& params) override {
    blocks = grid.blocks;
    Place::launch(kernel, grid, params);
  }
};

}  // namespace

TEST_CASE("a solve divides as the hardware does at the ends of the range") {
  CHECK(solved({0x1p-140F}, {0x1p-100F}) == std::vector{0x1p40F});
  CHECK(solved({0x1.8p127F}, {0x1.8p100F}) == std::vector{0x1p-27F});
  CHECK(solved({INFINITY}, {3}) == std::vector{0.0F});
  CHECK(solved({2, NAN, 0, 0}, {4, 1}) == std::vector{2.0F, INFINITY});
}

TEST_CASE("in place, Inf and NaN reach only the entries that depend on them") {
  for (const bool solves : {false, true}) {
    const std::vector<float> x = solved({1, NAN, 1, 1}, {5, INFINITY}, solves);
    CHECK(x == std::vector{5.0F, INFINITY});
  }
}

TEST_CASE("a long solve with one right-hand side divides as well, and keeps Inf to its row and the later ones") {
  constexpr int n = 200;
  std::vector<float> a(n * n, NAN);
  for (int row = 0; row < n; ++row) {
    std::fill_n(&a[row * n], row, 0);
    a[row * n + row] = row % 3 == 0 ? 0x1p-140F : row % 3 == 1 ? 0x1.8p127F : 3;
  }
  std::vector<float> b(n);
  std::vector<float> x(n, 0x1p-5F);
  for (int row = 0; row < n; ++row) b[row] = a[row * n + row] * x[row];
  b.back() = x.back() = INFINITY;
  CHECK(solved(a, b) == x);
}

TEST_CASE("the scaling by an alpha on the device keeps to max_sms") {
  Random random(4);
  Operand<float, by_cols> b(37, 29, 3, random);
  b.fill([&](auto...) { return draw<float>(random, true); });
  const Placed placed(b);
  require_ok(tg::detail::Backend<CountingDevice>::change_entries<tg::detail::ElementType::f32>(
      tg::detail::erase('B', placed.view()), tg::detail::EntryChange::scale, Vector<float>({-3}).data(),
      {.max_sms = 2}));
  CHECK(CountingDevice::blocks == 2);
  for (float& value : b.values) value *= -3;
  require_same(placed.fetched().values, b.values);
}

TEST_CASE("a solve refuses bad arguments by name, and writes nothing") {
  const Vector<float> memory(std::vector<float>(64, 7));
  const auto a = tg::row_major(memory.data(), 4, 4);
  const auto b = tg::row_major(memory.data() + 16, 4, 3);
  const auto refusal = [](const auto& square, const auto& rest, const tg::Options& options = {}) {
    return in_place<native>(true, square.lower(), rest, options);
  };
  check_refused(refusal(a.block(0, 0, 4, 3), b), "A must be square");
  check_refused(refusal(a, b.block(0, 0, 3, 3)), "as many rows as B");
  check_refused(refusal(a.batched(2, 0), b), "A has 2 batches but B has 1");
  check_refused(refusal(a, b.batched(2, 1)), "B's batches overlap");
  check_refused(refusal(a, a), "overlaps A");
  check_refused(refusal(a, b, {.beta = 1}), "beta must be 0");
  check_refused(refusal(a, b, {.alpha_imag = 1}), "the elements are real");
  check_refused(refusal(a, b, {.workspace = {nullptr, 8}}), "the workspace is a null pointer");
  check_refused(refusal(tg::row_major(static_cast<float*>(nullptr), 4, 4), b), "A is a null pointer");
  require_ok(refusal(a, b.block(0, 0, 4, 0)));
  CHECK(memory.values() == std::vector<float>(64, 7));
}

namespace {

// Both numbers have small integer parts, each times a power of two from anywhere in the type's range.
template <class Real>
void check_quotients_of_any_size() {
  using Z = std::complex<Real>;
  using Limits = std::numeric_limits<Real>;
  constexpr int count = 400;
  Random random(6);
  std::vector<Z> divisors;
  std::vector<Z> dividends;
  std::vector<Z> quotients;
  const auto part = [&] { return static_cast<Real>(random.below(7) - 3); };
  const auto exponent = [&] {
    constexpr int top = Limits::max_exponent - 2;
    constexpr int bottom = Limits::min_exponent - Limits::digits + 1;
    return random.pick({top, bottom, Limits::min_exponent, bottom + static_cast<int>(random.below(top - bottom))});
  };
  while (std::ssize(quotients) < count) {
    const Z x(part(), part());
    const Z d(part(), part());
    const int above = exponent();
    const int below = exponent();
    if (d == Z(0) || std::abs(above - below) > Limits::max_exponent - 8) continue;
    const auto times_power = [](Z z, int power) { return Z(std::ldexp(z.real(), power), std::ldexp(z.imag(), power)); };
    dividends.push_back(times_power(x, above));
    divisors.push_back(times_power(d, below));
    quotients.push_back(times_power(x / d, above - below));
  }
  const Vector<Z> a(divisors);
  const Vector<Z> b(dividends);
  require_ok(in_place<native>(true, tg::row_major(a.data(), 1, 1).batched(count, 1).lower(),
                              tg::row_major(b.data(), 1, 1).batched(count, 1)));
  const std::vector<Z> found = b.values();
  for (int i = 0; i < count; ++i) {
    CAPTURE(dividends[i], divisors[i], found[i], quotients[i]);
    REQUIRE(std::abs(found[i] - quotients[i]) <= 4 * Limits::epsilon() * std::abs(quotients[i]));
  }
}

}  // namespace

TEST_CASE("a complex quotient is right whenever it is in range") {
  check_quotients_of_any_size<float>();
  check_quotients_of_any_size<double>();
}
