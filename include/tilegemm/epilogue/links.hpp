// The links of a chain that are more than a function of one entry: they pair, store or reduce. These only describe
// the work, and fused/ does it.
#pragma once

#include "tilegemm/epilogue/reduction_ops.hpp"

namespace tilegemm {
namespace detail {

template <class V>
struct StoreLink {
  V view;
};

template <class Functor, bool Combines>
struct PairLink {
  Functor functor;

  template <class Scalar>
  TILEGEMM_HOST_DEVICE auto operator()(Scalar x0, Scalar x1, Coord at) const {
    return call_on_pair<Combines>(functor, x0, x1, at);
  }
};

template <class Activation>
struct Gated {
  template <IsReal Scalar>
  TILEGEMM_HOST_DEVICE Scalar operator()(Scalar gate, Scalar x, Coord at) const {
    return Activation{}(gate, at) * x;
  }
};

template <Reduced Kind, class Op, class Result>
struct ReduceLink {
  static constexpr Reduced kind = Kind;

  Op op;
  Result* out;
  int64_t batch_stride;

  // The results for such a matrix, as a row in each batch.
  [[nodiscard]] auto view(int64_t rows, int64_t cols, int64_t batches) const {
    const int64_t count = Kind == each_row ? rows : Kind == each_col ? cols : 1;
    return row_major(out, 1, count).batched(batches, batch_stride == packed_results ? count : batch_stride);
  }
};

template <class Op, class X>
using StateOf = std::remove_cvref_t<decltype(std::declval<const Op&>().template identity<X>())>;

template <class Op>
inline constexpr ReductionOp reduction_op = ReductionOp::other;
// clang-format off
template <> inline constexpr ReductionOp reduction_op<epilogue::Sum>          = ReductionOp::sum;
template <> inline constexpr ReductionOp reduction_op<epilogue::SumOfSquares> = ReductionOp::sum_of_squares;
template <> inline constexpr ReductionOp reduction_op<epilogue::Max>          = ReductionOp::max;
template <> inline constexpr ReductionOp reduction_op<epilogue::AbsMax>       = ReductionOp::abs_max;
template <> inline constexpr ReductionOp reduction_op<epilogue::LogSumExp>    = ReductionOp::log_sum_exp;
// clang-format on
template <bool Largest, class Index>
inline constexpr ReductionOp reduction_op<ArgOp<Largest, Index>> =
    Largest ? ReductionOp::arg_max : ReductionOp::arg_min;

template <class V>
inline constexpr LinkSpec link_spec<StoreLink<V>>{LinkKind::store, ElementType::none, spec_of<V>};

template <Reduced Kind, class Op, class Result>
inline constexpr LinkSpec link_spec<ReduceLink<Kind, Op, Result>>{
    static_cast<LinkKind>(static_cast<int>(LinkKind::reduce_rows) + Kind),
    element_type_of<Result>,
    {},
    reduction_op<Op>};

template <class Functor, bool Combines>
inline constexpr LinkSpec link_spec<PairLink<Functor, Combines>>{Combines ? LinkKind::combine_pairs
                                                                          : LinkKind::map_pairs};
template <>
inline constexpr LinkSpec link_spec<PairLink<Gated<epilogue::Silu>, true>>{LinkKind::swiglu};
template <>
inline constexpr LinkSpec link_spec<PairLink<Gated<epilogue::Gelu>, true>>{LinkKind::geglu};

}  // namespace detail

namespace epilogue {

// Writes x to the view, and passes it on.
template <detail::AnyView V>
constexpr detail::StoreLink<V> store(const V& view) {
  return {view};
}

// f(x0, x1, at) takes columns 2j and 2j + 1, with at.col = j, and returns column j of a matrix half as wide.
template <class Functor>
constexpr detail::PairLink<Functor, true> combine_pairs(const Functor& functor) {
  return {functor};
}

// The same, but f returns a Pair that takes the place of both.
template <class Functor>
constexpr detail::PairLink<Functor, false> map_pairs(const Functor& functor) {
  return {functor};
}

// activation(x0) * x1, as combine_pairs.
using SwiGlu = detail::PairLink<detail::Gated<Silu>, true>;
using GeGlu = detail::PairLink<detail::Gated<Gelu>, true>;

// Writes one result for each row, and passes x on. By default each batch's results follow the last's.
template <class Op, class Result>
constexpr auto reduce_rows(const Op& op, Result* out, std::int64_t batch_stride = detail::packed_results) {
  using Short = decltype(detail::for_short_indices(op));
  return detail::ReduceLink<detail::each_row, Short, detail::CanonicalKeepingConst<Result>>{
      detail::for_short_indices(op), detail::canonical(out), batch_stride};
}

// The same with a result for each column.
template <class Op, class Result>
constexpr auto reduce_cols(const Op& op, Result* out, std::int64_t batch_stride = detail::packed_results) {
  using Short = decltype(detail::for_short_indices(op));
  return detail::ReduceLink<detail::each_col, Short, detail::CanonicalKeepingConst<Result>>{
      detail::for_short_indices(op), detail::canonical(out), batch_stride};
}

// The same with one result for each batch. An entry's index is row * columns + col.
template <class Op, class Result>
constexpr auto reduce_all(const Op& op, Result* out, std::int64_t batch_stride = detail::packed_results) {
  return detail::ReduceLink<detail::each_batch, Op, detail::CanonicalKeepingConst<Result>>{op, detail::canonical(out),
                                                                                           batch_stride};
}

}  // namespace epilogue
}  // namespace tilegemm
