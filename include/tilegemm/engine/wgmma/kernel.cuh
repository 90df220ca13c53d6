// The wgmma engine's main loop. Two producer warps, one for each input, keep a ring of stages filled through the TMA,
// and the first also asks the scheduler. One or two consumer warpgroups multiply and store. The blocks of a cluster
// work on one tile of the schedule.
#pragma once

#include "tilegemm/engine/wgmma/layout.hpp"
#include "tilegemm/epilogue/tma_writer.cuh"
#include "tilegemm/tile/diagonal.cuh"
#include "tilegemm/tile/ring.cuh"
#include "tilegemm/tile/tma_loader.cuh"

namespace tilegemm::detail {

template <class BlockProduct, class Scheduler, class A, class B, class Sink>
struct WgmmaKernel : WgmmaLayout<typename BlockProduct::Tile> {
  using Tile = typename BlockProduct::Tile;
  using L = WgmmaLayout<Tile>;

  struct Params {
    A a;
    B b;
    Policy::Grid cluster;
    Scheduler scheduler;
    typename BlockProduct::Params product;
    TmaSink<Sink> output;
  };

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const int warp = arch::uniform(arch::thread_index() / warp_size);

    const int blocks = params.cluster.m * params.cluster.n;
    Stages stages(arch::shared_address(shared) + L::stage_barriers_at);
    Works works(arch::shared_address(shared) + L::work_barriers_at);
    if (arch::thread_index() == Tile::consumers) {
      if (params.a.k > 0) {
        arch::prefetch(params.a.map);
        arch::prefetch(params.b.map);
      }
      stages.create_barriers(2, Tile::consumer_warps * blocks);
      works.create_barriers(warp_size, Tile::consumers + warp_size);
      arch::publish_barriers();
    }
    arch::sync_block();
    if (blocks > 1) arch::sync_cluster();

    if (warp >= Tile::consumer_warps) {
      if constexpr (L::trades_registers) arch::shrink_registers<40>();
      if (warp == Tile::consumer_warps) produce<true>(params, shared, stages, works);
      if (warp == Tile::consumer_warps + 1) produce<false>(params, shared, stages, works);
    } else {
      if constexpr (L::trades_registers) arch::grow_registers<232>();
      consume(params, shared, stages, works, warp);
    }
  }

 private:
  using Stages = Ring<Tile::stages>;
  using Works = Ring<L::work_slots>;
  using Writer = TmaWriter<Tile, Sink>;

  static TILEGEMM_DEVICE Work* rounds_in(char* shared, const Works& works) {
    return reinterpret_cast<typename L::Rounds*>(shared + L::work_at)[works.slot()];
  }

  // A block's place in its cluster. The sides are 1, 2 or 4, and half of each of those is its logarithm.
  struct Place {
    int rank;
    int down;
    int across;
    int worker;

    TILEGEMM_DEVICE explicit Place(Policy::Grid cluster)
        : rank(arch::block_index() & (cluster.m * cluster.n - 1)),
          down(rank & (cluster.m - 1)),
          across(rank >> cluster.m / 2),
          worker(arch::block_index() >> (cluster.m / 2 + cluster.n / 2)) {}
  };

  // Each lane works out one round.
  static TILEGEMM_DEVICE void announce_rounds(const Params& params, const Place& place, int64_t first, Work* rounds,
                                              const Works& works) {
    const int lane = Team<warp_size>::member();
    works.wait_until_empty();
    if (lane < L::rounds_per_slot) {
      Work work = params.scheduler.template next<Team<1>>(place.worker, first + lane, nullptr);
      work.move_within_tile(place.down * Tile::rows, place.across * Tile::cols);
      rounds[lane] = work;
    }
    // The other warps touch global memory only once they have work.
    arch::wait_for_previous_kernel();
    arch::arrive(works.full_barrier());
    arch::sync_warp();
  }

  // One thread can start a copy every hundred clocks or so, which is too slow for both inputs of a small tile.
  template <bool OfA>
  static TILEGEMM_DEVICE void produce(const Params& params, char* shared, Stages stages, Works works) {
    const Policy::Grid cluster = params.cluster;
    const Place place(cluster);
    const TmaSource& input = OfA ? static_cast<const TmaSource&>(params.a) : params.b;
    using Loader =
        std::conditional_t<OfA, typename A::template Loader<Tile::rows>, typename B::template Loader<Tile::cols>>;
    const Loader loader = OfA ? Loader(input, place.rank, place.across, cluster.n, cluster.m)
                              : Loader(input, place.rank, place.down, cluster.m, 1);

    const auto load = [&](const Work& work) {
      const int first_plane = work.batch * input.planes_per_batch;
      const int64_t line = OfA ? work.row : work.col;
      const int lines = loader.arriving_lines(line);
      const int end = work.first_step + work.steps;
      BlockProduct::prefetch(params.product, OfA, work);
      TILEGEMM_NO_UNROLL
      for (int step = work.first_step; step < end; ++step, stages.advance()) {
        stages.wait_until_empty();
        arch::arrive_expecting(stages.full_barrier(), lines * Tile::planes * swizzle_bytes);
        uint32_t tile = arch::shared_address(shared) + stages.slot() * Tile::stage_bytes + (OfA ? 0 : Tile::a_bytes);
        TILEGEMM_UNROLL
        for (int plane = 0; plane < Tile::planes; ++plane, tile += Tile::plane_bytes) {
          loader.load(tile, line, lines, step * Tile::depth, first_plane + plane, stages.full_barrier());
        }
      }
    };

    for (int64_t round = 0;; round += L::rounds_per_slot, works.advance()) {
      Work* const rounds = rounds_in(shared, works);
      if constexpr (OfA) {
        announce_rounds(params, place, round, rounds, works);
      } else {
        works.wait_until_full();
      }
      if (arch::is_elected()) {
        TILEGEMM_NO_UNROLL
        for (int i = 0; i < L::rounds_per_slot && rounds[i].steps != Work::no_more; ++i) load(rounds[i]);
      }
      arch::sync_warp();
      if (rounds[L::rounds_per_slot - 1].steps == Work::no_more) break;
      if constexpr (!OfA) arch::arrive(works.empty_barrier());
    }

    // The other blocks arrive at this one's barriers, so it stays until they have.
    if (OfA && cluster.m * cluster.n > 1 && arch::is_elected()) {
      for (int i = 0; i < Tile::stages; ++i, stages.advance()) stages.wait_until_empty();
    }
  }

  static TILEGEMM_DEVICE void consume(const Params& params, char* shared, Stages stages, Works works, int warp) {
    Writer writer(shared + L::staging_at + warp * staging_bytes_per_warp);
    BlockProduct::open(warp);
    works.wait_until_full();
    for (int round = 0;; ++round) {
      if (round == L::rounds_per_slot) {
        round = 0;
        arch::arrive(works.empty_barrier());
        works.advance();
        works.wait_until_full();
      }
      const Work& work = rounds_in(shared, works)[round];
      if (arch::uniform(work.steps) == Work::no_more) break;
      if (arch::uniform(work.exists) == 0) continue;
      BlockProduct product;
      accumulate(params, work, product, writer, shared, stages, warp);
      if (product.finish(params.product, work, warp))
        writer.store(params.output, work, warp / 4 * Tile::rows_per_warpgroup + warp % 4 * 16, product.sums);
    }
    BlockProduct::close(warp);
    writer.close(params.output);
  }

  static TILEGEMM_DEVICE void accumulate(const Params& params, const Work& work, BlockProduct& product, Writer& writer,
                                         char* shared, Stages& stages, int warp) {
    constexpr int in_flight = BlockProduct::steps_in_flight;
    constexpr bool masks = A::masked || B::masked;
    const int lane = Team<warp_size>::member();
    const auto release = [&](uint32_t barrier) {
      arch::arrive_in_block_if(lane < params.cluster.m * params.cluster.n, barrier, lane);
    };
    UnmaskedSteps unmasked;
    if constexpr (masks) {
      unmasked.narrow(params.a.mask, work.row, Tile::rows, Tile::depth);
      unmasked.narrow(params.b.mask, work.col, Tile::cols, Tile::depth);
    }

    const int first = arch::uniform(work.first_step);
    const int end = first + arch::uniform(work.steps);
    uint32_t previous = 0;
    TILEGEMM_NO_UNROLL
    for (int step = first; step < end; ++step, stages.advance()) {
      stages.wait_until_full();
      char* const stage = shared + stages.slot() * Tile::stage_bytes;
      if constexpr (masks) {
        if (arch::uniform(unmasked.has(step)) == 0)
          mask_stage<Tile>(stage, params.a, params.b, work, step * Tile::depth);
      }
      const uint32_t tiles = arch::shared_address(stage);
      product.begin_step(tiles + warp / 4 * Tile::rows_per_warpgroup * swizzle_bytes, tiles + Tile::a_bytes, warp);
      if (step == first + 2) writer.send_held(params.output);
      arch::wait_for_wgmma_groups<in_flight>();
      if (in_flight == 0) release(stages.empty_barrier());
      if (in_flight == 1 && step > first) release(previous);
      previous = stages.empty_barrier();
      product.end_step();
    }
    arch::wait_for_wgmma_groups<0>();
    if (in_flight == 1 && end > first) release(previous);
  }
};

}  // namespace tilegemm::detail
