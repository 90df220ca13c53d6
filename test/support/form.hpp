// The compile-time part of a call, and a call with that part hidden behind function pointers.
#pragma once

#include <tilegemm/plan/plan.hpp>

#include "trial.hpp"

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
constexpr bool is_fused(Form form) { return letter_of(form, 7) == 'g'; }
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
  product.a = {in, layout_of(form, 0), structure_of(form, 0)};
  product.b = {in, layout_of(form, 1), structure_of(form, 1)};
  product.c = {out, layout_of(form, 2), structure_of(form, 2)};
  product.math = math;
  product.probed = is_probed(form);
  product.fused = is_fused(form);
  product.adds_residual = has_residual(form);
  return product;
}

struct Sizes {
  int64_t m;
  int64_t n;
  int64_t k;
  int64_t batches = 1;
};

struct Runner {
  Product blank;
  Form form;
  bool automatic;
  tg::Policy policy;  // unless automatic
  tg::Status (*run)(const Product&) = nullptr;
  tg::Plan (*plan)(const Product&) = nullptr;
  // Runs one of the options that automatic choice has.
  tg::Status (*run_as)(const Product&, const tg::detail::Candidate&) = nullptr;
  // Prepares A or else B in memory that the result owns. Null unless the math emulates.
  Buffer (*prepare)(Product&, bool of_a) = nullptr;

  [[nodiscard]] bool is_masked() const {
    constexpr tg::Structure dense = tg::Structure::dense;
    return blank.a.structure != dense || blank.b.structure != dense || blank.c.structure != dense;
  }

  [[nodiscard]] int64_t max_k() const {
    return policy.engine == tg::Engine::small_k || policy.engine == tg::Engine::panel ? policy.block.k : INT32_MAX;
  }

  // Tightly packed matrices of these sizes.
  [[nodiscard]] Product product(Sizes sizes) const {
    Product p = blank;
    const auto shape = [&](Matrix& matrix, int64_t rows, int64_t cols) {
      matrix.rows = rows;
      matrix.cols = cols;
      matrix.ld = matrix.length();
      matrix.batches = sizes.batches;
      matrix.stride = rows * cols;
    };
    shape(p.a, sizes.m, sizes.k);
    shape(p.b, sizes.k, sizes.n);
    shape(p.c, sizes.m, sizes.n);
    return p;
  }
};

}  // namespace support
