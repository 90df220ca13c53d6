// Narrow inputs as parts of a kernel's parameters.
#pragma once

#include "tilegemm/engine/launch.hpp"

namespace tilegemm::detail {

// The input's BlockScales.
TILEGEMM_OUTLINE inline void add_scales(Params& params, const Piece& piece, Operand side) {
  const bool of_a = side == Operand::a;
  const Format& format = of_a ? piece.product.signature.a : piece.product.signature.b;
  const PieceInput& input = of_a ? piece.a : piece.b;
  const ErasedScales* const given = (of_a ? piece.product.a : piece.product.b).scales;
  add_block_scales(params, format, format.has_scales() ? given->gathered_to(input.gathered_scales) : ErasedScales{},
                   piece.batches, format.interleaves && input.is_reversed);
}

// A DeviceMatrix, with its scales if it is narrow.
inline void add_operand(Params& params, const Piece& piece, Operand side) {
  const Signature& signature = piece.product.signature;
  params.add(operand_of(side == Operand::a ? piece.a : piece.b));
  if (is_narrow((side == Operand::a ? signature.a : signature.b).element)) add_scales(params, piece, side);
}

// The same as Entries or ScaledEntries. Only B may be interleaved.
inline void add_entries(Params& params, const Piece& piece, Operand side) {
  const Signature& signature = piece.candidate.spec.signature;
  params.add(entries_of(side == Operand::a ? piece.a : piece.b, side == Operand::b && signature.interleaved));
  if (side == Operand::a ? signature.gathers_a : signature.gathers_b)
    params.add(side_of(side == Operand::a ? piece.a : piece.b));
  if (is_narrow((side == Operand::a ? signature.a : signature.b).element)) add_scales(params, piece, side);
}

// Launches the multistage kernel.
TILEGEMM_OUTLINE inline void launch_on_narrow_operands(const Piece& piece, Device& device) {
  Params params;
  add_scheduler(params, piece);
  add_operand(params, piece, Operand::a);
  add_operand(params, piece, Operand::b);
  params.add(cluster_depth(piece.candidate.policy));
  piece.add_sink(params, piece);
  device.launch(piece.candidate.spec, piece.product_grid(), params);
}

}  // namespace tilegemm::detail
