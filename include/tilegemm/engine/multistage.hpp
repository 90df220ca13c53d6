// The multistage loop as the planner sees it.
#pragma once

#include "tilegemm/engine/multistage.cuh"
#include "tilegemm/plan/candidate.hpp"

namespace tilegemm::detail {

constexpr KernelTraits multistage_traits(const KernelSpec& spec, const ProductFacts& product) {
  const TileSpec& tile = spec.tile;
  const MultistageLayout layout(tile, product, element_bytes(spec.signature.scalar()));
  // Chunks are for whole warps, and hold whole pairs.
  const bool makes_strips = tile.thread_count() >= warp_size && tile.block.n % 2 == 0;
  return {.needs = product.needs,
          .throughput = product.throughput,
          .threads = layout.teams * tile.thread_count(),
          .shared_bytes = layout.shared_bytes,
          .blocks_per_sm = layout.blocks_per_sm,
          .teams = layout.teams,
          .sum_order = 1,
          .sums_in_clusters = layout.sums_in_clusters,
          .reads_interleaved = makes_strips,
          .strips = {makes_strips ? gcd(layout.staged_rows, chunk_rows) : 0, chunk_cols}};
}

}  // namespace tilegemm::detail
