// The definition of a product, as plain loops in long double on host pointers. Shares no code with the kernels.
#pragma once

#include <complex>
#include <optional>
#include <vector>

#include "tilegemm/backend/erase.hpp"
#include "tilegemm/core/element.hpp"
#include "tilegemm/runtime/check_fusion.hpp"
#include "tilegemm/runtime/rules.hpp"

namespace tilegemm {
namespace detail {

template <AnyView V>
auto& element_at(const V& view, int64_t batch, int64_t row, int64_t col) {
  const Geometry& geometry = geometry_of(view);
  if (view.batch_count() == 1) batch = 0;
  using T = CanonicalKeepingConst<typename V::element_type>;
  T* const first = geometry.indirect ? static_cast<T* const*>(geometry.pointers)[batch] + geometry.offset
                                     : canonical(view.data()) + batch * geometry.batch_stride;
  return first[V::layout == Layout::row_major ? row * geometry.ld + col : col * geometry.ld + row];
}

// Makes `at` a place in the view's memory. False if a gathered view has none for it.
template <AnyView V>
bool find_in_memory(const V& view, Coord& at) {
  const IndexedSide& side = geometry_of(view).side;
  if (!is_gathered<V>) return true;
  int64_t& line = side.of_cols ? at.col : at.row;
  line = side.index[line];
  return line >= 0 && line < side.other_size;
}

template <AnyView V>
using Precise = std::conditional_t<IsComplex<ValueOf<V>>, std::complex<long double>, long double>;

template <AnyView V>
Precise<V> precise(Complex<double> z) {
  if constexpr (IsComplex<ValueOf<V>>) {
    return {z.re, z.im};
  } else {
    return z.re;
  }
}

template <class X, class Value>
X rounded(Value x) {
  if constexpr (IsComplex<X>) {
    return {static_cast<RealOf<X>>(x.real()), static_cast<RealOf<X>>(x.imag())};
  } else {
    return static_cast<X>(x);
  }
}

template <AnyView V>
Precise<V> value_at(const V& view, Coord at, bool conjugated = false) {
  if (!find_in_memory(view, at)) return 0;
  const auto value = convert<Complex<double>>(element_at(view, at.batch, at.row, at.col));
  return precise<V>({value.re, conjugated != geometry_of(view).conjugated ? -value.im : value.im});
}

// The lines of each group among so many.
inline std::vector<Range> ranges_of(const Groups& groups, int64_t lines) {
  std::vector<Range> ranges;
  for (int64_t i = 0, start = 0; i < groups.count; ++i) {
    const int64_t end = clamp(groups.ends[i], start, lines);
    ranges.push_back({static_cast<int>(start), static_cast<int>(end - start)});
    start = end;
  }
  return ranges;
}

// The part of a view that is each batch or group.
inline std::vector<Window> matrices_of(const Geometry& view) {
  const Window all{{0, static_cast<int>(view.rows)}, {0, static_cast<int>(view.cols)}};
  std::vector<Window> windows(view.batches_or_groups(), all);
  const std::vector<Range> ranges = ranges_of(view.side.groups, view.side.of_cols ? view.cols : view.rows);
  for (size_t i = 0; i < ranges.size(); ++i) (view.side.of_cols ? windows[i].cols : windows[i].rows) = ranges[i];
  return windows;
}

template <AnyView V>
bool keeps(const V& /*view*/, int64_t row, int64_t col) {
  return V::structure == Structure::dense || (V::structure == Structure::lower ? row >= col : row <= col);
}

template <AnyView V>
Precise<V> input_at(const V& view, int64_t batch, int64_t row, int64_t col) {
  if constexpr (is_interleaved<V>) {
    return input_at(col % 2 == 0 ? view.even : view.odd, batch, row, col / 2);
  } else if constexpr (is_symmetric<V>) {
    const auto [half, option, hermitian] = geometry_of(view).symmetry;
    if (row == col && option == MaskOption::unit_diagonal) return 1;
    if (row == col && hermitian) return std::real(value_at(view, {row, col, batch}));
    if ((row > col) == (half == Structure::lower)) return value_at(view, {row, col, batch});
    return value_at(view, {col, row, batch}, hermitian);
  } else {
    if (row == col && geometry_of(view).option == MaskOption::unit_diagonal) return 1;
    return value_at(view, {row, col, batch});
  }
}

template <AnyView A, AnyView B>
Precise<A> dot(const A& a, const B& b, Coord at, Range terms) {
  Precise<A> sum = 0;
  for (int64_t k = terms.first; k < terms.first + terms.count; ++k) {
    if (keeps(a, at.row, k) && keeps(b, k, at.col))
      sum += input_at(a, at.batch, at.row, k) * input_at(b, at.batch, k, at.col);
  }
  return sum;
}

// Hidden from nvcc's device pass, which would refuse a chain of functors that only the host can call.
template <class Functor, class Scalar>
auto call_on_host([[maybe_unused]] Functor& functor, Scalar x, [[maybe_unused]] Coord at) {
#ifdef __CUDA_ARCH__
  return x;
#else
  return functor(x, at);
#endif
}

// One matrix of a product on its way along a chain. An entry that C's mask drops has no value.
template <class X>
struct ReferenceMatrix {
  int64_t rows;
  int64_t cols;
  Coord corner;
  int64_t all_cols;  // of the matrix that it is a group of
  Cut cut;
  std::vector<std::optional<X>> entries = std::vector<std::optional<X>>(rows * cols);

  template <class Visit>
  void for_each(const Visit& visit) {
    for (int64_t i = 0; i < rows * cols; ++i)
      visit(entries[i], Coord{corner.row + i / cols, corner.col + i % cols, corner.batch});
  }

  template <class Functor>
  void apply(Functor& functor) {
    for_each([&](std::optional<X>& x, Coord at) {
      if (x) x = convert<X>(call_on_host(functor, *x, at));
    });
  }

  template <class First, class Second>
    requires(chain_facts<ChainEpilogue<First, Second>>.is_fused())
  void apply(ChainEpilogue<First, Second>& chain) {
    apply(chain.first);
    apply(chain.second);
  }

  template <class V>
  void apply(StoreLink<V>& link) {
    const MaskOption rest = geometry_of(link.view).option;
    for_each([&](const std::optional<X>& x, Coord at) {
      if (!find_in_memory(link.view, at)) return;
      if (x || rest == zero_rest)
        element_at(link.view, at.batch, at.row, at.col) = convert<ValueOf<V>>(x.value_or(X{}));
      if (x && rest == mirror_rest) element_at(link.view, at.batch, at.col, at.row) = convert<ValueOf<V>>(*x);
    });
  }

  template <class Functor, bool Combines>
  void apply(PairLink<Functor, Combines>& link) {
    for (int64_t j = 0; j < rows * cols / 2; ++j) {
      std::optional<X>& x0 = entries[2 * j];
      std::optional<X>& x1 = entries[2 * j + 1];
      if (!x0 && !x1) continue;
      const auto result = link.functor(x0.value_or(X{}), x1.value_or(X{}),
                                       Coord{corner.row + 2 * j / cols, 2 * j % cols / 2, corner.batch});
      if constexpr (Combines) {
        entries[j] = convert<X>(result);
      } else {
        if (x0) x0 = convert<X>(result.first);
        if (x1) x1 = convert<X>(result.second);
      }
    }
    if (Combines) all_cols = cols /= 2;
  }

  template <Reduced Kind, class Op, class Result>
  void apply(ReduceLink<Kind, Op, Result>& link) {
    const bool shared = (Kind == each_row && cut == Cut::m) || (Kind == each_col && cut == Cut::n);
    const auto out = link.view(rows, cols, shared ? 1 : corner.batch + 1);
    const int64_t first = Kind == each_row ? corner.row : Kind == each_col ? corner.col : 0;
    std::vector<std::vector<StateOf<Op, X>>> lifted(out.cols());
    for_each([&](const std::optional<X>& x, Coord at) {
      if (!x) return;
      if (Kind == each_row) lifted[at.row - first].push_back(link.op.lift(*x, at.col));
      if (Kind == each_col) lifted[at.col - first].push_back(link.op.lift(*x, at.row));
      if (Kind == each_batch) lifted[0].push_back(link.op.lift(*x, at.row * all_cols + at.col));
    });
    for (int64_t i = 0; i < out.cols(); ++i) {
      element_at(out, corner.batch, 0, first + i) =
          convert<Result>(link.op.finish(merged(link.op, lifted[i], 0, lifted[i].size())));
    }
  }

  // By halves, which keeps a long sum's error small.
  template <class Op, class State>
  static State merged(const Op& op, const std::vector<State>& states, size_t first, size_t count) {
    if (count <= 1) return count == 0 ? op.template identity<X>() : states[first];
    return op.merge(merged(op, states, first, count / 2), merged(op, states, first + count / 2, count - count / 2));
  }
};

template <class X, class A, class B, class C, class Epilogue>
Status check_reference(const A& a, const B& b, const C& c, const Options& options, const Epilogue& functor) {
  return with_call<X>(a, b, c, options, functor, [](const Call& call) {
    const CallSpec& spec = call_spec<A, B, C, Epilogue>;
    return for_wide_views(spec)(spec, call, [](Arguments& /*arguments*/) { return Status{}; });
  });
}

}  // namespace detail

namespace testing {

// Takes gemm's arguments, and refuses what gemm refuses.
template <detail::AnyView A, detail::AnyView B, detail::AnyView C, class Epilogue = epilogue::Identity>
[[nodiscard]] Status reference(const A& a, const B& b, const C& c, const Options& options = {}, Epilogue functor = {}) {
  using namespace detail;
  using X = Seen<ScalarOf<ValueOf<std::conditional_t<is_discarded<C>, A, C>>>>;
  if constexpr (constexpr int rule =
                    check_fusion<0>(call_spec<A, B, C, Epilogue>, link_specs<typename LinksOf<Epilogue>::type>).rule;
                rule != 0) {
    static_cast<void>(&check_fusion<rule>);
  } else if constexpr (LinkRules<Epilogue, X>::template check<true>()) {
    TILEGEMM_TRY(check_reference<X>(a, b, c, options, functor));
    Geometry product = geometry_of(c);
    product.cols = b.cols();
    const std::vector<Window> parts = matrices_of(product);
    const std::vector<Window> of_a = matrices_of(geometry_of(a));
    for (std::int64_t batch = 0; batch < std::ssize(parts); ++batch) {
      const auto [rows, cols] = parts[batch];
      const Range terms = groups_cols<A> ? of_a[batch].cols : Range{0, static_cast<int>(a.cols())};
      ReferenceMatrix<X> matrix{
          rows.count, cols.count, {rows.first, cols.first, batch}, b.cols(), cut_of(spec_of<A>, spec_of<B>)};
      matrix.for_each([&](std::optional<X>& entry, Coord at) {
        if (!keeps(c, at.row, at.col)) return;
        Precise<A> x = 0;
        if constexpr (!is_discarded<C>) {
          if (beta_of(options) != 0) x = precise<A>(beta_of(options)) * value_at(c, at);
        }
        if (alpha_of(options) != 0 && terms.count != 0) x += precise<A>(alpha_of(options)) * dot(a, b, at, terms);
        entry = rounded<X>(x);
      });
      matrix.apply(functor);
      if constexpr (!is_discarded<C>) {
        StoreLink<C> store{c};
        matrix.apply(store);
      }
    }
  }
  return {};
}

}  // namespace testing
}  // namespace tilegemm
