// This method's kernels.
#pragma once

#include "tilegemm/engine/multistage.cuh"
#include "tilegemm/engine/wgmma/kernel.cuh"
#include "tilegemm/method/split_half/mma_product.cuh"
#include "tilegemm/method/split_half/register_product.cuh"

namespace tilegemm::detail {

// The halves are masked already, and floats are masked in registers.
template <>
struct KernelFamily<Family::halves_wgmma> {
  template <KernelSpec S, class Links, class Tile = WgmmaTile<arch::WgmmaF16, wgmma_plane_tile(S, halves_product)>>
  using Kernel =
      std::conditional_t<S.variant == splits_neither, WgmmaOf<PlanesHalvesProduct<Tile>, S.signature, Links, false>,
                         WgmmaKernel<RegisterHalvesProduct<Tile, S.signature.masked>, SchedulerOf<S.signature>,
                                     FloatOperand<Tile::a_major>, TmaOperand<Tile::b_major, false, false, false>,
                                     SinkOf<S.signature, Links>>>;
};

template <>
struct KernelFamily<Family::halves_mma> {
  template <KernelSpec S, class Links>
  using Kernel = PlaneKernel<MmaHalvesProduct<TileShapeOf<S.tile>, S.signature.a_major, S.signature.b_major>,
                             SchedulerOf<S.signature>, SinkOf<S.signature, Links>>;
};

}  // namespace tilegemm::detail
