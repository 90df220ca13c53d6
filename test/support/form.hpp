// A short way to describe a plain product.
#pragma once

#include "product.hpp"

namespace support {

// Layouts of A, B and C (N is row-major, T column-major), then optionally their structures (d, l, u), then
// optionally "+" for the probing epilogue "g" for bias and GELU or "r" for adding a residual: "NTN", "NNT lud", "TNN
// ddd+".
using Form = uint64_t;

constexpr Form operator""_form(const char* letters, size_t count) {
  Form form = 0;
  for (size_t i = 0; i < count; ++i) form |= static_cast<Form>(letters[i]) << (8 * i);
  return form;
}

constexpr char letter_of(Form form, int i) { return static_cast<char>(form >> (8 * i)); }
constexpr bool is_probed(Form form) { return letter_of(form, 7) == '+'; }
constexpr bool has_gelu(Form form) { return letter_of(form, 7) == 'g'; }
constexpr bool has_residual(Form form) { return letter_of(form, 7) == 'r'; }

constexpr tg::Layout layout_of(Form form, int matrix) {
  return letter_of(form, matrix) == 'N' ? tg::Layout::row_major : tg::Layout::col_major;
}

constexpr tg::Structure structure_of(Form form, int matrix) {
  if (letter_of(form, 4 + matrix) == 'l') return tg::Structure::lower;
  return letter_of(form, 4 + matrix) == 'u' ? tg::Structure::upper : tg::Structure::dense;
}

inline Product blank_product(Element in, Element out, Form form, tg::Math math) {
  Product product;
  product.a = {{in, layout_of(form, 0), structure_of(form, 0)}};
  product.b = {{in, layout_of(form, 1), structure_of(form, 1)}};
  product.c = {{out, layout_of(form, 2), structure_of(form, 2)}};
  product.math = math;
  product.probed = is_probed(form);
  const auto add = [&](const Link& link) { product.links[product.link_count++] = link; };
  if (is_probed(form)) add({LinkKind::functor});
  if (has_residual(form)) add({.kind = LinkKind::add, .matrix = {out, layout_of(form, 2)}, .is_like_c = true});
  if (has_gelu(form)) {
    add({LinkKind::col_bias, {out}});
    add({LinkKind::gelu_tanh});
  }
  return product;
}

}  // namespace support
