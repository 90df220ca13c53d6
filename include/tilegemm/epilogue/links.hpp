// The links of a chain that are more than a function of one entry: they pair, store or reduce. These only describe
// the work, and fused/ does it.
#pragma once

#include "tilegemm/core/fusion.hpp"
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

// As a stride: each batch's results follow the last's.
inline constexpr int64_t packed = INT64_MIN;

template <Reduced Kind, class Op, class Result>
struct ReduceLink {
  static constexpr Reduced kind = Kind;

  Op op;
  Result* out;
  int64_t batch_stride;

  // The results for such a matrix, as a row in each batch.
  [[nodiscard]] auto view(int64_t rows, int64_t cols, int64_t batches) const {
    const int64_t count = Kind == each_row ? rows : Kind == each_col ? cols : 1;
    return row_major(out, 1, count).batched(batches, batch_stride == packed ? count : batch_stride);
  }
};

template <class Op, class X>
using StateOf = std::remove_cvref_t<decltype(std::declval<const Op&>().template identity<X>())>;

struct ChainFacts {
  int outputs = 0;
  bool pairs = false;
  bool combines = false;
  bool pairs_again = false;  // after combining

  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr bool is_fused() const { return outputs > 0 || pairs; }

  [[nodiscard]] constexpr ChainFacts then(ChainFacts next) const {
    return {outputs + next.outputs, pairs || next.pairs, combines || next.combines,
            pairs_again || next.pairs_again || (combines && next.pairs)};
  }
};

// nvcc 12.4 crashes on designated initializers here.
template <class Functor>
inline constexpr ChainFacts chain_facts{};

template <class V>
inline constexpr ChainFacts chain_facts<StoreLink<V>>{1};

template <Reduced Kind, class Op, class Result>
inline constexpr ChainFacts chain_facts<ReduceLink<Kind, Op, Result>>{1};

template <class Functor, bool Combines>
inline constexpr ChainFacts chain_facts<PairLink<Functor, Combines>>{0, true, Combines};

template <class First, class Second>
inline constexpr ChainFacts chain_facts<ChainEpilogue<First, Second>> = chain_facts<First>.then(chain_facts<Second>);

// Visits the links from left to right. A chain of plain functors counts as one.
template <class Link, class Visit>
void for_each_link(const Link& link, Visit&& visit) {
  visit(link);
}

template <class First, class Second, class Visit>
  requires(chain_facts<ChainEpilogue<First, Second>>.is_fused())
void for_each_link(const ChainEpilogue<First, Second>& chain, Visit&& visit) {
  for_each_link(chain.first, visit);
  for_each_link(chain.second, visit);
}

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
constexpr auto reduce_rows(const Op& op, Result* out, std::int64_t batch_stride = detail::packed) {
  using Short = decltype(detail::for_short_indices(op));
  return detail::ReduceLink<detail::each_row, Short, detail::CanonicalKeepingConst<Result>>{
      detail::for_short_indices(op), detail::canonical(out), batch_stride};
}

// For each column.
template <class Op, class Result>
constexpr auto reduce_cols(const Op& op, Result* out, std::int64_t batch_stride = detail::packed) {
  using Short = decltype(detail::for_short_indices(op));
  return detail::ReduceLink<detail::each_col, Short, detail::CanonicalKeepingConst<Result>>{
      detail::for_short_indices(op), detail::canonical(out), batch_stride};
}

// For each batch. An entry's index is row * columns + col.
template <class Op, class Result>
constexpr auto reduce_all(const Op& op, Result* out, std::int64_t batch_stride = detail::packed) {
  return detail::ReduceLink<detail::each_batch, Op, detail::CanonicalKeepingConst<Result>>{op, detail::canonical(out),
                                                                                           batch_stride};
}

}  // namespace epilogue
}  // namespace tilegemm
