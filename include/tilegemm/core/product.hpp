// A call's checked arguments, and the product that they describe in the one form that the planner and the methods know.
#pragma once

#include "tilegemm/core/call.hpp"
#include "tilegemm/core/fusion.hpp"
#include "tilegemm/core/status.hpp"

namespace tilegemm::detail {

// What a call is given.
struct Arguments {
  ErasedView a;
  ErasedView b;
  ErasedView c;
  Options options;
  Links links = {};
  Fusion* fusion = nullptr;

  [[nodiscard]] bool has_entries() const { return !c.empty() && c.geometry.batches_or_groups() > 0; }

  // Calls visit(view) on each output, and stops at the first failure.
  template <class Visit>
  Status for_each_output(const Visit& visit) {
    if (fusion == nullptr) return visit(c);
    for (int i = 0; i < links.size(); ++i) {
      Link& link = links[i];
      if (facts_of(link.spec).outputs > 0) TILEGEMM_TRY(visit(link.view));
      if (link.spec.kind == LinkKind::quantize && link.spec.view.computes_scales)
        TILEGEMM_TRY(visit(link.scales->scales[0]));
    }
    return fusion->stored.name != 0 ? visit(fusion->stored) : Status{};
  }
};

struct Product {
  const Signature& signature;
  ErasedView a;       // m x k
  ErasedView b;       // n x k
  ErasedView c;       // row-major
  ErasedView addend;  // laid out like C; a kernel may fetch it for the epilogue
  Links links;
  Complex<double> alpha;
  Complex<double> beta;
  FallbackCounts* fallback;
  const Fusion* fusion;
  bool has_addend = false;  // even if folding leaves it with no address
  int folded_rows = 0;      // if batches were stacked into one tall product, the rows of each
  Groups groups = {};
  Cut cut = Cut::none;
  int term_k = 0;  // if the product goes both ways: the inputs' own k. Their sizes here are those of (A B) and (B A)

  [[nodiscard]] Shape shape() const {
    const auto narrow = [](int64_t size) { return static_cast<int>(size); };
    return {narrow(c.geometry.rows),
            narrow(c.geometry.cols),
            narrow(a.geometry.cols),
            narrow(c.geometry.batches_or_groups()),
            a.mask(),
            b.mask(),
            c.mask(),
            cut};
  }
};

inline Complex<double> rounded_to(ElementType scalar, Complex<double> x) {
  return scalar == ElementType::f64 || scalar == ElementType::c64 ? x : Complex<double>(Complex<float>(x));
}

// Batches of A and C that follow each other row after row, with one B, are one tall product with fewer ragged tiles.
inline void fold_batches(Product& product) {
  const int64_t rows = product.c.geometry.rows;
  const int64_t all_rows = rows * product.c.geometry.batch_count;
  if (all_rows == rows || all_rows > INT32_MAX || !product.b.is_shared() || product.a.is_prepared()) return;
  if (product.cut != Cut::none || product.a.is_gathered() || product.a.is_symmetric()) return;
  if (product.a.scales != nullptr || product.b.scales != nullptr) return;
  const auto follows_on = [&](const ErasedView& view) {
    const Geometry& g = view.geometry;
    if (g.indirect || view.layout != Layout::row_major || view.structure != Structure::dense) return false;
    return rows == 1 ? g.batch_stride >= g.cols : g.batch_stride % rows == 0 && g.batch_stride / rows == g.ld;
  };
  if (!follows_on(product.a) || !follows_on(product.c)) return;
  const auto fold = [&](Geometry& g) {
    g = {.rows = all_rows, .cols = g.cols, .ld = g.batch_stride / rows, .conjugated = g.conjugated};
  };
  fold(product.a.geometry);
  fold(product.c.geometry);
  if (follows_on(product.addend)) {
    fold(product.addend.geometry);
  } else {
    product.addend = {};
  }
  product.folded_rows = static_cast<int>(rows);
}

TILEGEMM_OUTLINE inline Product product_of(const Arguments& arguments, const Signature& signature) {
  const auto rounded = [&](Complex<double> x) { return rounded_to(signature.scalar(), x); };
  Product product{signature,
                  arguments.a.other_side(),
                  arguments.b.other_side(),
                  arguments.c,
                  {},
                  arguments.links,
                  rounded(alpha_of(arguments.options)),
                  rounded(beta_of(arguments.options)),
                  arguments.options.fallback,
                  arguments.fusion};
  for (int i = 0; i < arguments.links.size() && !signature.is_fused && !product.has_addend; ++i) {
    product.has_addend = arguments.links[i].spec.is_addend(signature.out, arguments.c.layout);
    if (product.has_addend) product.addend = arguments.links[i].view;
  }
  product.b.transpose();
  if (arguments.c.layout == Layout::col_major) {
    swap_values(product.a, product.b);
    product.c.transpose();
    product.addend.transpose();
  }
  if (const IndexedSide& side = product.a.geometry.side; side.has_groups()) {
    product.groups = side.groups;
    product.cut = side.of_cols ? Cut::k : Cut::m;
  } else if (product.b.geometry.side.has_groups()) {
    product.groups = product.b.geometry.side.groups;
    product.cut = Cut::n;
  }
  if (product.alpha == 0 || product.a.geometry.cols == 0) {
    product.a.geometry.cols = product.b.geometry.cols = 0;
    product.a.geometry.planes = product.b.geometry.planes = {};
    // Adding -0 changes no number, but adding +0 would change -0.
    product.alpha = product.beta == 0 ? 0.0 : -0.0;
  }
  if (arguments.a.geometry.both_ways) {
    product.term_k = static_cast<int>(product.a.geometry.cols);
    // The second term begins on a whole vector.
    const int multiple = product.a.major() == Major::k ? vector_bytes / product.a.element_bytes : 1;
    product.a.geometry.cols = product.b.geometry.cols = 2 * round_up<int64_t>(product.term_k, multiple);
    product.a.geometry.both_ways = product.b.geometry.both_ways = true;
  }
  if (product.fusion == nullptr) fold_batches(product);
  return product;
}

}  // namespace tilegemm::detail
