// Adds up what the blocks of a cluster hold at the same place in their shared memory: a split of k with no second
// kernel.
#pragma once

#include "tilegemm/arch/cluster.cuh"
#include "tilegemm/core/work.hpp"

namespace tilegemm::detail {

// This block is number `part` of `parts` that share a tile's k. Their ranks are `spacing` apart, from `first`.
struct ClusterSum {
  int part = 0;
  int parts = 1;
  int first = 0;
  int spacing = 1;

  // For a cluster that has no other purpose.
  static TILEGEMM_DEVICE ClusterSum among(int blocks) {
    if (!arch::has_clusters || blocks == 1) return {};
    return {static_cast<int>(static_cast<unsigned>(arch::opaque(arch::block_index())) % static_cast<unsigned>(blocks)),
            blocks};
  }

  [[nodiscard]] TILEGEMM_DEVICE int cluster_index() const {
    return parts == 1 ? arch::block_index()
                      : static_cast<int>(static_cast<unsigned>(arch::opaque(arch::block_index())) /
                                         static_cast<unsigned>(parts));
  }

  // Replaces `count` of this block's sums by their totals, added in the order of the parts. No other block may do so
  // with the same ones. A thread has Vectors times four loads in flight.
  template <class Team, int Vectors = 1, class Sum>
  TILEGEMM_DEVICE void gather(Sum* sums, int count) const {
    constexpr int width = vector_bytes / bytes_of<Sum>;
    constexpr int step = Team::size * width;
    constexpr int together = 4;
    using Vector = Array<Sum, width>;
    TILEGEMM_NO_UNROLL
    for (int at = Team::member_afresh() * width; at < count; at += Vectors * step) {
      Vector totals[Vectors] = {};
      TILEGEMM_NO_UNROLL
      for (int done = 0; done < parts; done += together) {
        Vector loaded[together * Vectors] = {};
        TILEGEMM_UNROLL
        for (int i = 0; i < together * Vectors; ++i) {
          const int from = done + i / Vectors;
          const int mine = at + i % Vectors * step;
          if (from < parts && mine < count)
            loaded[i] = arch::bit_cast<Vector>(arch::load_from_block(sums + mine, first + from * spacing));
        }
        TILEGEMM_UNROLL
        for (int i = 0; i < together * Vectors * width; ++i)
          totals[i / width % Vectors][i % width] += loaded[i / width][i % width];
      }
      TILEGEMM_UNROLL
      for (int i = 0; i < Vectors; ++i) {
        if (at + i * step < count) arch::store_array(sums + at + i * step, totals[i]);
      }
    }
  }
};

}  // namespace tilegemm::detail
