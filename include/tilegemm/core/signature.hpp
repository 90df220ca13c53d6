// What a call's types say: first as the caller gave them, and then as the kernels see them.
#pragma once

#include "tilegemm/core/link_spec.hpp"
#include "tilegemm/core/shape.hpp"

namespace tilegemm::detail {

struct CallSpec {
  ViewSpec a;
  ViewSpec b;
  ViewSpec c;
  ChainFacts epilogue = {};

  friend constexpr bool operator==(const CallSpec&, const CallSpec&) = default;

  [[nodiscard]] constexpr bool quantizes() const { return is_narrow(c.element()); }
  [[nodiscard]] constexpr bool has_narrow_input() const { return is_narrow(a.element()) || is_narrow(b.element()); }

  // Whether C is quantised or scattered. A last link then writes it, and a first one adds its old entries.
  [[nodiscard]] constexpr bool writes_c_by_link() const { return quantizes() || c.is_gathered(); }

  [[nodiscard]] constexpr LinkSpec first_link() const {
    if (!writes_c_by_link() || epilogue.combines || c.computes_scales) return {LinkKind::identity};
    return {quantizes() ? LinkKind::add_quantized : LinkKind::add, ElementType::none, c};
  }

  [[nodiscard]] constexpr LinkSpec last_link() const {
    if (!writes_c_by_link()) return {LinkKind::identity};
    return {quantizes() ? LinkKind::quantize : LinkKind::store, ElementType::none, c};
  }

  // The C that the product's kernel stores, which is none if a link writes it.
  [[nodiscard]] constexpr ViewSpec stored_c() const {
    if (!writes_c_by_link()) return c;
    return {{}, Layout::row_major, Structure::dense, c.is_grouped() ? c.indexing & ~by_gather : 0};
  }

  // A call is fused if its epilogue pairs, stores or reduces, if its C is discarded, or if its B is interleaved.
  [[nodiscard]] constexpr bool is_fused() const {
    return epilogue.is_fused() || a.is_interleaved || b.is_interleaved || c.is_interleaved || stored_c().is_discarded();
  }
};

// What a fused sink does with C.
struct Destination {
  Format format;
  Layout layout = Layout::row_major;
  unsigned scatter = 0;  // C's indexing, if it is gathered
  bool computes_scales = false;
  bool is_added = false;        // a link before the caller's adds beta * C
  bool scales_in_sink = false;  // the kernel's strips hold whole blocks, so its sink computes their scales

  friend constexpr bool operator==(const Destination&, const Destination&) = default;

  [[nodiscard]] constexpr bool is_quantized() const { return is_narrow(format.element); }
  [[nodiscard]] constexpr bool is_quantized_later() const {
    return !scales_in_sink && detail::is_quantized_later(format, computes_scales);
  }

  // The type in which the sink itself stores C.
  [[nodiscard]] constexpr ElementType stored() const {
    return is_quantized() || scatter != 0 ? ElementType::none : format.element;
  }
  [[nodiscard]] constexpr Layout stored_layout() const {
    return stored() == ElementType::none ? Layout::row_major : layout;
  }
};

// Both inputs are lines x k. A column-major C is computed as its transpose unless the call is fused, so that A and B
// change places.
struct Signature {
  Format a = {};
  Format b = {};
  Major a_major = Major::k;
  Major b_major = Major::k;
  ElementType out = ElementType::none;  // C's, or if fused the sums'. Exact sums are unsigned, so that they may wrap
  Cut cut = Cut::none;
  bool masked = false;       // false removes all masking code from the kernels
  bool interleaved = false;  // B's lines alternate between two matrices
  bool indexed = false;      // an input is grouped or gathered
  bool assembled = false;    // an input is symmetric or has two terms, and is put together in scratch memory first
  bool gathers_a = false;    // its rows of memory go through an index
  bool gathers_b = false;
  bool is_fused = false;
  bool transposes_epilogue = false;
  Destination c = {};  // only for a fused call
  ChainFacts epilogue = {};

  friend constexpr bool operator==(const Signature&, const Signature&) = default;

  [[nodiscard]] constexpr ElementType scalar() const { return out == ElementType::u32 ? out : scalar_of(a.element); }

  [[nodiscard]] constexpr bool gathers() const { return gathers_a || gathers_b; }

  // Whether every tile is a dense block of one matrix C, and sums over all of k.
  [[nodiscard]] constexpr bool is_simple() const { return !masked && cut == Cut::none && !is_fused; }

  // The product alone, whose C takes the sums as they are.
  [[nodiscard]] constexpr Signature bare() const {
    return {a, b, a_major, b_major, out, cut, masked, false, indexed, assembled, gathers_a, gathers_b};
  }

  // The part of the signature that matters to a kernel that only has the sink.
  [[nodiscard]] constexpr Signature for_sink() const {
    Signature sink = *this;
    sink.a = {scalar_of(a.element)};
    sink.b = {};
    sink.a_major = sink.b_major = Major::k;
    return sink;
  }
};

constexpr Signature signature_of(const CallSpec& call) {
  const auto& [a, b, given_c, epilogue] = call;
  const ViewSpec c = call.stored_c();
  Signature s{a.format, b.format.transposed()};
  // Groups begin anywhere, so a kernel reads a copy of an input whose grouped side runs through memory.
  s.a_major = (a.is_grouped() ? a.groups_rows() : a.layout == Layout::row_major) ? Major::k : Major::mn;
  s.b_major = (b.is_grouped() ? b.groups_cols() : b.layout == Layout::col_major) ? Major::k : Major::mn;
  s.out = c.element() == ElementType::s32 ? ElementType::u32 : c.element();
  s.cut = cut_of(a, b);
  s.masked = !a.is_dense() || !b.is_dense() || !c.is_dense();
  s.interleaved = b.is_interleaved;
  s.indexed = a.is_indexed() || b.is_indexed();
  s.assembled = a.is_symmetric || b.is_symmetric || a.goes_both_ways;
  s.gathers_a = a.gathers_rows_of_memory();
  s.gathers_b = b.gathers_rows_of_memory();
  s.is_fused = call.is_fused();
  s.epilogue = facts_of(call.first_link()).then(epilogue).then(facts_of(call.last_link()));
  if (s.is_fused) {
    s.out = scalar_of(a.element());
    s.c = {given_c.format, given_c.layout, given_c.is_gathered() ? given_c.indexing & ~by_groups : 0,
           given_c.computes_scales, call.first_link().kind != LinkKind::identity};
  } else if (c.layout == Layout::col_major) {
    swap_values(s.a, s.b);
    swap_values(s.a_major, s.b_major);
    swap_values(s.gathers_a, s.gathers_b);
    s.cut = flipped(s.cut);
    s.transposes_epilogue = epilogue.links > 0;
  }
  return s;
}

}  // namespace tilegemm::detail
