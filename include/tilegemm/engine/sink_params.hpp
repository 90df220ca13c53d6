// Lays out a MatrixSink, and the functors of one entry that any sink may have.
#pragma once

#include "tilegemm/epilogue/functors.hpp"
#include "tilegemm/epilogue/partial_sums.cuh"
#include "tilegemm/plan/piece.hpp"

namespace tilegemm::detail {

TILEGEMM_OUTLINE inline void add_functor(Params& params, const Link& link) {
  const LinkSpec& spec = link.spec;
  const auto* const pointer = static_cast<const char*>(link.pointee.data);
  if (spec.has_vector())
    return params.add(VectorEpilogue<char, Axis::row, Combination::add>{pointer, link.batch_stride});
  if (spec.kind == LinkKind::clamp) return params.add(epilogue::Clamp{link.low, link.high});
  if (!spec.adds() && !spec.has_factor()) return params.add_bytes(link.functor);
  const auto add_matrix = [&] {
    params.add(device_matrix<const char>(link.view));
    params.add_scalar(is_complex(spec.view.element()) ? ElementType::c64 : ElementType::f64, link.scale);
    params.add(View<const char, Layout::row_major>(nullptr, link.view.other_side().geometry));
  };
  params.add_struct([&] {
    if (spec.adds()) params.add_struct(add_matrix);
    if (spec.has_factor()) params.add(ScaleEpilogue<char>{pointer, link.conjugates_factor});
  });
}

// The ChainEpilogue of the links from `first` on, as a member that is aligned to 16 bytes.
TILEGEMM_OUTLINE inline void add_functors(Params& params, const Links& links, int first = 0, int alignment = 16) {
  const auto add_members = [&] {
    if (first == links.size()) return params.add(epilogue::Identity{});
    add_functor(params, links[first]);
    if (first + 1 < links.size()) add_functors(params, links, first + 1, 1);
  };
  params.add_struct(add_members, alignment);
}

inline PartialSums<char> partial_sums_of(const Piece& piece) {
  const Policy::Block& tile = piece.schedule.tile();
  return {piece.at(partial_sums), tile.m, tile.n, partials_ld(tile)};
}

TILEGEMM_OUTLINE inline void add_matrix_sink(Params& params, const Piece& piece) {
  params.add_struct([&] {
    params.add(device_matrix<char>(piece.c));
    params.add_scalar(piece.product.signature.scalar(), piece.alpha);
    params.add_scalar(piece.product.signature.scalar(), piece.beta);
    params.add(piece.product.folded_rows, piece.batches.first, partial_sums_of(piece));
    add_functors(params, piece.links);
  });
}

}  // namespace tilegemm::detail
