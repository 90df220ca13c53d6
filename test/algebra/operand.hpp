// Matrices of any element type with guard bands, on the host and where kernels can reach them.
#pragma once

#include <complex>
#include <tilegemm/complex.cuh>
#include <tilegemm/testing/reference.hpp>

#include "support/cases.hpp"
#include "support/require_ok.hpp"
#include "support/vector.hpp"

namespace algebra {

using support::allocate;
using support::Buffer;
using support::by_cols;
using support::by_rows;
using support::on_gpu;
using support::Random;
using support::require;
using support::require_ok;
using support::Sizes;
using support::uniform;
using support::Vector;
namespace tg = tilegemm;
using Number = std::complex<double>;
using tg::Layout;
using tg::detail::IsComplex;

template <class T>
inline constexpr double roundoff_of = sizeof(T) == 2                       ? 0x1p-8
                                      : sizeof(tg::detail::RealOf<T>) == 4 ? 0x1p-24
                                                                           : 0x1p-53;

template <class T>
Number number_of(const T& x) {
  const auto z = tg::detail::widened(x);
  return {z.re, z.im};
}

template <class T>
T stored_as(Number z) {
  if constexpr (IsComplex<T>) {
    using Real = tg::detail::RealOf<T>;
    return T{static_cast<Real>(z.real()), static_cast<Real>(z.imag())};
  } else {
    return tg::detail::convert<T>(z.real());
  }
}

// Small integers, or else uniform in (-1, 1).
template <class T>
Number draw(Random& random, bool integers) {
  const auto part = [&] {
    return integers ? static_cast<double>(random.below(5) - 2) : uniform(random.below(INT64_MAX));
  };
  const double real = part();
  return {real, IsComplex<T> ? part() : 0};
}

// All that is not an entry is NaN.
template <class T, Layout L>
struct Operand {
  int64_t rows;
  int64_t cols;
  int64_t batches;
  int64_t ld;
  int64_t stride;
  int64_t first;
  bool indirect;
  std::vector<T> values;

  Operand(int64_t height, int64_t width, int64_t count, Random& random)
      : rows(height),
        cols(width),
        batches(count),
        ld((L == by_rows ? cols : rows) + random.pick({0, 0, 1, 4})),
        stride(ld * (L == by_rows ? rows : cols) + random.pick({0, 3})),
        first(random.pick({16, 17})),
        indirect(random.one_in(5)),
        values(2 * first + batches * stride, stored_as<T>({NAN, NAN})) {}

  [[nodiscard]] int64_t index_of(int64_t batch, int64_t row, int64_t col) const {
    return first + batch % batches * stride + (L == by_rows ? row * ld + col : col * ld + row);
  }

  [[nodiscard]] Number at(int64_t batch, int64_t row, int64_t col) const {
    return number_of(values[index_of(batch, row, col)]);
  }

  // Sets each entry to value(batch, row, col).
  void fill(const auto& value) {
    for (int64_t i = 0; i < batches * rows * cols; ++i) {
      const int64_t batch = i / cols / rows;
      values[index_of(batch, i / cols % rows, i % cols)] = stored_as<T>(value(batch, i / cols % rows, i % cols));
    }
  }

  [[nodiscard]] tg::View<T, L> view_of(T* memory) const {
    return {memory + first, {.rows = rows, .cols = cols, .ld = ld, .batch_count = batches, .batch_stride = stride}};
  }

  [[nodiscard]] tg::View<T, L> on_host() { return view_of(values.data()); }
};

// A copy that kernels can reach.
template <class T, Layout L>
class Placed {
 public:
  explicit Placed(const Operand<T, L>& operand) : operand_(operand), memory_(operand.values), pointers_(starts()) {}

  [[nodiscard]] T* data() const { return memory_.data() + operand_.first; }
  [[nodiscard]] T* const* pointers() const { return pointers_.data(); }

  [[nodiscard]] tg::View<T, L> view() const {
    const auto array = tg::pointer_array(pointers(), operand_.batches);
    if (!operand_.indirect) return operand_.view_of(memory_.data());
    if constexpr (L == by_rows) {
      return tg::row_major(array, operand_.rows, operand_.cols, operand_.ld);
    } else {
      return tg::col_major(array, operand_.rows, operand_.cols, operand_.ld);
    }
  }

  [[nodiscard]] Operand<T, L> fetched() const {
    Operand<T, L> result = operand_;
    result.values = memory_.values();
    return result;
  }

 private:
  [[nodiscard]] std::vector<T*> starts() const {
    std::vector<T*> all(operand_.batches);
    for (int64_t i = 0; i < operand_.batches; ++i) all[i] = data() + i * operand_.stride;
    return all;
  }

  Operand<T, L> operand_;
  Vector<T> memory_;
  Vector<T*> pointers_;
};

inline bool has_nan(Number z) { return std::isnan(z.real()) || std::isnan(z.imag()); }

// Each element of the buffers must be NaN in both, or within limit(index).
template <class T>
void require_near(const std::vector<T>& found, const std::vector<T>& expected, const auto& limit) {
  for (size_t i = 0; i < found.size(); ++i) {
    const Number x = number_of(found[i]);
    const Number y = number_of(expected[i]);
    if (has_nan(y) ? has_nan(x) : x == y || std::abs(x - y) <= limit(i)) continue;
    FAIL("element " << i << " is " << x << " and not " << y);
  }
  SUCCEED();
}

template <class T>
void require_same(const std::vector<T>& found, const std::vector<T>& expected) {
  require_near(found, expected, [](size_t /*index*/) { return 0.0; });
}

inline void check_refused(const tg::Status& status, const std::string& words) {
  INFO(status.message());
  CHECK(status.code() == tg::StatusCode::invalid_argument);
  CHECK(std::string(status.message()).find(words) != std::string::npos);
}

}  // namespace algebra
