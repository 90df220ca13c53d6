// How the consumers of a cluster that shares k add up their tiles. The blocks take turns at the tile's warps, and the
// others send that warp's sums from their registers to the owner's idle stages.
#pragma once

#include "tilegemm/tile/cluster_sum.cuh"
#include "tilegemm/tile/ring.cuh"
#include "tilegemm/tile/team.cuh"
#include "tilegemm/tile/wgmma_tile.hpp"

namespace tilegemm::detail {

// A ring of one slot: all the stages together.
class SumExchange {
 public:
  TILEGEMM_DEVICE explicit SumExchange(uint32_t barriers) : ring_(barriers, 1) {}

  TILEGEMM_DEVICE void create_barriers(int consumer_warps, int sharers) const {
    ring_.create_barriers(0, 1, consumer_warps, consumer_warps * sharers);
  }

  // A producer calls this after a tile's last step, and may then load again.
  TILEGEMM_DEVICE void wait_until_over() {
    arch::arrive_in_cluster();
    arch::wait_for_cluster();
    ring_.advance();
    ring_.wait_until_empty();
  }

  // Returns whether this block owns the warp, whose sums are then the totals. `used` is the tile's part in C.
  template <class Tile>
  TILEGEMM_DEVICE bool add_up(typename Tile::Sums (&sums)[Tile::strips], const StageRing& stages,
                              const ClusterSum& cluster, int warp, Policy::Grid used) {
    constexpr int per_strip = Tile::strip_cols / 8;
    constexpr int row_bytes = warp_size * vector_bytes;
    arch::arrive_in_cluster();
    // A lane's vectors of four sums.
    int vectors = Tile::strips * per_strip;
    if constexpr (Tile::has_one_strip_a_row) vectors = warp * 16 < used.m ? ceil_div(used.n, 8) : 0;
    const int turn = static_cast<int>(static_cast<unsigned>(warp) / static_cast<unsigned>(cluster.parts));
    const int owner = warp - turn * cluster.parts;
    const bool owns = owner == cluster.part;
    const int senders = cluster.parts - 1;
    const int bytes = vectors * row_bytes;
    const char* inbox = stages.first + turn * senders * bytes + Team<warp_size>::member_afresh() * vector_bytes;
    if (arch::is_elected()) arch::arrive_expecting(ring_.full_barrier(), owns ? senders * bytes : 0);
    const uint32_t barrier = arch::address_in_block(ring_.full_barrier(), cluster.rank_of(owner));
    const uint32_t to = arch::address_in_block(arch::shared_address(inbox), cluster.rank_of(owner)) +
                        (cluster.part - (cluster.part > owner ? 1 : 0)) * bytes;
    arch::wait_for_cluster();

    const auto for_each_vector = [&](const auto& visit) {
      TILEGEMM_UNROLL
      for (int i = 0; i < Tile::strips * per_strip; ++i) {
        if (i < vectors) visit(i * row_bytes, &sums[i / per_strip][i % per_strip * 4]);
      }
    };
    if (!owns) for_each_vector([&](int offset, const float* four) { arch::send_to_block(to + offset, four, barrier); });
    ring_.wait_until_full();
    TILEGEMM_NO_UNROLL
    for (int sender = 0; owns && sender < senders; ++sender, inbox += bytes) {
      for_each_vector([&](int offset, float* four) {
        const auto sent = arch::load_array<4>(reinterpret_cast<const float*>(inbox + offset));
        TILEGEMM_UNROLL
        for (int j = 0; j < 4; ++j) four[j] += sent[j];
      });
    }
    // The TMA must not overwrite what these loads have yet to read.
    arch::publish_shared_writes();
    arch::sync_warp();
    stages.release(ring_.empty_barrier());
    ring_.advance();
    return owns;
  }

 private:
  Ring ring_;
};

}  // namespace tilegemm::detail
