// The definition of a product, as plain loops in long double on host pointers. Shares no code with the kernels.
#pragma once

#include <optional>
#include <vector>

#include "tilegemm/core/element.hpp"
#include "tilegemm/runtime/check_fusion.hpp"

namespace tilegemm {
namespace detail {

template <AnyView V>
auto& element_at(const V& view, int64_t batch, int64_t row, int64_t col) {
  const Geometry& geometry = geometry_of(view);
  if (view.batch_count() == 1) batch = 0;
  using T = typename V::element_type;
  T* const first = geometry.indirect ? static_cast<T* const*>(geometry.pointers)[batch] + geometry.offset
                                     : view.data() + batch * view.batch_stride();
  return first[V::layout == Layout::row_major ? row * view.ld() + col : col * view.ld() + row];
}

template <AnyView V>
bool keeps(const V& /*view*/, int64_t row, int64_t col) {
  return V::structure == Structure::dense || (V::structure == Structure::lower ? row >= col : row <= col);
}

template <AnyView V>
long double input_at(const V& view, int64_t batch, int64_t row, int64_t col) {
  if constexpr (is_interleaved<V>) {
    return input_at(col % 2 == 0 ? view.even : view.odd, batch, row, col / 2);
  } else {
    if (row == col && geometry_of(view).option == MaskOption::unit_diagonal) return 1;
    return convert<double>(element_at(view, batch, row, col));
  }
}

template <AnyView A, AnyView B>
long double dot(const A& a, const B& b, Coord at) {
  long double sum = 0;
  for (int64_t k = 0; k < a.cols(); ++k) {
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
  int64_t batch;
  std::vector<std::optional<X>> entries = std::vector<std::optional<X>>(rows * cols);

  template <class Visit>
  void for_each(const Visit& visit) {
    for (int64_t i = 0; i < rows * cols; ++i) visit(entries[i], Coord{i / cols, i % cols, batch});
  }

  template <class Functor>
  void apply(Functor& functor) {
    for_each([&](std::optional<X>& x, Coord at) {
      if (x) x = static_cast<X>(call_on_host(functor, *x, at));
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
      if (x || rest == zero_rest) element_at(link.view, batch, at.row, at.col) = convert<ValueOf<V>>(x.value_or(0));
      if (x && rest == mirror_rest) element_at(link.view, batch, at.col, at.row) = convert<ValueOf<V>>(*x);
    });
  }

  template <class Functor, bool Combines>
  void apply(PairLink<Functor, Combines>& link) {
    for (int64_t j = 0; j < rows * cols / 2; ++j) {
      std::optional<X>& x0 = entries[2 * j];
      std::optional<X>& x1 = entries[2 * j + 1];
      if (!x0 && !x1) continue;
      const auto result = link.functor(x0.value_or(0), x1.value_or(0), Coord{2 * j / cols, 2 * j % cols / 2, batch});
      if constexpr (Combines) {
        entries[j] = static_cast<X>(result);
      } else {
        if (x0) x0 = static_cast<X>(result.first);
        if (x1) x1 = static_cast<X>(result.second);
      }
    }
    if (Combines) cols /= 2;
  }

  template <Reduced Kind, class Op, class Result>
  void apply(ReduceLink<Kind, Op, Result>& link) {
    const auto out = link.view(rows, cols, batch + 1);
    std::vector<std::vector<StateOf<Op, X>>> lifted(out.cols());
    for_each([&](const std::optional<X>& x, Coord at) {
      if (!x) return;
      if (Kind == each_row) lifted[at.row].push_back(link.op.lift(*x, at.col));
      if (Kind == each_col) lifted[at.col].push_back(link.op.lift(*x, at.row));
      if (Kind == each_batch) lifted[0].push_back(link.op.lift(*x, at.row * cols + at.col));
    });
    for (int64_t i = 0; i < out.cols(); ++i)
      element_at(out, batch, 0, i) = convert<Result>(link.op.finish(merged(link.op, lifted[i], 0, lifted[i].size())));
  }

  // By halves, which keeps a long sum's error small.
  template <class Op, class State>
  static State merged(const Op& op, const std::vector<State>& states, size_t first, size_t count) {
    if (count <= 1) return count == 0 ? op.template identity<X>() : states[first];
    return op.merge(merged(op, states, first, count / 2), merged(op, states, first + count / 2, count - count / 2));
  }
};

template <class A, class B, class C, class Epilogue>
Status check_reference(const A& a, const B& b, const C& c, const Options& options, const Epilogue& functor) {
  if constexpr (IsFused<A, B, C, Epilogue>) {
    return FusedArguments<chain_facts<Epilogue>.outputs + 1>(a, b, c, options, functor, false).status;
  } else {
    return check_arguments({erase('A', a), erase('B', b), erase('C', c), options}, false);
  }
}

}  // namespace detail

namespace testing {

// Takes gemm's arguments, and refuses what gemm refuses.
template <detail::AnyView A, detail::AnyView B, detail::AnyView C, class Epilogue = epilogue::Identity>
[[nodiscard]] Status reference(const A& a, const B& b, const C& c, const Options& options = {}, Epilogue functor = {}) {
  using namespace detail;
  using X = ScalarOf<ValueOf<std::conditional_t<is_discarded<C>, A, C>>>;
  if constexpr (check_links<true, A, B, C, Epilogue>()) {
    TILEGEMM_TRY(check_reference(a, b, c, options, functor));
    for (std::int64_t batch = 0; batch < c.batch_count(); ++batch) {
      ReferenceMatrix<X> matrix{c.rows(), b.cols(), batch};
      matrix.for_each([&](std::optional<X>& entry, Coord at) {
        if (!keeps(c, at.row, at.col)) return;
        long double x = 0;
        if constexpr (!is_discarded<C>) {
          if (options.beta != 0)
            x = static_cast<long double>(options.beta) * convert<double>(element_at(c, batch, at.row, at.col));
        }
        if (options.alpha != 0 && a.cols() != 0) x += options.alpha * dot(a, b, at);
        entry = static_cast<X>(x);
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
