// Launches a wgmma kernel with any block product.
#pragma once

#include "tilegemm/engine/launch.hpp"
#include "tilegemm/engine/wgmma/layout.hpp"
#include "tilegemm/engine/wgmma/lean_launch.hpp"
#include "tilegemm/engine/wgmma/mapper.hpp"

namespace tilegemm::detail {

// `add_middle` adds the scheduler, if the kernel has one, and the block product's own parameters. A product that looks
// at sums outside C needs `whole_tiles`, so that their lines arrive as zeros.
TILEGEMM_OUTLINE inline void launch_wgmma(const Piece& piece, const KernelSpec& spec, const WgmmaTileSpec& tile,
                                          FunctionRef<void(Params&)> add_middle, Device& device,
                                          bool whole_tiles = false) {
  const Signature& signature = spec.signature;
  const Policy policy = tile.swapped ? transposed(piece.candidate.policy) : piece.candidate.policy;
  const bool is_mapped = !signature.is_fused && signature.out != ElementType::none;
  const bool has_addend = is_mapped && piece.product.has_addend;
  const Request& request = piece.decision.request;
  const auto planes = [&](bool of_a) {
    return max(piece.candidate.method_for(of_a ? request.a : request.b).planes, 1);
  };
  const bool rounds_floats = tile.element_bytes == 4;

  Mapper mapper(piece, device);
  TmaSource a;
  TmaSource b;
  mapper.map_input(a, tile.swapped ? piece.b : piece.a, tile.rows, policy.cluster.n,
                   {planes(!tile.swapped), rounds_floats, whole_tiles, tile.a_row_bytes(), policy.lean});
  mapper.map_input(b, tile.swapped ? piece.a : piece.b, policy.block.n, policy.cluster.m,
                   {planes(tile.swapped), rounds_floats, whole_tiles, swizzle_bytes, policy.lean});
  if (policy.lean) {
    mapper.enqueue_map_arrays();
    return LeanLauncher(piece, tile, a, b).enqueue(add_middle, device);
  }
  arch::TensorMap tail = {};
  BatchMap c;
  TmaSource old;
  TmaSource addend;
  const MappedBoxes mapped = is_mapped
                                 ? mapper.map_output(c, old, has_addend ? &addend : nullptr, signature.epilogue.is_pure)
                                 : MappedBoxes::none;
  const bool has_tail = mapped == MappedBoxes::all && mapper.map_tail(tail);
  const bool has_map_arrays = mapper.enqueue_map_arrays();

  Params params;
  const auto add_operand = [&](const TmaSource& source, bool is_b) {
    params.add(source);
    if (!(is_b ? signature.gathers_b : signature.gathers_a)) return;
    const ErasedView view = from_first_line(is_b ? piece.b : piece.a);
    params.add(GatheredRows{in_bytes<const char>(view), view.geometry.side});
  };
  add_operand(a, tile.swapped);
  add_operand(b, !tile.swapped);
  params.add(policy.cluster, cluster_depth(policy), policy.block.n, policy.stages, tile.plane_bytes(policy.block.n),
             has_map_arrays);
  add_middle(params);
  params.add_struct([&] {
    params.add(tail, c, old);
    has_addend ? params.add(addend) : params.add(AddendSource<false>{});
    params.add(mapped, has_tail);
    piece.add_sink(params, piece);
  });
  device.launch(spec, piece.product_grid(), params);
}

}  // namespace tilegemm::detail
