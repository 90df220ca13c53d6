// A product as the planner sees it. These are plain values, so choosing a kernel is a pure function.
#pragma once

#include "tilegemm/core/product.hpp"
#include "tilegemm/plan/device_facts.hpp"
#include "tilegemm/plan/tensor_layout.hpp"

namespace tilegemm::detail {

enum class Interleaving {
  none,
  mappable,  // one tensor map can describe both halves
  spaced,    // each odd line lies equally far from the even one before it
  scattered,
};

struct MatrixFacts {
  int element_bytes = 4;
  Major major = Major::k;
  int alignment = 128;    // of every row of every batch, in bytes; a pointer array's matrices are assumed to be aligned
  bool shared = false;    // one matrix serves all batches
  bool mappable = true;   // a tensor map can describe it
  bool indirect = false;  // it is a pointer array, so only the device knows where its matrices are
  bool prepared = false;  // its planes exist already
  Interleaving interleaving = Interleaving::none;
  int packed = 1;           // elements in a byte
  bool rearranged = false;  // it is gathered or must be transposed, and these facts are its copy's
  // It is gathered, and its rows are whole, aligned vectors, so a loader that follows its index needs no copy.
  bool gatherable = false;
  int64_t gathered_scale_bytes = 0;
  bool assembled = false;  // it is symmetric or goes both ways, and these facts are its full copy's
  bool is_b = false;

  [[nodiscard]] bool aligned() const { return alignment >= vector_bytes; }
  friend bool operator==(const MatrixFacts&, const MatrixFacts&) = default;
};

// What an epilogue does for each entry of C.
struct EpilogueWork {
  int bytes = 0;  // read or written
  int instructions = 0;

  friend bool operator==(const EpilogueWork&, const EpilogueWork&) = default;
};

struct Request {
  Shape shape;
  MatrixFacts a;
  MatrixFacts b;
  MatrixFacts c;
  int scalar_bytes = 4;
  bool reads_c = false;
  EpilogueWork epilogue = {};
  bool pooled = true;  // the caller gave no workspace
  int64_t workspace_limit = 0;
  int max_sms = 0;
  FusionFacts fusion = {};
  bool batch_invariant = false;
  bool is_device_full = false;  // even very small pieces are then better than none

  friend bool operator==(const Request&, const Request&) = default;
};

TILEGEMM_OUTLINE inline MatrixFacts facts_of(const ErasedView& view) {
  const Geometry& g = view.geometry;
  const auto spacing = static_cast<uintptr_t>(g.ld | (g.indirect ? g.offset : g.batch_stride));
  const uintptr_t bits = (g.indirect ? 0 : view.address) | spacing * view.element_bytes | 128;
  const auto alignment = static_cast<int>(bits & (0 - bits));
  const bool near = max(g.ld, g.batch_stride) < max_map_stride / view.element_bytes;
  return {
      view.element_bytes, view.major(),       alignment,          view.is_shared(), alignment >= vector_bytes && near,
      g.indirect,         view.is_prepared(), Interleaving::none, view.packed};
}

// The facts of an input that is lines x k.
TILEGEMM_OUTLINE inline MatrixFacts facts_of_input(const ErasedView& view) {
  MatrixFacts facts = facts_of(view);
  const IndexedSide& side = view.geometry.side;
  const Major major = !side.has_groups() ? facts.major : side.of_cols ? Major::mn : Major::k;
  if (view.is_gathered() || major != facts.major) {
    const bool has_vectors = facts.aligned() && !facts.indirect && view.geometry.ld <= INT32_MAX / view.element_bytes &&
                             view.inner_size() * view.element_bytes % vector_bytes == 0;
    facts = {.element_bytes = facts.element_bytes,
             .major = major,
             .shared = facts.shared,
             .packed = facts.packed,
             .rearranged = true,
             .gatherable = has_vectors};
  }
  if (view.is_symmetric() || view.geometry.both_ways) {
    facts = {.element_bytes = facts.element_bytes,
             .major = major,
             .alignment = view.geometry.cols >= 256 ? 128 : vector_bytes,
             .shared = facts.shared,
             .assembled = true};
  }
  if (view.scales != nullptr) facts.gathered_scale_bytes = view.scales->gathered_bytes();
  return facts;
}

inline MatrixFacts facts_of_output(const Product& product) {
  MatrixFacts facts = facts_of(product.c);
  if (product.cut == Cut::n) {
    facts.alignment = facts.element_bytes;
    facts.mappable = false;
  }
  return facts;
}

// The facts of an interleaved B. If it is not mappable it is joined into a copy, which is.
TILEGEMM_OUTLINE inline MatrixFacts facts_of(const Fusion& fusion) {
  const MatrixFacts even = facts_of(fusion.halves[0]);
  const MatrixFacts odd = facts_of(fusion.halves[1]);
  MatrixFacts facts{.element_bytes = even.element_bytes,
                    .major = even.major,
                    .shared = even.shared && odd.shared,
                    .interleaving = Interleaving::scattered,
                    .packed = even.packed};
  if (!fusion.has_gap()) return facts;
  // A map's last dimension runs through the pairs of lines of all batches.
  const Geometry& g = fusion.halves[0].geometry;
  const bool follow_on = even.shared || (g.batch_stride == g.rows * g.ld && g.rows * g.batch_count <= INT32_MAX);
  const bool near = fusion.gap_bytes() > 0 && fusion.gap_bytes() < max_map_stride;
  facts.alignment = min(even.alignment, odd.alignment);
  facts.interleaving =
      even.mappable && odd.mappable && follow_on && near ? Interleaving::mappable : Interleaving::spaced;
  return facts;
}

inline Request request_of(const Product& product, const Options& options, const DeviceFacts& facts) {
  const bool pooled = !options.workspace.given();
  const int64_t pool_limit = facts.has_memory_pools ? facts.pool_limit : 0;
  const Fusion* const fusion = product.fusion;
  MatrixFacts b = fusion != nullptr && fusion->interleaved ? facts_of(*fusion) : facts_of_input(product.b);
  b.is_b = true;
  return {product.shape(),
          facts_of_input(product.a),
          b,
          facts_of_output(product),
          element_bytes(product.signature.scalar()),
          product.beta != 0,
          {product.signature.epilogue.bytes, product.signature.epilogue.arithmetic},
          pooled,
          pooled ? pool_limit : options.workspace.bytes(),
          options.max_sms,
          fusion != nullptr ? fusion->facts : FusionFacts{},
          options.batch_invariant};
}

}  // namespace tilegemm::detail
