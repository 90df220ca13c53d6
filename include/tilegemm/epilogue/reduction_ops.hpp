// The ops that the library ships for reduce_rows, reduce_cols and reduce_all. They work on the host too, and all pass
// NaN on.
#pragma once

#include "tilegemm/epilogue/functors.hpp"

namespace tilegemm {
namespace detail {

// Whether x comes before y in a search for the largest, or else the smallest. NaN comes before any number.
template <bool Largest, class X>
TILEGEMM_HOST_DEVICE bool beats(X x, X y) {
  return !(Largest ? x <= y : x >= y) && y == y;  // NOLINT(misc-redundant-expression)
}

template <bool Largest, class X>
TILEGEMM_HOST_DEVICE X winner_of(X x, X y) {
#if __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<X, float>) return Largest ? arch::max_or_nan(x, y) : arch::min_or_nan(x, y);
#endif
  return beats<Largest>(y, x) ? y : x;
}

template <bool Largest, class X>
inline constexpr X beaten_by_all = Largest ? -INFINITY : INFINITY;

struct StateIsResult {
  template <class X>
  static TILEGEMM_HOST_DEVICE X finish(X state) {
    return state;
  }
};

template <bool Squares>
struct SumOp : StateIsResult {
  template <class X>
  static TILEGEMM_HOST_DEVICE X identity() {
    return 0;
  }

  template <class X>
  static TILEGEMM_HOST_DEVICE X lift(X x, int64_t /*index*/) {
    return Squares ? x * x : x;
  }

  template <class X>
  static TILEGEMM_HOST_DEVICE X merge(X a, X b) {
    return a + b;
  }
};

template <bool Magnitudes>
struct MaxOp : StateIsResult {
  template <class X>
  static TILEGEMM_HOST_DEVICE X identity() {
    return Magnitudes ? 0 : beaten_by_all<true, X>;
  }

  template <class X>
  static TILEGEMM_HOST_DEVICE X lift(X x, int64_t /*index*/) {
    return Magnitudes ? std::abs(x) : x;
  }

  template <class X>
  static TILEGEMM_HOST_DEVICE X merge(X a, X b) {
    return winner_of<true>(a, b);
  }
};

template <bool Largest, class Index = int64_t>
struct ArgOp {
  template <class X>
  struct State {
    X value;
    Index index;
  };

  template <class X>
  static TILEGEMM_HOST_DEVICE State<X> identity() {
    return {beaten_by_all<Largest, X>, -1};
  }

  template <class X>
  static TILEGEMM_HOST_DEVICE State<X> lift(X x, int64_t index) {
    return {x, static_cast<Index>(index)};
  }

  // Within a run the indices rise, so ties need no test. A long one first finds the group that holds its winner, which
  // takes half the instructions.
  template <class X, class Run>
  static TILEGEMM_HOST_DEVICE State<X> lift_run(const Run& run) {
    constexpr int size = Run::group;
    Array<X, size> values = {};
    X top = beaten_by_all<Largest, X>;
    int first = 0;
    TILEGEMM_UNROLL
    for (int group = 0; group < Run::count; group += size) {
      X winner = run.values[group];
      TILEGEMM_UNROLL
      for (int i = 1; i < size; ++i) winner = winner_of<Largest>(winner, run.values[group + i]);
      const bool wins = group == 0 || beats<Largest>(winner, top);
      top = wins ? winner : top;
      first = wins ? Run::offset(group) : first;
      TILEGEMM_UNROLL
      for (int i = 0; i < size; ++i) values[i] = wins ? run.values[group + i] : values[i];
    }
    State<X> best = lift(values[0], 0);
    TILEGEMM_UNROLL
    for (int i = 1; i < size; ++i) {
      if (beats<Largest>(values[i], best.value)) best = lift(values[i], Run::offset(i));
    }
    return lift(best.value, run.first + first + best.index);
  }

  // Indices are compared as unsigned numbers, so that the identity's -1 is the highest.
  template <class X>
  static TILEGEMM_HOST_DEVICE State<X> merge(State<X> a, State<X> b) {
    using Unsigned = std::make_unsigned_t<Index>;
    const bool b_is_first = static_cast<Unsigned>(b.index) < static_cast<Unsigned>(a.index);
    const bool takes_b = b_is_first ? !beats<Largest>(a.value, b.value) : beats<Largest>(b.value, a.value);
    return {takes_b ? b.value : a.value, takes_b ? b.index : a.index};
  }

  template <class X>
  static TILEGEMM_HOST_DEVICE int64_t finish(State<X> state) {
    return state.index;
  }
};

// The same op for indices that fit an int, as those of rows and columns do.
template <class Op>
constexpr Op for_short_indices(const Op& op) {
  return op;
}

template <bool Largest>
constexpr ArgOp<Largest, int> for_short_indices(const ArgOp<Largest>& /*op*/) {
  return {};
}

TILEGEMM_HOST_DEVICE double decayed(double exponent) { return exp(exponent); }

TILEGEMM_HOST_DEVICE float decayed(float exponent) {
#ifdef __CUDA_ARCH__
  return arch::quick_exp2(exponent * static_cast<float>(log2_of_e));
#else
  return expf(exponent);
#endif
}

}  // namespace detail

namespace epilogue {

using Sum = detail::SumOp<false>;
using SumOfSquares = detail::SumOp<true>;
using Max = detail::MaxOp<false>;
using AbsMax = detail::MaxOp<true>;

// These give the lowest index among equals, and -1 if there are no entries.
using ArgMin = detail::ArgOp<false>;
using ArgMax = detail::ArgOp<true>;

struct LogSumExp {
  // Stands for sum * exp(top).
  template <class X>
  struct State {
    X top;
    X sum;
  };

  template <class X>
  static TILEGEMM_HOST_DEVICE State<X> identity() {
    return {detail::beaten_by_all<true, X>, 0};
  }

  template <class X>
  static TILEGEMM_HOST_DEVICE State<X> lift(X x, std::int64_t /*index*/) {
    return {x, 1};
  }

  template <class X, class Run>
  static TILEGEMM_HOST_DEVICE State<X> lift_run(const Run& run) {
    X top = run.values[0];
    TILEGEMM_UNROLL
    for (int i = 1; i < Run::count; ++i) top = std::fmax(top, run.values[i]);
    const X shift = std::abs(top) < INFINITY ? top : 0;
    State<X> state{top, 0};
    TILEGEMM_UNROLL
    for (int i = 0; i < Run::count; ++i) state.sum += detail::decayed(run.values[i] - shift);
    return state;
  }

  // Equal infinities have no difference.
  template <class X>
  static TILEGEMM_HOST_DEVICE State<X> merge(State<X> a, State<X> b) {
    const X share = a.top == b.top ? 1 : detail::decayed(-std::abs(a.top - b.top));
    return a.top < b.top ? State<X>{b.top, b.sum + a.sum * share} : State<X>{a.top, a.sum + b.sum * share};
  }

  template <class X>
  static TILEGEMM_HOST_DEVICE X finish(State<X> state) {
    return state.top + std::log(state.sum);
  }
};

}  // namespace epilogue
}  // namespace tilegemm
