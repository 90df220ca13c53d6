// What a fused call must be at compile time.
#pragma once

#include <concepts>

#include "tilegemm/core/virtual_views.hpp"
#include "tilegemm/epilogue/links.hpp"

namespace tilegemm::detail {

template <class Op, class X>
concept HasState = requires(const Op& op) { op.template identity<X>(); } && !std::is_void_v<StateOf<Op, X>>;

template <class Op, class X, class State = StateOf<Op, X>>
concept LiftsAndMerges = requires(const Op& op, X x, int64_t index, State state) {
  { op.lift(x, index) } -> std::convertible_to<State>;
  { op.merge(state, state) } -> std::convertible_to<State>;
  op.finish(state);
};

template <class Op, class X>
using FinishedOf = std::remove_cvref_t<decltype(std::declval<const Op&>().finish(std::declval<StateOf<Op, X>&>()))>;

// A number may be rounded, but an index must not be cut short.
template <class Result, class Finished>
concept Holds = std::is_same_v<Result, Finished> || (std::is_floating_point_v<Finished> && RealOrComplex<Result>) ||
                (IsComplex<Finished> && IsComplex<Result> && !std::is_const_v<Result>) ||
                (std::is_integral_v<Finished> && std::is_integral_v<Result> && !std::is_const_v<Result> &&
                 sizeof(Result) >= sizeof(Finished));

template <class Op, class... Others>
concept OneOf = (std::is_same_v<Op, Others> || ...);

template <class Op>
inline constexpr bool is_for_reals =
    OneOf<Op, epilogue::SumOfSquares, epilogue::Max, epilogue::AbsMax, epilogue::LogSumExp>;

template <bool Largest, class Index>
inline constexpr bool is_for_reals<ArgOp<Largest, Index>> = true;

template <class Link, class X>
struct LinkRules {
  template <bool Report>
  static constexpr bool check() {
    return true;
  }
};

template <class V, class X>
struct LinkRules<StoreLink<V>, X> {
  template <bool Report>
  static constexpr bool check() {
    // clang-format off
    TILEGEMM_RULE(RealOrComplex<typename V::element_type> && !is_interleaved<V> && IsComplex<X> == IsComplex<ValueOf<V>>,
                  "store takes a view of float, double, __half or __nv_bfloat16 that is not const, or in a complex product a complex one")
    TILEGEMM_RULE(V::structure == Structure::dense && !is_symmetric<V>, "store takes a dense view, and writes the entries that C's mask keeps")
    return true;
    // clang-format on
  }
};

template <Reduced Kind, class Op, class Result, class X>
struct LinkRules<ReduceLink<Kind, Op, Result>, X> {
  template <bool Report>
  static constexpr bool check() {
    // clang-format off
    TILEGEMM_RULE(IsReal<X> || !is_for_reals<Op>, "of the shipped ops, only Sum takes complex numbers")
    TILEGEMM_RULE((HasState<Op, X>), "a reduction's op needs a const or static identity<X>() that returns its state; if "
                                     "that is __device__ alone, its return type must not be auto")
    TILEGEMM_RULE((std::is_trivially_copyable_v<Op> && std::is_trivially_copyable_v<StateOf<Op, X>> &&
                   sizeof(StateOf<Op, X>) <= 128 && alignof(StateOf<Op, X>) <= vector_bytes),
                  "a reduction's op and its state must be trivially copyable, and the state at most 128 bytes, aligned "
                  "to at most 16")
    if constexpr (!sees_functors) return true; else
    TILEGEMM_RULE((LiftsAndMerges<Op, X>), "a reduction's op needs lift(x, index) and merge(state, state), which return "
                                           "identity's type, and finish(state), all const or static")
    TILEGEMM_RULE((Holds<Result, FinishedOf<Op, X>>),
                  "a reduction's output must point to the type that its op's finish returns, which is int64_t for ArgMin "
                  "and ArgMax, or for a number to any element type")
    return true;
    // clang-format on
  }
};

template <class First, class Second, class X>
struct LinkRules<ChainEpilogue<First, Second>, X> {
  template <bool Report>
  static constexpr bool check() {
    using Faulty = std::conditional_t<LinkRules<First, X>::template check<false>(), Second, First>;
    return LinkRules<Faulty, X>::template check<Report>();
  }
};

template <class A, class B, class C, class Epilogue>
concept IsFused =
    chain_facts<Epilogue>.is_fused() || is_interleaved<A> || is_interleaved<B> || is_interleaved<C> || is_discarded<C>;

template <bool Report, class A, class B, class C, class Epilogue>
constexpr bool check_links() {
  constexpr ChainFacts facts = chain_facts<Epilogue>;
  // clang-format off
  TILEGEMM_RULE(!is_interleaved<A> && !is_interleaved<C>, "only B can be interleaved")
  TILEGEMM_RULE(!facts.combines || C::structure == Structure::dense,
                "an epilogue that combines pairs halves C's columns, so C must not be masked")
  TILEGEMM_RULE(!facts.pairs || !groups_cols<C>, "groups of columns could cut a pair, so the epilogue must take none")
  TILEGEMM_RULE(!facts.pairs_again, "no functor of pairs may follow one that combines them")
  TILEGEMM_RULES(check_seen, ValueOf<A>, void)
  return LinkRules<Epilogue, Seen<ScalarOf<ValueOf<A>>>>::template check<Report>();
  // clang-format on
}

}  // namespace tilegemm::detail
