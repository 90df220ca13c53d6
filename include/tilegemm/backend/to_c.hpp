// Erased arguments as the structs of the C interface.
#pragma once

#include "tilegemm/core/call.hpp"
#include "tilegemm/core/listed_product.hpp"
#include "tilegemm/core/policy.hpp"
#include "tilegemm/core/status.hpp"
#include "tilegemm/runtime/check.hpp"
#include "tilegemm/runtime/stream.hpp"
#include "tilegemm/tilegemm.h"

namespace tilegemm::detail {

// Whether the runtime library can make this link's type from its spec alone.
constexpr bool library_has(const LinkSpec& link, bool of_complex) {
  const auto converts = [&](ElementType type) { return is_wide(type) && (of_complex || !is_complex(type)); };
  if (link.kind >= LinkKind::functor) return false;
  if (link.kind <= LinkKind::silu || facts_of(link).pairs) return !of_complex;
  if (link.reduces()) {
    if (link.op == ReductionOp::arg_min || link.op == ReductionOp::arg_max) return link.pointee == ElementType::s64;
    return link.op != ReductionOp::other && is_wide(link.pointee) && is_complex(link.pointee) == of_complex;
  }
  return (!link.adds() || converts(link.view.element())) &&
         (!(link.has_vector() || link.has_factor()) || converts(link.pointee));
}

constexpr bool library_has(const LinkSpec* links, int count, bool of_complex) {
  return count == 0 || (library_has(*links, of_complex) && library_has(links + 1, count - 1, of_complex));
}

inline Status from_c(const tilegemm_status& status) {
  if (status.code == TILEGEMM_OK) return {};
  return {static_cast<StatusCode>(status.code), static_cast<cudaError_t>(status.cuda_error), "%s", status.message};
}

// Calls visit(the field of a Policy, that of a tilegemm_policy) for each.
template <class Ours, class Theirs, class Visit>
void for_each_field(Ours& p, Theirs& c, const Visit& visit) {
  visit(p.engine, c.engine);
  visit(p.math, c.math);
  visit(p.block.m, c.block_m);
  visit(p.block.n, c.block_n);
  visit(p.block.k, c.block_k);
  visit(p.threads.m, c.threads_m);
  visit(p.threads.n, c.threads_n);
  visit(p.vector, c.vector);
  visit(p.stages, c.stages);
  visit(p.cluster.m, c.cluster_m);
  visit(p.cluster.n, c.cluster_n);
  visit(p.split_k, c.split_k);
  visit(p.split_tiles, c.split_tiles);
  visit(p.pack.a, c.pack_a);
  visit(p.pack.b, c.pack_b);
  visit(p.cluster_k, c.cluster_k);
  visit(p.ping_pong, c.ping_pong);
  visit(p.lean, c.lean);
  visit(p.split_in_registers.a, c.split_a_in_registers);
  visit(p.split_in_registers.b, c.split_b_in_registers);
}

inline Policy from_c(const tilegemm_policy& given) {
  Policy policy;
  for_each_field(policy, given, []<class T>(T& ours, int32_t theirs) { ours = static_cast<T>(theirs); });
  return policy;
}

inline tilegemm_integers to_c(const Integers& array, int64_t count) {
  return {array.data, count, array.bytes == 0 ? TILEGEMM_NONE : array.bytes == 4 ? TILEGEMM_S32 : TILEGEMM_S64};
}

// A view that is not valid in a way that C cannot say leaves the reason in `status`.
inline tilegemm_matrix to_c(const ErasedView& view, ElementType type, Status& status) {
  const Geometry& g = view.geometry;
  if (status.ok() && (g.flaw != nullptr || g.misfit.happened)) status = check_sizes(view);
  const auto flag = [](bool is_set, unsigned bit) { return is_set ? bit : 0U; };
  return {.size = sizeof(tilegemm_matrix),
          .data = reinterpret_cast<const void*>(view.address),  // NOLINT(performance-no-int-to-ptr)
          .type = static_cast<int32_t>(type),
          .layout = static_cast<int32_t>(view.layout),
          .rows = g.rows,
          .cols = g.cols,
          .ld = g.ld,
          .batch_count = g.batch_count,
          .batch_stride = g.batch_stride,
          .offset = g.offset,
          .structure = static_cast<int32_t>(view.is_symmetric() ? g.symmetry.half : view.structure),
          .mask_option = static_cast<int32_t>(view.is_symmetric() ? g.symmetry.option : g.option),
          .flags = flag(g.conjugated, TILEGEMM_CONJUGATED) |
                   flag(view.is_symmetric(), g.symmetry.hermitian ? TILEGEMM_HERMITIAN : TILEGEMM_SYMMETRIC) |
                   flag(g.indirect, TILEGEMM_POINTER_ARRAY) | flag(g.side.of_cols, TILEGEMM_INDEXES_COLS) |
                   flag(g.both_ways, TILEGEMM_BOTH_WAYS) |
                   flag(g.planes.k_runs_through_memory, TILEGEMM_PREPARED_ALONG_K),
          .group_ends = to_c(g.side.groups.ends, g.side.groups.count),
          .index = to_c(g.side.index, g.side.other_size),
          .scales = nullptr,
          .zeros = nullptr,
          .block_rows = 0,
          .block_cols = 0,
          .odd = nullptr,
          .prepared = g.planes.memory};
}

// A tilegemm_matrix, with the scales and zero points that it points to.
struct CMatrix {
  CMatrix() = default;
  CMatrix(const ErasedMatrix& matrix, const ViewSpec& spec, Status& status) { describe(matrix, spec, status); }

  const tilegemm_matrix& describe(const ErasedMatrix& matrix, const ViewSpec& spec, Status& status) {
    values = to_c(matrix.values, spec.element(), status);
    const Format& format = spec.format;
    if (!format.has_scales()) return values;
    values.scales = &(scales = to_c(matrix.scales, format.scale, status));
    if (format.has_zeros) values.zeros = &(zeros = to_c(matrix.zeros, format.scale, status));
    values.block_rows = format.block_lines;
    values.block_cols = format.block_depth;
    if (spec.computes_scales) values.flags |= TILEGEMM_AUTOSCALED;
    return values;
  }

  CMatrix(const CMatrix&) = delete;
  CMatrix& operator=(const CMatrix&) = delete;

  tilegemm_matrix values;
  tilegemm_matrix scales;
  tilegemm_matrix zeros;
};

// It points to `matrix`, if it has one.
inline tilegemm_link to_c(const Link& link, tilegemm_matrix& matrix, Status& status) {
  const LinkSpec& spec = link.spec;
  tilegemm_link result = tilegemm_link_of(static_cast<int32_t>(spec.kind));
  result.type = static_cast<int32_t>(spec.pointee);
  result.data = link.pointee.data;
  result.batch_stride = link.batch_stride;
  result.op = spec.reduces() ? static_cast<int32_t>(spec.op) : 0;
  result.conjugates_data = link.conjugates_factor ? 1 : 0;
  if (spec.adds() || spec.kind == LinkKind::store)
    result.matrix = &(matrix = to_c(link.view, spec.view.element(), status));
  result.scale = link.scale.re;
  result.scale_imag = link.scale.im;
  result.low = link.low;
  result.high = link.high;
  return result;
}

[[maybe_unused]] static inline tilegemm_options to_c(const Options& options, Math math = Math::native) {
  return {sizeof(tilegemm_options),
          options.alpha,
          options.alpha_imag,
          options.beta,
          options.beta_imag,
          named_stream(options.stream),
          options.workspace.data(),
          options.workspace.bytes(),
          options.workspace.given() ? 1 : 0,
          options.max_sms,
          options.fallback,
          nullptr,
          0,
          static_cast<int32_t>(math),
          nullptr,
          nullptr,
          options.batch_invariant ? 1 : 0};
}

inline tilegemm_product to_c(const ListedProduct& p) {
  return {sizeof(tilegemm_product),
          p.m,
          p.n,
          p.k,
          p.a.data,
          p.b.data,
          const_cast<void*>(p.c.data),
          p.a.ld,
          p.b.ld,
          p.c.ld,
          static_cast<int32_t>(p.a.layout),
          static_cast<int32_t>(p.b.layout),
          static_cast<int32_t>(p.c.layout),
          p.has_pointer_arrays ? 1 : 0,
          p.batch_count,
          p.alpha,
          p.beta};
}

}  // namespace tilegemm::detail
