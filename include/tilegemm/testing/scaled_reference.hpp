// The definitions of a scaled view's entries, of quantising and of their products, as plain loops on host pointers.
#pragma once

#include "tilegemm/core/scaled_view.hpp"
#include "tilegemm/runtime/check_scaled.hpp"
#include "tilegemm/testing/reference.hpp"

namespace tilegemm {
namespace detail {

// One element of a narrow view, within its byte.
template <AnyView V>
class CodeAt {
  static constexpr int packed = packed_elements<ValueOf<V>>;
  static constexpr int mask = (1 << 8 / packed) - 1;
  using Byte = std::conditional_t<std::is_const_v<typename V::element_type>, const uint8_t, uint8_t>;

 public:
  CodeAt(const V& view, Coord at) {
    const Geometry& g = geometry_of(view);
    const int64_t batch = g.batch_count == 1 ? 0 : at.batch;
    const int64_t index = (g.indirect ? g.offset : batch * g.batch_stride) +
                          (V::layout == Layout::row_major ? at.row * g.ld + at.col : at.col * g.ld + at.row);
    auto* const first = g.indirect ? static_cast<typename V::element_type* const*>(g.pointers)[batch] : view.data();
    byte_ = reinterpret_cast<Byte*>(first) + index / packed;
    shift_ = static_cast<int>(index % packed) * 4;
  }

  [[nodiscard]] int get() const { return *byte_ >> shift_ & mask; }
  void set(int code) const { *byte_ = static_cast<uint8_t>((*byte_ & ~(mask << shift_)) | code << shift_); }

 private:
  Byte* byte_;
  int shift_;
};

// The scale or the zero point of the block that holds an entry.
template <class V, class Part>
float of_block(const V& /*view*/, const Part& part, [[maybe_unused]] Coord at) {
  if constexpr (std::is_same_v<Part, NoZeros>) {
    return 0;
  } else {
    at = {at.row / V::block_rows, at.col / V::block_cols, at.batch};
    return find_in_memory(part, at) ? Scales<ValueOf<Part>>::value(element_at(part, at.batch, at.row, at.col)) : 0;
  }
}

// The value of an entry of any view, scaled or not.
template <class V>
double scaled_entry(const V& view, Coord at) {
  if constexpr (is_interleaved<V>) {
    return scaled_entry(at.col % 2 == 0 ? view.even : view.odd, {at.row, at.col / 2, at.batch});
  } else if constexpr (HasScales<V>) {
    return (scaled_entry(view.values, at) - of_block(view, view.zeros, at)) * of_block(view, view.scales, at);
  } else if constexpr (Narrow<ValueOf<V>>) {
    return find_in_memory(view, at) ? Codes<ValueOf<V>>::decode(CodeAt(view, at).get()) : 0;
  } else {
    return value_at(view, at);
  }
}

template <class V>
Status check_scaled(char name, const V& view, bool may_be_null) {
  if constexpr (is_interleaved<V>) {
    TILEGEMM_TRY(check_scaled(name, view.even, may_be_null));
    return check_scaled(name, view.odd, may_be_null);
  } else {
    ErasedMatrix matrix = erase_matrix(name, view);
    return check_scaled(matrix, spec_of<V>.format, may_be_null);
  }
}

// Takes a view that is not interleaved.
template <class V>
Geometry geometry_of_values(const V& view) {
  return erase_matrix('V', view).values.geometry;
}

// Sets these matrices of the dense narrow view `to` to value(at), and computes its scales first if it is automatic.
template <class V, class Value>
Status quantize_on_host(const V& to, const std::vector<Window>& matrices, const Value& value) {
  const float one = 1;
  return quantize_on_host(scaled<whole, whole>(to, row_major(&one, 1, 1)), matrices, value);
}

template <class V, class Value>
  requires HasScales<V>
Status quantize_on_host(const V& to, const std::vector<Window>& matrices, const Value& value) {
  using T = ValueOf<decltype(to.values)>;
  TILEGEMM_TRY(check_scaled('C', to, false));
  if (V::is_automatic && to.scales.batch_count() != to.batch_count())
    return TILEGEMM_REFUSAL(invalid_argument, "C's scales are computed, so each of its batches needs its own");
  const auto for_each = [](int64_t batch, int64_t top, int64_t bottom, int64_t left, int64_t right, const auto& visit) {
    for (int64_t row = top; row < bottom; ++row) {
      for (int64_t col = left; col < right; ++col) visit(Coord{row, col, batch});
    }
  };
  for (int64_t batch = 0; batch < std::ssize(matrices); ++batch) {
    const auto [rows, cols] = matrices[batch];
    const int64_t bottom = rows.first + rows.count;
    const int64_t right = cols.first + cols.count;
    if constexpr (V::is_automatic) {
      // Along a grouped side a block is one line.
      for_each(batch, rows.first, groups_rows<V> ? bottom : to.scales.rows(), cols.first,
               groups_cols<V> ? right : to.scales.cols(), [&](Coord block) {
                 float peak = 0;
                 for_each(batch, block.row * V::block_rows, min((block.row + 1) * V::block_rows, to.rows()),
                          block.col * V::block_cols, min((block.col + 1) * V::block_cols, to.cols()), [&](Coord at) {
                            const float size = std::abs(value(at));
                            peak = std::fmax(peak, std::isnan(size) && !Codes<T>::has_nan ? INFINITY : size);
                          });
                 element_at(to.scales, batch, block.row, block.col) = scale_for<ValueOf<decltype(to.scales)>, T>(peak);
               });
    }
    for_each(batch, rows.first, bottom, cols.first, right, [&](Coord at) {
      const float ratio = value(at) / of_block(to, to.scales, at);
      CodeAt(to.values, at).set(Codes<T>::encode(V::has_zeros ? ratio + of_block(to, to.zeros, at) : ratio));
    });
  }
  return {};
}

// Sets the whole view, whatever its groups.
template <class V, class Value>
Status quantize_on_host(const V& to, const Value& value) {
  return quantize_on_host(to, matrices_of({to.rows(), to.cols(), 0, to.batch_count()}), value);
}

// A copy of a view in ordinary numbers, with its mask and groups. It holds zeros unless it `is_read`.
template <class T, class V>
class Widened {
 public:
  Widened(const V& from, bool is_read) : values_(from.rows() * from.cols() * from.batch_count()) {
    Geometry geometry{from.rows(), from.cols(), from.cols(), from.batch_count(), from.rows() * from.cols()};
    if constexpr (V::structure != Structure::dense) geometry.option = geometry_of_values(from).option;
    if constexpr (is_grouped<V>)
      geometry.side = IndexedSide{geometry_of_values(from).side.groups, {}, 0, groups_cols<V>};
    view = {values_.data(), geometry};
    for_each([&](Coord at, T& x) {
      if (is_read && keeps(view, at.row, at.col)) x = static_cast<T>(scaled_entry(from, at));
    });
  }

  void for_each(const auto& visit) {
    int64_t batch = 0;
    for (const auto& [rows, cols] : matrices_of(geometry_of(view))) {
      for (int64_t i = 0; i < int64_t{rows.count} * cols.count; ++i) {
        const Coord at{rows.first + i / cols.count, cols.first + i % cols.count, batch};
        visit(at, element_at(view, batch, at.row, at.col));
      }
      ++batch;
    }
  }

  View<T, Layout::row_major, V::structure, is_grouped<V> ? indexing_of<V> & ~by_gather : 0> view;

 private:
  std::vector<T> values_;
};

}  // namespace detail

namespace testing {

// Takes quantize's views.
template <detail::AnyView X, detail::AnyView V>
[[nodiscard]] Status reference_quantize(const X& x, const V& to) {
  if (x.rows() != to.rows() || x.cols() != to.cols())
    return TILEGEMM_REFUSAL(invalid_argument, "X and C differ in size");
  return detail::quantize_on_host(to, [&](Coord at) { return static_cast<float>(detail::scaled_entry(x, at)); });
}

// The product of the entries that the views stand for.
template <detail::AnyView A, detail::AnyView B, detail::AnyView C, class Epilogue = epilogue::Identity>
  requires(detail::call_spec<A, B, C, Epilogue>.has_narrow_input() || detail::call_spec<A, B, C, Epilogue>.quantizes())
[[nodiscard]] Status reference(const A& a, const B& b, const C& c, const Options& options = {}, Epilogue functor = {}) {
  using namespace detail;
  TILEGEMM_TRY(check_scaled('A', a, options.alpha == 0));
  TILEGEMM_TRY(check_scaled('B', b, options.alpha == 0));
  const Widened<double, A> left(a, options.alpha != 0);
  const Widened<double, B> right(b, options.alpha != 0);
  if constexpr (is_narrow(spec_of<C>.element())) {
    TILEGEMM_TRY(check_scaled('C', c, false));
    const Widened<float, C> result(c, options.beta != 0);
    TILEGEMM_TRY(reference(left.view, right.view, result.view, options, functor));
    return quantize_on_host(c, matrices_of(geometry_of(result.view)),
                            [&](Coord at) { return static_cast<float>(value_at(result.view, at)); });
  } else if constexpr (std::is_same_v<ValueOf<C>, std::int32_t>) {
    TILEGEMM_TRY(check_scaled('C', c, false));
    Widened<double, C> result(c, options.beta != 0);
    TILEGEMM_TRY(reference(left.view, right.view, result.view, options));
    result.for_each([&](Coord at, double x) {
      if (keeps(c, at.row, at.col) || geometry_of(c).option != MaskOption::none)
        element_at(c, at.batch, at.row, at.col) = static_cast<std::int32_t>(static_cast<int64_t>(x));
    });
    return {};
  } else {
    return reference(left.view, right.view, c, options, functor);
  }
}

}  // namespace testing
}  // namespace tilegemm
