// How the consumers of a cluster that shares k add up their tiles, through their idle stages.
#pragma once

#include "tilegemm/tile/cluster_sum.cuh"
#include "tilegemm/tile/team.cuh"
#include "tilegemm/tile/wgmma_tile.hpp"

namespace tilegemm::detail {

// The blocks take turns at the tile's warps. Returns whether this warp's turn is here, and so its sums are now the
// totals. The tile has rows x cols in C. The caller then waits for the cluster, after which the stages are free.
template <class Tile>
TILEGEMM_DEVICE bool exchange_sums(typename Tile::Sums (&sums)[Tile::strips], float* stages, const ClusterSum& cluster,
                                   int warp, int rows, int cols) {
  constexpr int per_strip = Tile::strip_cols / 8;
  constexpr bool simple = Tile::strips == 1 && Tile::cols_per_warpgroup == Tile::cols;
  // A lane's vectors of four sums, and the warps that have any in C.
  const int vectors = simple ? ceil_div(cols, 8) : Tile::strips * per_strip;
  const int warps = simple ? ceil_div(rows, 16) : Tile::consumer_warps;
  const int per_warp = vectors * 4 * warp_size;
  float* const mine = stages + warp * per_warp + Team<warp_size>::member_afresh() * 4;

  arch::sync_group<Tile::consumers>(consumers_barrier);
  TILEGEMM_UNROLL
  for (int i = 0; i < Tile::strips * per_strip; ++i) {
    const float* const four = &sums[i / per_strip][i % per_strip * 4];
    if (warp < warps && i < vectors)
      arch::store_array(mine + i * 4 * warp_size, Array<float, 4>{{four[0], four[1], four[2], four[3]}});
  }
  arch::sync_cluster();
  bool owner = false;
  TILEGEMM_NO_UNROLL
  for (int other = cluster.part; other < warps; other += cluster.parts) {
    cluster.gather<Team<Tile::consumers>, 4>(stages + other * per_warp, per_warp);
    owner = owner || other == warp;
  }
  arch::sync_group<Tile::consumers>(consumers_barrier);
  TILEGEMM_UNROLL
  for (int i = 0; i < Tile::strips * per_strip; ++i) {
    const auto four = owner && i < vectors ? arch::load_array<4>(mine + i * 4 * warp_size) : Array<float, 4>{};
    TILEGEMM_UNROLL
    for (int j = 0; j < 4; ++j) sums[i / per_strip][i % per_strip * 4 + j] = four[j];
  }
  arch::publish_shared_writes();
  arch::release_to_cluster();
  return owner;
}

}  // namespace tilegemm::detail
