// The lean kernel's warps, its use of shared memory, and what a launch tells it.
#pragma once

#include "tilegemm/epilogue/lean/layout.hpp"

namespace tilegemm::detail {

struct LeanLayout {
  static constexpr int stage_barriers_at = 0;
  static constexpr int writer_barriers_at = 16 * max_wgmma_stages;
  static constexpr int stages_at = 1024;

  int threads;
  int blocks_per_sm;

  // Scales and decoding take registers of their own.
  constexpr explicit LeanLayout(const WgmmaTileSpec& tile)
      : threads((tile.consumer_warps() + 2) * warp_size),
        blocks_per_sm(blocks_that_fit(
            threads, tile.sum_registers() + (tile.element_bytes == 1 || tile.packed_weights > 0 ? 72 : 32), 0)) {}
};

// What depends on a block's rank in its cluster. The host works it out, since the first load would wait for the
// arithmetic. Each pair is for A and for B.
struct LeanShare {
  uint32_t first_lines[2];  // in the grid's first cluster
  int first_step;
  int steps;
  std::int16_t first_rows[2];  // of the box that this block loads for all that share the input
  std::uint16_t sharers[2];    // their bits, or 0 if there are no others
  int part;                    // which part of k the block takes
};

struct LeanLaunch {
  int stages;
  int plane_bytes;
  int sharers;          // the blocks that load into each other's stages
  int parts;            // the sets of those, which divide k
  bool is_a_along_x;    // or else B's lines go along the grid's x, and A's along its y
  bool meets_at_start;  // the consumers arrive at the cluster's barrier once their block's barriers exist
  bool lets_next_start;
  int cluster_lines[2];
  int arriving_lines[2];  // in a stage
  int first_batch = 0;
  LeanShare shares[max_cluster_size] = {};
};

}  // namespace tilegemm::detail
