// The product of a 16-bit syr2k, on integers whose two terms are each too large for half.
#pragma once

#include "operand.hpp"
#include "support/header_only.hpp"

namespace algebra {

using support::gemm;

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
  require_ok(gemm<Kernel>(tg::detail::both_ways(Placed(a).view()), Placed(b).view().transposed(), result.view().lower(),
                          tg::Options{.beta = -1}));
  c.fill([&](int64_t, int64_t i, int64_t j) {
    int64_t sum = -3;
    for (int64_t l = 0; l < k; ++l) sum += left(i, l) * right(j, l) + right(i, l) * left(j, l);
    return i >= j ? sum : 3;
  });
  require_same(result.fetched().values, c.values);
}

}  // namespace algebra
