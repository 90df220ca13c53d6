// A product as the planner sees it. These are plain values, so choosing a kernel is a pure function.
#pragma once

#include "tilegemm/core/product.hpp"
#include "tilegemm/plan/device_facts.hpp"

namespace tilegemm::detail {

struct MatrixFacts {
  int element_bytes = 4;
  Major major = Major::k;
  int alignment = 128;    // of every row of every batch, in bytes; a pointer array's matrices are assumed to be aligned
  bool shared = false;    // one matrix serves all batches
  bool mappable = true;   // a tensor map can describe it
  bool indirect = false;  // but only the device knows where its matrices are
  bool prepared = false;  // its planes exist already

  [[nodiscard]] bool aligned() const { return alignment >= vector_bytes; }
  friend bool operator==(const MatrixFacts&, const MatrixFacts&) = default;
};

struct Request {
  Shape shape;
  MatrixFacts a;
  MatrixFacts b;
  MatrixFacts c;
  int scalar_bytes = 4;
  bool reads_c = false;
  int epilogue_bytes = 0;  // read for each entry of C
  bool pooled = true;      // the caller gave no workspace
  int64_t workspace_limit = 0;
  int max_sms = 0;

  friend bool operator==(const Request&, const Request&) = default;
};

TILEGEMM_OUTLINE inline MatrixFacts facts_of(const ErasedView& view) {
  const Geometry& g = view.geometry;
  const auto spacing = static_cast<uintptr_t>(g.ld | (g.indirect ? g.offset : g.batch_stride));
  const uintptr_t bits = (g.indirect ? 0 : view.address) | spacing * view.element_bytes | 128;
  const auto alignment = static_cast<int>(bits & (0 - bits));
  const bool near = max(g.ld, g.batch_stride) < (int64_t{1} << 40) / view.element_bytes;
  return {view.element_bytes, view.major(),      alignment, view.is_shared(), alignment >= vector_bytes && near,
          g.indirect,         view.is_prepared()};
}

inline Request request_of(const Product& product, const Options& options, const DeviceFacts& facts) {
  const bool pooled = !options.workspace.given();
  const int64_t pool_limit = facts.has_memory_pools ? facts.pool_limit : 0;
  return {product.shape(),
          facts_of(product.a),
          facts_of(product.b),
          facts_of(product.c),
          product.scalar_bytes,
          product.beta != 0,
          product.epilogue_bytes,
          pooled,
          pooled ? pool_limit : options.workspace.bytes(),
          options.max_sms};
}

}  // namespace tilegemm::detail
