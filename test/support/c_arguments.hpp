// A product as the structs of the C interface.
#pragma once

#include <tilegemm/tilegemm.h>

#include "registry.hpp"
#include "tilegemm/backend/to_c.hpp"

namespace support {

// Its members point to each other, and to the product.
class CArguments {
 public:
  CArguments(const Product& p, const Runner& path)
      : product_(p), options(tg::detail::to_c(p.options, path.policy.math)) {
    a = describe(p.a);
    b = describe(p.b);
    c = describe(p.c);
    if (p.odd.exists()) b->odd = describe(p.odd);
    for (int i = 0; i < p.link_count; ++i) links_[i] = describe(p.links[i]);
    options.links = links_;
    options.link_count = p.link_count;
    tg::detail::for_each_field(path.policy, policy_,
                               [](auto ours, int32_t& theirs) { theirs = static_cast<int32_t>(ours); });
    if (!path.automatic) options.policy = &policy_;
  }

  CArguments(const CArguments&) = delete;
  CArguments& operator=(const CArguments&) = delete;

 private:
  tilegemm_matrix* describe(const Matrix& m) {
    tilegemm_matrix& to = matrices_[matrix_count_++] =
        tilegemm_matrix_of(static_cast<int32_t>(m.element), static_cast<int32_t>(m.layout),
                           m.indirect ? m.pointers : m.data(), m.rows, m.cols, m.ld);
    const auto flag = [](bool is_set, unsigned bit) { return is_set ? bit : 0U; };
    to.batch_count = m.batches;
    to.batch_stride = m.indirect ? 0 : m.stride;
    to.structure = static_cast<int32_t>(m.structure);
    to.mask_option = static_cast<int32_t>(m.option);
    to.flags = flag(m.conjugated, TILEGEMM_CONJUGATED) | flag(m.symmetry == Symmetry::symmetric, TILEGEMM_SYMMETRIC) |
               flag(m.symmetry == Symmetry::hermitian, TILEGEMM_HERMITIAN) | flag(m.indirect, TILEGEMM_POINTER_ARRAY) |
               flag(m.indexes_cols, TILEGEMM_INDEXES_COLS) |
               flag(m.planes.k_runs_through_memory, TILEGEMM_PREPARED_ALONG_K);
    to.prepared = m.planes.memory;
    if (m.grouped) to.group_ends = tg::detail::to_c(product_.groups.ends, product_.groups.count);
    if (m.gathered) to.index = tg::detail::to_c(m.picks, m.picked);
    return &to;
  }

  tilegemm_matrix* describe(const Operand& operand) {
    tilegemm_matrix* const to = describe(static_cast<const Matrix&>(operand));
    if (operand.scales.exists()) to->scales = describe(operand.scales);
    if (operand.zeros.exists()) to->zeros = describe(operand.zeros);
    if (operand.computes_scales) to->flags |= TILEGEMM_AUTOSCALED;
    to->block_rows = operand.block_rows;
    to->block_cols = operand.block_cols;
    return to;
  }

  tilegemm_link describe(const Link& link) {
    tilegemm_link to = tilegemm_link_of(static_cast<int32_t>(link.kind));
    if (link.reduces()) to.op = static_cast<int32_t>(link.op);
    if (link.has_row()) {
      to.type = static_cast<int32_t>(link.matrix.element);
      to.data = link.matrix.data();
      to.batch_stride = link.matrix.batch_stride();
    } else if (link.matrix.exists()) {
      to.matrix = describe(link.matrix);
    }
    to.source = functors_text;
    to.name = link.kind == LinkKind::functor ? "Probe" : link.kind == LinkKind::map_pairs ? "Rotate" : "Gate";
    if (link.kind == LinkKind::functor) {
      to.functor = &product_.probe;
      to.functor_bytes = sizeof product_.probe;
    }
    return to;
  }

  const Product& product_;
  tilegemm_matrix matrices_[4 * 3 + Product::max_links];
  int matrix_count_ = 0;
  tilegemm_link links_[Product::max_links];
  tilegemm_policy policy_ = tilegemm_policy_of(0);

 public:
  tilegemm_matrix* a;
  tilegemm_matrix* b;
  tilegemm_matrix* c;
  tilegemm_options options;
};

}  // namespace support
