// A list of products in the form of cuBLAS's grouped routine, on small integers, so that every result is exact.
#pragma once

#include <cmath>
#include <tilegemm/blas/flags.hpp>

#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/vector.hpp"

namespace algebra {

namespace tg = tilegemm;
using support::on_gpu, support::Random, support::Sizes, support::uniform, support::Vector;

// Padding is NaN. A C whose beta is 0 holds `unread`, and so does an input whose alpha is.
template <class In, class Out = In, class Size = int, class Flag = tg::blas::Op>
struct List {
  using Scalar = tg::detail::ScalarOf<In>;

  // Each operand has as many batches as its group has products.
  explicit List(const std::vector<Sizes>& groups, double unread = NAN) {
    Random random(groups.size());
    for (const Sizes& group : groups) add(group, unread, random);
    inputs = Vector<In>(converted<In>(input_values_));
    outputs = Vector<Out>(converted<Out>(output_values_));
    a = pointers(inputs, a_starts_);
    b = pointers(inputs, b_starts_);
    c = pointers(outputs, c_starts_);
  }

  // Calls a routine with the arguments that follow cuBLAS's handle.
  auto given_to(const auto& routine) const {
    return routine(transa.data(), transb.data(), m.data(), n.data(), k.data(), alpha.data(), a.data(), lda.data(),
                   b.data(), ldb.data(), beta.data(), c.data(), ldc.data(), static_cast<Size>(m.size()), sizes.data());
  }

  void require_untouched() const { require_outputs(output_values_); }

  // Of a large product only some columns are worked out, and the others must be numbers.
  void require_products() const {
    std::vector<double> expected = output_values_;
    const std::vector<Out> found = outputs.values();
    for (size_t group = 0, index = 0; group < m.size(); ++group) {
      for (Size batch = 0; batch < sizes[group]; ++batch, ++index) {
        for (int64_t i = 0; i < int64_t{m[group]} * n[group]; ++i) {
          const int64_t at = c_starts_[index] + i / m[group] * ldc[group] + i % m[group];
          const bool is_sampled = n[group] < 1000 || i / m[group] % 512 == 0;
          const double given =
              std::isnan(tg::detail::convert<double>(found[at])) ? 0 : tg::detail::convert<double>(found[at]);
          expected[at] = is_sampled ? entry(group, index, i % m[group], i / m[group], expected[at]) : given;
        }
      }
    }
    require_outputs(expected);
  }

  std::vector<Flag> transa, transb;
  std::vector<Size> m, n, k, lda, ldb, ldc, sizes;
  std::vector<Scalar> alpha, beta;
  Vector<In> inputs{{}};
  Vector<Out> outputs{{}};
  Vector<In*> a{{}}, b{{}};
  Vector<Out*> c{{}};

 private:
  template <class T>
  static std::vector<T> converted(const std::vector<double>& values) {
    std::vector<T> all(values.size());
    for (size_t i = 0; i < all.size(); ++i) all[i] = tg::detail::convert<T>(values[i]);
    return all;
  }

  template <class T>
  static Vector<T*> pointers(const Vector<T>& memory, const std::vector<int64_t>& starts) {
    std::vector<T*> all(starts.size());
    for (size_t i = 0; i < all.size(); ++i) all[i] = memory.data() + starts[i];
    return Vector<T*>(all);
  }

  void add(Sizes s, double unread, Random& random) {
    for (const auto& [to, size] : {std::pair(&m, s.m), {&n, s.n}, {&k, s.k}, {&sizes, s.batches}})
      to->push_back(static_cast<Size>(size));
    alpha.push_back(random.pick<Scalar>({1, 1, -2, 0.5, s.m < 1000 ? Scalar{0} : 1}));
    beta.push_back(random.pick<Scalar>({0, 0, 1, -3}));
    const auto lay_out = [&](std::vector<double>& values, std::vector<int64_t>& starts, int64_t rows, int64_t cols,
                             bool is_read) {
      const int64_t ld = tg::detail::round_up<int64_t>(rows + 1, random.pick({1, 8}));
      for (int64_t batch = 0; batch < s.batches; ++batch) {
        values.resize(tg::detail::round_up<int64_t>(std::ssize(values) + 1, 8), NAN);
        starts.push_back(std::ssize(values));
        for (int64_t i = 0; i < ld * cols; ++i)
          values.push_back(i % ld >= rows ? NAN : is_read ? std::floor(3.5 * uniform(values.size()) + 0.5) : unread);
      }
      return static_cast<Size>(ld);
    };
    const auto input = [&](std::vector<Flag>& flags, std::vector<int64_t>& starts, int64_t rows, int64_t cols) {
      flags.push_back(static_cast<Flag>(random.below(2)));
      if (flags.back() != Flag{}) std::swap(rows, cols);
      return lay_out(input_values_, starts, rows, cols, alpha.back() != 0);
    };
    lda.push_back(input(transa, a_starts_, s.m, s.k));
    ldb.push_back(input(transb, b_starts_, s.k, s.n));
    ldc.push_back(lay_out(output_values_, c_starts_, s.m, s.n, beta.back() != 0));
  }

  [[nodiscard]] double entry(size_t group, size_t index, int64_t row, int64_t col, double old) const {
    const auto at = [&](int64_t start, Flag flag, int64_t ld, int64_t i, int64_t j) {
      return input_values_[start + (flag == Flag{} ? j * ld + i : i * ld + j)];
    };
    double sum = 0;
    for (int64_t l = 0; l < k[group] && alpha[group] != 0; ++l)
      sum += at(a_starts_[index], transa[group], lda[group], row, l) *
             at(b_starts_[index], transb[group], ldb[group], l, col);
    return alpha[group] * sum + (beta[group] == 0 ? 0 : beta[group] * old);
  }

  void require_outputs(const std::vector<double>& expected) const {
    const std::vector<Out> found = outputs.values();
    int64_t wrong = 0;
    for (size_t i = 0; i < found.size(); ++i) {
      const auto x = tg::detail::convert<double>(found[i]);
      const auto y = tg::detail::convert<double>(tg::detail::convert<Out>(expected[i]));
      wrong += x == y || (std::isnan(x) && std::isnan(y)) ? 0 : 1;
    }
    REQUIRE(wrong == 0);
  }

  std::vector<double> input_values_, output_values_;
  std::vector<int64_t> a_starts_, b_starts_, c_starts_;
};

// Returns empty products of each kind, and then `count` random ones with sides up to `longest`.
inline std::vector<Sizes> mixed_groups(int count, int64_t longest) {
  Random random(count);
  std::vector<Sizes> groups{{0, 5, 5}, {5, 0, 5}, {7, 5, 0}, {5, 5, 5, 0}, {1, 1, 1, 3}};
  const auto side = [&] { return random.log_uniform(1, longest); };
  for (int i = 0; i < count; ++i) groups.push_back({side(), side(), side(), random.pick({1, 1, 2})});
  return groups;
}

}  // namespace algebra
