// Describes a lean kernel to the planner, whatever its block product.
#pragma once

#include "tilegemm/engine/wgmma/lean_layout.hpp"
#include "tilegemm/engine/wgmma/mapper.hpp"

namespace tilegemm::detail {

// The sums leave through the memory of the stages.
constexpr int lean_shared_bytes(const WgmmaTileSpec& tile, int width, int stages) {
  int bytes = stages * tile.stage_bytes(width);
  for (int parts = 1; parts <= max_cluster_size; ++parts)
    bytes = max(bytes, inbox_bytes_for_patches(tile, width, parts));
  return LeanLayout::stages_at + bytes;
}

constexpr KernelTraits lean_traits(const WgmmaTileSpec& tile, const Policy& policy) {
  const LeanLayout layout(tile);
  return {.needs = arch::hopper,
          .throughput = arch::wgmma_throughput(tile.element_bytes),
          .threads = layout.threads,
          .shared_bytes = lean_shared_bytes(tile, tile.swapped ? policy.block.m : policy.block.n, policy.stages),
          .blocks_per_sm = layout.blocks_per_sm,
          .sum_order = 1,
          .splits_k = false,
          .uses_tma = true,
          .shares_loads = true,
          .k_major_only = tile.element_bytes != 2,
          .swapped = tile.swapped,
          .register_exit_cols = static_cast<std::uint8_t>(has_register_exit(tile) ? max_register_exit_cols : 0),
          .add_buffers = add_map_arrays};
}

// Each width that is worth trying, with all the stages that fit. If there are more tiles than multiprocessors, also
// with those that leave room for a second block. TileOf gives a KernelSpec's tile.
template <WgmmaTileSpec (*TileOf)(const KernelSpec&)>
int lean_shapes(const Candidate& widest, const Request& request, int multiprocessors, Candidate* shapes) {
  const WgmmaTileSpec tile = TileOf(widest.spec);
  const Shape& shape = request.shape;
  const int m = tile.swapped ? shape.n : shape.m;
  const int n = tile.swapped ? shape.m : shape.n;
  // Under max_sms each wave would be a launch, and a pointer array's entries would be stored singly. Swapping saves
  // less than one strip of rows.
  if (request.max_sms > 0 || request.c.indirect || (tile.narrows && tile.swapped && n > 8 * tile.cols)) return 0;
  const int steps = ceil_div(shape.k, tile.depth);
  int count = 0;
  for (int width = tile.cols; width >= (tile.narrows ? width_step : tile.cols); width -= width_step) {
    if (tile.narrows && !is_worth_trying(width, n, tile.swapped)) continue;
    const bool is_crowded = 1.0 * ceil_div(m, tile.rows) * ceil_div(n, width) * shape.batches > multiprocessors;
    int before = 0;
    for (int blocks = 1; blocks <= (is_crowded ? min(widest.kernel.blocks_per_sm, 2) : 1); ++blocks) {
      const int room = (max_shared_bytes + 1024) / blocks - 1024 - LeanLayout::stages_at;
      const int stages = min(min(room / tile.stage_bytes(width), max_wgmma_stages), max(steps, 2));
      if (stages < 2 || stages == before) continue;
      Candidate& offered = shapes[count++] = widest;
      (tile.swapped ? offered.policy.block.m : offered.policy.block.n) = width;
      offered.policy.stages = before = stages;
      offered.kernel.shared_bytes = lean_shared_bytes(tile, width, stages);
    }
  }
  return count;
}

}  // namespace tilegemm::detail
