// What the links of an epilogue are, as values, and what follows from that for planner and kernels alike.
#pragma once

#include "tilegemm/core/view_spec.hpp"

namespace tilegemm::detail {

// What a reduction has one result for.
enum Reduced { each_row, each_col, each_batch, reduced_kinds };

// As a reduction's stride: each batch's results follow the last's.
inline constexpr int64_t packed_results = INT64_MIN;

// From relu to reduce_all the order is that of the C interface.
enum class LinkKind {
  identity,
  relu,
  clamp,
  gelu,
  gelu_tanh,
  silu,
  row_bias,
  col_bias,
  row_scale,
  col_scale,
  scale,
  add,
  scaled_add,
  store,
  swiglu,
  geglu,
  reduce_rows,
  reduce_cols,
  reduce_all,
  // A user's own functors.
  functor,
  combine_pairs,
  map_pairs,
  // The links that a quantised C puts around the caller's.
  add_quantized,
  quantize,
};

enum class ReductionOp { sum, sum_of_squares, max, abs_max, arg_min, arg_max, log_sum_exp, other };

// An epilogue with at least this many instructions for each entry is offered a kernel that overlaps it with the next
// tile.
inline constexpr int heavy_arithmetic = 8;

// The planner's guess at the instructions for each entry of a reduction, a functor of pairs or a user's functor.
inline constexpr int usual_arithmetic = 10;

struct LinkSpec {
  LinkKind kind = LinkKind::functor;
  ElementType pointee = ElementType::none;  // of a vector, a factor or a reduction's results
  ViewSpec view = {};                       // the matrix that it adds or stores
  ReductionOp op = ReductionOp::other;
  int arithmetic = usual_arithmetic;  // of a user's own functor

  friend constexpr bool operator==(const LinkSpec&, const LinkSpec&) = default;

  [[nodiscard]] constexpr bool has_vector() const { return kind >= LinkKind::row_bias && kind <= LinkKind::col_scale; }
  [[nodiscard]] constexpr bool has_factor() const { return kind == LinkKind::scale || kind == LinkKind::scaled_add; }
  [[nodiscard]] constexpr bool adds() const { return kind == LinkKind::add || kind == LinkKind::scaled_add; }
  [[nodiscard]] constexpr bool reduces() const { return kind >= LinkKind::reduce_rows && kind <= LinkKind::reduce_all; }

  [[nodiscard]] constexpr Reduced reduced() const {
    return static_cast<Reduced>(static_cast<int>(kind) - static_cast<int>(LinkKind::reduce_rows));
  }

  // Whether a kernel may fetch its matrix as it does a C of this type and layout.
  [[nodiscard]] constexpr bool is_addend(ElementType out, Layout layout) const {
    return adds() && view.element() == out && view.layout == layout && view.is_dense() && !view.is_gathered();
  }
};

// A computed scale needs its whole block, and two codes that share a byte may be in different warps. Such a C waits in
// scratch memory for a kernel of its own, unless the product's kernel has whole blocks in a warp.
constexpr bool is_quantized_later(const Format& format, bool computes_scales) {
  return computes_scales || format.packed() == 2;
}

struct ChainFacts {
  int links = 0;
  int arithmetic = 0;  // roughly the instructions for each entry
  int bytes = 0;       // read or written for each entry
  int outputs = 0;
  int reductions = 0;
  bool is_pure = true;  // it has no side effects, so a kernel may call it for an entry again and drop the result
  bool reads = false;   // it reads memory that is worth prefetching
  bool pairs = false;
  bool combines = false;
  bool pairs_again = false;  // it has a functor of pairs after one that combines them

  friend constexpr bool operator==(const ChainFacts&, const ChainFacts&) = default;

  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr bool is_fused() const { return outputs > 0 || pairs; }

  [[nodiscard]] constexpr ChainFacts then(const ChainFacts& next) const {
    return {links + next.links,           arithmetic + next.arithmetic,
            bytes + next.bytes,           outputs + next.outputs,
            reductions + next.reductions, is_pure && next.is_pure,
            reads || next.reads,          pairs || next.pairs,
            combines || next.combines,    pairs_again || next.pairs_again || (combines && next.pairs)};
  }
};

constexpr int arithmetic_of(const LinkSpec& link) {
  switch (link.kind) {
    case LinkKind::add_quantized:
      return 0;
    case LinkKind::relu:
      return 1;
    case LinkKind::clamp:
    case LinkKind::scale:
      return 2;
    case LinkKind::add:
      return link.view.is_gathered() ? usual_arithmetic : 1;
    case LinkKind::scaled_add:
      return 3;
    case LinkKind::store:
      return 8;
    case LinkKind::gelu:
      return 20;
    default:
      return link.has_vector() ? 1 : link.arithmetic;
  }
}

constexpr ChainFacts facts_of(const LinkSpec& link) {
  const LinkKind kind = link.kind;
  if (kind == LinkKind::identity) return {};
  const bool adds_in_place = link.adds() && !link.view.is_gathered();
  ChainFacts facts{1, arithmetic_of(link)};
  if (adds_in_place || kind == LinkKind::store) facts.bytes = element_bytes(link.view.element());
  if (kind == LinkKind::quantize) facts.bytes = is_quantized_later(link.view.format, link.view.computes_scales) ? 4 : 1;
  facts.reductions = link.reduces() ? 1 : 0;
  facts.outputs = link.reduces() || kind == LinkKind::store || kind == LinkKind::quantize ? 1 : 0;
  facts.reads = adds_in_place || link.has_vector() || kind == LinkKind::scale;
  facts.is_pure = facts.reads || kind <= LinkKind::silu;
  facts.combines = kind == LinkKind::swiglu || kind == LinkKind::geglu || kind == LinkKind::combine_pairs;
  facts.pairs = facts.combines || kind == LinkKind::map_pairs;
  return facts;
}

// The library's own links say what they are. Anything else is a user's functor of one entry.
template <class Link>
inline constexpr LinkSpec link_spec = LinkSpec();

// What is known at compile time of a link, or of a chain of them.
template <class Epilogue>
inline constexpr ChainFacts chain_facts = facts_of(link_spec<Epilogue>);

// The types of a chain's links, from left to right.
template <class... Links>
struct LinkList {};

}  // namespace tilegemm::detail
