// The words that describe a call's matrices and links.
#pragma once

#include "product.hpp"

namespace support {

// Each of these returns the matrix with one more feature.
struct Described : Operand {
  [[nodiscard]] Described lower() const { return with(&Matrix::structure, tg::Structure::lower); }
  [[nodiscard]] Described upper() const { return with(&Matrix::structure, tg::Structure::upper); }
  // A trial picks the half, and whether it is Hermitian.
  [[nodiscard]] Described symmetric() const { return lower().with(&Matrix::symmetry, Symmetry::symmetric); }
  [[nodiscard]] Described grouped_rows() const { return with(&Matrix::grouped, true); }
  [[nodiscard]] Described grouped_cols() const { return grouped_rows().with(&Matrix::indexes_cols, true); }
  [[nodiscard]] Described gathered_rows() const { return with(&Matrix::gathered, true); }
  [[nodiscard]] Described gathered_cols() const { return gathered_rows().with(&Matrix::indexes_cols, true); }
  [[nodiscard]] Described with_zeros() const { return with(&Operand::zeros, scales); }
  [[nodiscard]] Described automatic() const { return with(&Operand::computes_scales, true); }

  [[nodiscard]] Described scaled(int height, int width, const Matrix& factors) const {
    return with(&Operand::scales, factors).with(&Operand::block_rows, height).with(&Operand::block_cols, width);
  }

 private:
  template <class Member, class Owner>
  [[nodiscard]] Described with(Member Owner::* member, const Member& value) const {
    Described changed = *this;
    changed.*member = value;
    return changed;
  }
};

// These two describe a row-major and a column-major matrix.
inline Described rows(Element element) { return {{{element, by_rows}}}; }
inline Described cols(Element element) { return {{{element, by_cols}}}; }
inline Described discarded() { return rows(Element::none); }

struct Interleaved {
  Operand half;
};

namespace links {

inline constexpr Link probe{LinkKind::functor};
inline constexpr Link relu{LinkKind::relu};
inline constexpr Link rotate{LinkKind::map_pairs};
inline constexpr Link gate{LinkKind::combine_pairs};
inline constexpr ReductionOp checksum = ReductionOp::other;

inline Link col_bias(Element element) { return {LinkKind::col_bias, {element}}; }
inline Link add(const Matrix& matrix) { return {LinkKind::add, matrix}; }
inline Link store(const Matrix& matrix) { return {LinkKind::store, matrix}; }
inline Link reduce_rows(ReductionOp op, Element result = Element::s64) { return {LinkKind::reduce_rows, {result}, op}; }
inline Link reduce_cols(ReductionOp op, Element result = Element::s64) { return {LinkKind::reduce_cols, {result}, op}; }
inline Link reduce_all(ReductionOp op, Element result = Element::s64) { return {LinkKind::reduce_all, {result}, op}; }

}  // namespace links

inline Product product(const Operand& a, const Operand& b, const Operand& c, const std::vector<Link>& links = {}) {
  Product p{a, b, c};
  for (const Link& link : links) p.links[p.link_count++] = link;
  p.probed = p.has(LinkKind::functor);
  return p;
}

inline Product product(const Operand& a, const Interleaved& b, const Operand& c, const std::vector<Link>& links = {}) {
  Product p = product(a, b.half, c, links);
  p.odd = b.half;
  return p;
}

inline Product operation(Operation kind, const Operand& a, const Operand& c) {
  Product p{a, {}, c};
  p.operation = kind;
  return p;
}

}  // namespace support
