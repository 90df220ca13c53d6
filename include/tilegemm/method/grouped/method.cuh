// A call with grouped or gathered views runs any other method inside this one, which adds the passes before it.
#pragma once

#include "tilegemm/method/grouped/gather.cuh"
#include "tilegemm/method/grouped/table.cuh"
#include "tilegemm/plan/piece.hpp"

namespace tilegemm::detail {

template <class Device>
TILEGEMM_OUTLINE void enqueue_group_table(const Piece& piece, Device& device) {
  using Kernel = GroupTableKernel<>;
  const Shape& shape = piece.decision.request.shape;
  const Policy::Block& tile = piece.schedule.tile();
  const Kernel::Params params{
      piece.product.groups.ends,
      piece.batches.first,
      shape.cut == Cut::m   ? piece.window.rows
      : shape.cut == Cut::n ? piece.window.cols
                            : Range{0, shape.k},
      shape.cut == Cut::m   ? tile.m
      : shape.cut == Cut::n ? tile.n
                            : 0,
      piece.group_table(),
      piece.queue(),
      piece.queue() != nullptr && cluster_size(piece.candidate.policy) > 1 ? piece.schedule.workers() : 0};
  Grid grid = piece.limit().grid_for(1, Kernel::shared_bytes);
  grid.threads = round_up(min(piece.batches.count, Kernel::threads), warp_size);
  device.template launch<Kernel>(grid, params);
}

// Afterwards the piece has the copy for its input. Packing transposes four-bit elements, which are never gathered.
template <class Device>
TILEGEMM_OUTLINE void enqueue_rearranging(const Piece& piece, PieceInput& input, const MatrixFacts& facts,
                                          const ErasedScales* scales, Device& device) {
  if (piece.decision.request.shape.k == 0) return;
  if (facts.rearranged && facts.packed == 1) {
    if (input.first_use) enqueue_gathering(input.source, input.copy, piece.limit(), device);
    input.source = input.copy;
    input.copied = false;
  }
  if (facts.gathered_scale_bytes == 0) return;
  const ErasedScales copies = scales->gathered_to(input.side_data);
  if (scales->scales[0].is_gathered())
    enqueue_gathering(scales->scales[0].other_side(), copies.scales[0], piece.limit(), device);
  if (scales->zeros[0].is_gathered())
    enqueue_gathering(scales->zeros[0].other_side(), copies.zeros[0], piece.limit(), device);
}

template <class Inner>
struct GroupedMethod {
  template <Engine E, class Tile, class Sig>
  static constexpr KernelTraits traits(const Policy& policy) {
    KernelTraits traits = Inner::template traits<E, Tile, Sig>(policy);
    if (Sig::cut != Cut::none) traits.splits_k = false;
    return traits;
  }

  template <Engine E, class Tile, class Sig, bool MayPack, bool MaySplit, class Device>
  static void enqueue(Piece piece, const typename Sig::Epilogue& epilogue, Device& device) {
    const Request& request = piece.decision.request;
    if constexpr (Sig::cut != Cut::none) enqueue_group_table(piece, device);
    enqueue_rearranging(piece, piece.a, request.a, piece.product.a.scales, device);
    enqueue_rearranging(piece, piece.b, request.b, piece.product.b.scales, device);
    Inner::template enqueue<E, Tile, Sig, MayPack, MaySplit && Sig::cut == Cut::none>(piece, epilogue, device);
  }
};

}  // namespace tilegemm::detail
