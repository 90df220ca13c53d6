// An input's scales, for one piece of a product.
#pragma once

#include "tilegemm/plan/piece.hpp"
#include "tilegemm/tile/block_scales.cuh"

namespace tilegemm::detail {

template <class F>
BlockScales<F> scales_of(const Piece& piece, Operand side) {
  const Product& product = piece.product;
  const bool reversed =
      F::interleaves && product.fusion->is_reversed() && !joins_b(piece.candidate, piece.decision.request);
  if constexpr (F::has_scales) {
    const ErasedScales scales = (side == Operand::a ? product.a : product.b)
                                    .scales->gathered_to((side == Operand::a ? piece.a : piece.b).side_data);
    return BlockScales<F>::of(&scales, piece.batches, reversed);
  } else {
    return {};
  }
}

}  // namespace tilegemm::detail
