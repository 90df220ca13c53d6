// What the types of a user's reductions must be.
#pragma once

#include <concepts>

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

template <class Link, class X>
struct LinkRules {
  template <bool Report>
  static constexpr bool check() {
    return true;
  }
};

template <Reduced Kind, class Op, class Result, class X>
struct LinkRules<ReduceLink<Kind, Op, Result>, X> {
  template <bool Report>
  static constexpr bool check() {
    // clang-format off
    TILEGEMM_TYPE_RULE((HasState<Op, X>), "a reduction's op needs a const or static identity<X>() that returns its state; if "
                                     "that is __device__ alone, its return type must not be auto")
    TILEGEMM_TYPE_RULE((std::is_trivially_copyable_v<Op> && std::is_trivially_copyable_v<StateOf<Op, X>> &&
                   sizeof(StateOf<Op, X>) <= 128 && alignof(StateOf<Op, X>) <= vector_bytes),
                  "a reduction's op and its state must be trivially copyable, and the state at most 128 bytes, aligned "
                  "to at most 16")
    if constexpr (!sees_functors) return true; else
    TILEGEMM_TYPE_RULE((LiftsAndMerges<Op, X>), "a reduction's op needs lift(x, index) and merge(state, state), which return "
                                           "identity's type, and finish(state), all const or static")
    TILEGEMM_TYPE_RULE((Holds<Result, FinishedOf<Op, X>>),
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

}  // namespace tilegemm::detail
