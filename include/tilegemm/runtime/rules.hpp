// What the types of a call must be. A typed call is told at compile time, and one through C by its status.
#pragma once

#include "tilegemm/core/chunks.hpp"
#include "tilegemm/core/signature.hpp"
#include "tilegemm/method/math_rule.hpp"

namespace tilegemm::detail {

// clang-format off
template <int Report>
constexpr Flaw check_destination(const ViewSpec& c) {
  TILEGEMM_RULE(is_narrow(c.element()) && !c.is_interleaved, "quantising writes FP8, int8_t, tg::u4, tg::s4 or tg::e2m1");
  TILEGEMM_RULE(c.is_dense() && !c.is_symmetric, "a quantised output must be dense");
  TILEGEMM_RULE(!c.is_const, "a quantised output must not be a view of const elements");
  TILEGEMM_RULE(!c.is_gathered(), "a quantised output cannot be scattered");
  TILEGEMM_RULE(!c.has_gathered_scales, "a quantised output's scales cannot be gathered");
  if (!c.computes_scales) return {};
  TILEGEMM_RULE(!c.is_grouped() || c.indexed_block() == 1, "along a grouped side, scales are computed only for blocks of 1");
  TILEGEMM_RULE(!c.has_const_scales, "an autoscaled output's scales are written, so they must not be const");
  return {};
}

template <int Report>
constexpr Flaw check_quantizing(const ViewSpec& x, const ViewSpec& to) {
  TILEGEMM_RULE((x.element() == ElementType::f32 || is_16_bit(x.element())) && x.is_dense() && !x.is_symmetric && !x.is_interleaved && !x.is_gathered(),
                "quantize takes a dense view of float, __half or __nv_bfloat16 that is not gathered");
  return check_destination<Report>(to);
}

template <int Report>
constexpr Flaw check_quantized_product(const CallSpec& call) {
  const Format& format = call.c.format;
  TILEGEMM_RULES(check_destination<Report>(call.c));
  TILEGEMM_RULE(format.packed() == 1 || !call.c.is_grouped(), "a product cannot write a grouped C of four bits");
  TILEGEMM_RULE(element_bytes(call.a.element()) < 8, "a product of doubles or complex numbers cannot be quantised");
  TILEGEMM_RULE(!call.c.computes_scales || (max_scale_side % format.block_lines == 0 && max_scale_side % format.block_depth == 0),
                "a product computes scales only for blocks whose sides divide 128; for others, use tg::quantize");
  return {};
}

template <int Report>
constexpr Flaw check_narrow_inputs(const CallSpec& call) {
  const Format a = call.a.format;
  const Format b = call.b.format.transposed();
  const ElementType out = call.c.element();
  const bool integers = a.element == ElementType::s8 && b.element == ElementType::s8;
  const bool bytes = integers || (is_fp8(a.element) && is_fp8(b.element));
  const bool widens = (is_fp8(a.element) && b.packed() == 2) || (is_fp8(b.element) && a.packed() == 2);
  const auto fits = [](int depth, int least) { return depth == whole || (depth >= least && 128 % depth == 0); };
  TILEGEMM_RULE(!call.a.is_symmetric && !call.b.is_symmetric, "a product with narrow inputs takes no symmetric views");
  TILEGEMM_RULE(bytes || widens || is_16_bit(a.element) || is_16_bit(b.element),
                "narrow inputs multiply as FP8 x FP8, as int8_t x int8_t, as FP8 x four bits, or as weights beside __half or __nv_bfloat16");
  if (widens) {
    const Format& weights = a.packed() == 2 ? a : b;
    const Format& activations = a.packed() == 2 ? b : a;
    TILEGEMM_RULE(fits(activations.block_depth, 128) && !activations.has_zeros,
                  "beside four bits, the blocks of FP8 along k are 128 or tg::whole, and have no zero points");
    TILEGEMM_RULE(weights.element != ElementType::e2m1 || !weights.has_zeros, "beside FP8, only tg::u4 and tg::s4 have zero points");
  }
  TILEGEMM_RULE(!bytes || (fits(a.block_depth, 128) && fits(b.block_depth, 128) && !a.has_zeros && !b.has_zeros),
                "when both inputs have 8 bits, their blocks along k are 128 or tg::whole, and they have no zero points");
  TILEGEMM_RULE(fits(a.block_depth, 16) && fits(b.block_depth, 16), "the blocks of weights along k are 16, 32, 64, 128 or tg::whole");
  TILEGEMM_RULE(!call.b.is_interleaved || b.packed() == 1 || call.b.layout == Layout::col_major, "interleaved four-bit views must be column-major");
  TILEGEMM_RULE((a.packed() == 1 || !call.a.is_gathered()) && (b.packed() == 1 || !call.b.is_gathered()), "four-bit views cannot be gathered");
  TILEGEMM_RULE(out != ElementType::s32 || !call.c.is_gathered(), "an int32_t C cannot be scattered");
  TILEGEMM_RULE(out != ElementType::s32 || (integers && !a.has_scales() && !b.has_scales() && !call.b.is_interleaved && call.epilogue.links == 0),
                "an int32_t C takes plain views of int8_t, and no epilogue");
  TILEGEMM_RULE(out == ElementType::s32 || out == ElementType::f32 || is_16_bit(out) || call.c.is_discarded() || call.quantizes(),
                "with narrow inputs C is float, __half, __nv_bfloat16 or quantised, or int32_t for int8_t");
  return {};
}

template <int Report>
constexpr Flaw check_wide_inputs(const CallSpec& call) {
  const ElementType in = call.a.element();
  const ElementType out = call.c.element();
  TILEGEMM_RULE(is_wide(in), "elements must be float, double, __half or __nv_bfloat16, or complex float or double");
  TILEGEMM_RULE(in == call.b.element(), "A and B must have the same element type");
  TILEGEMM_RULE(out == in || out == scalar_of(in) || call.c.is_discarded() || call.quantizes(),
                "C must have the inputs' element type, or float for 16-bit inputs");
  return {};
}

template <int Report>
constexpr Flaw check_grouping(const CallSpec& call) {
  const auto& [a, b, c, epilogue] = call;
  const bool dense = a.is_dense() && b.is_dense() && c.is_dense() && !a.is_symmetric && !b.is_symmetric;
  TILEGEMM_RULE(a.groups_rows() == c.groups_rows() && b.groups_cols() == c.groups_cols() && a.groups_cols() == b.groups_rows() &&
                    !(a.is_grouped() && b.is_grouped() && c.is_grouped()),
                "groups cut one size of a product, in both views that have it: the rows of A and C, the columns of B and "
                "C, or A's columns and B's rows");
  TILEGEMM_RULE(dense || (a.indexing | b.indexing | c.indexing) == 0, "a product with a grouped or gathered view takes no masks or symmetric views");
  return {};
}

template <int Report>
constexpr Flaw check_link(const LinkSpec& link, bool of_complex) {
  const ViewSpec& view = link.view;
  TILEGEMM_RULE(!of_complex || link.op == ReductionOp::sum || link.op == ReductionOp::other, "of the shipped ops, only Sum takes complex numbers");
  if (link.kind != LinkKind::store) return {};
  TILEGEMM_RULE(is_wide(view.element()) && !view.is_const && !view.is_interleaved && is_complex(view.element()) == of_complex,
                "store takes a view of float, double, __half or __nv_bfloat16 that is not const, or in a complex product a complex one");
  TILEGEMM_RULE(view.is_dense() && !view.is_symmetric, "store takes a dense view, and writes the entries that C's mask keeps");
  return {};
}

// `links` has as many as the call's epilogue.
template <int Report>
constexpr Flaw check_fusion(const CallSpec& call, const LinkSpec* links) {
  const auto& [a, b, c, epilogue] = call;
  TILEGEMM_RULE(!a.is_interleaved && !c.is_interleaved, "only B can be interleaved");
  TILEGEMM_RULE(!epilogue.combines || c.is_dense(), "an epilogue that combines pairs halves C's columns, so C must not be masked");
  TILEGEMM_RULE(!epilogue.pairs || !c.groups_cols(), "groups of columns could cut a pair, so the epilogue must take none");
  TILEGEMM_RULE(!epilogue.pairs_again, "no functor of pairs may follow one that combines them");
  for (int i = 0; i < epilogue.links; ++i) TILEGEMM_RULES(check_link<Report>(links[i], is_complex(a.element())));
  return check_grouping<Report>(call);
}

template <int Report>
constexpr Flaw check_product(const CallSpec& call, const LinkSpec* links, Math math) {
  if (call.quantizes()) TILEGEMM_RULES(check_quantized_product<Report>(call));
  TILEGEMM_RULES(call.has_narrow_input() ? check_narrow_inputs<Report>(call) : check_wide_inputs<Report>(call));
  TILEGEMM_RULE(!call.c.is_symmetric, "only an input can be symmetric or hermitian; for C, use lower() or upper()");
  TILEGEMM_RULE(!call.c.is_const, "C must not be a view of const elements");
  TILEGEMM_RULES(check_fusion<Report>(call, links));
  return check_math<Report>(call.a.element(), call.b.element(), math);
}

template <int Report>
constexpr Flaw check_in_place(const ViewSpec& a, const ViewSpec& b, Math math) {
  TILEGEMM_RULE(!a.is_dense(), "A must be a triangle: a view's lower() or upper()");
  TILEGEMM_RULE(is_wide(b.element()) && !is_16_bit(b.element()) && a.element() == b.element(),
                "solve and multiply_in_place take one element type: float, double, or complex float or double");
  TILEGEMM_RULE((b == ViewSpec{{b.element()}, b.layout}), "B is overwritten, so it must be a plain dense view whose elements are not const");
  return check_math<Report>(a.element(), b.element(), math);
}

template <int Report>
constexpr Flaw check_list(ElementType in, ElementType out, Math math) {
  TILEGEMM_RULE(is_wide(in) && !is_complex(in) && (out == in || out == scalar_of(in)),
                "a list of products takes float, double, __half or __nv_bfloat16, and a C of that type or for 16 bits of float");
  return check_math<Report>(in, in, math);
}

template <int Report>
constexpr Flaw check_preparing(const ViewSpec& input, Math math) {
  TILEGEMM_RULE(!input.is_symmetric, "a symmetric view cannot be prepared");
  return check_math<Report>(input.element(), input.element(), math);
}
// clang-format on

}  // namespace tilegemm::detail
