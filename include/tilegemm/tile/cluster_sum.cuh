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

  // For a cluster whose blocks share nothing but k.
  template <class = void>
  static TILEGEMM_DEVICE ClusterSum among(int blocks) {
    if (!arch::has_clusters || blocks == 1) return {};
    return {static_cast<int>(static_cast<unsigned>(arch::opaque(arch::block_index())) % static_cast<unsigned>(blocks)),
            blocks};
  }

  template <class = void>
  [[nodiscard]] TILEGEMM_DEVICE int cluster_index() const {
    return parts == 1 ? arch::block_index()
                      : static_cast<int>(static_cast<unsigned>(arch::opaque(arch::block_index())) /
                                         static_cast<unsigned>(parts));
  }

  [[nodiscard]] TILEGEMM_DEVICE int rank_of(int other) const { return first + other * spacing; }

  // Every thread of the cluster calls this once it has laid out its sums. It replaces `count` of this block's by their
  // totals, added in the order of the parts. No other block may ask for the same ones.
  template <class Team, class Sum>
  TILEGEMM_DEVICE void gather(Sum* sums, int count) const {
    constexpr int width = vector_bytes / bytes_of<Sum>;
    constexpr int in_flight = 4;
    using Vector = Array<Sum, width>;
    arch::release_to_cluster();
    arch::wait_for_cluster();
    TILEGEMM_NO_UNROLL
    for (int at = Team::member_afresh() * width; at < count; at += Team::size * width) {
      Vector total = {};
      TILEGEMM_NO_UNROLL
      for (int done = 0; done < parts; done += in_flight) {
        Vector loaded[in_flight] = {};
        TILEGEMM_UNROLL
        for (int i = 0; i < in_flight; ++i) {
          if (done + i < parts) loaded[i] = arch::bit_cast<Vector>(arch::load_from_block(sums + at, rank_of(done + i)));
        }
        TILEGEMM_UNROLL
        for (int i = 0; i < in_flight * width; ++i) total[i % width] += loaded[i / width][i % width];
      }
      arch::store_array(sums + at, total);
    }
    arch::release_to_cluster();
  }

  // Every thread calls this after `gather`, and before the block reuses that memory or ends.
  template <class = void>
  static TILEGEMM_DEVICE void wait_for_readers() {
    arch::wait_for_cluster();
  }
};

}  // namespace tilegemm::detail
