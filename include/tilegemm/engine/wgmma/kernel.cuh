// The wgmma engine's main loop. Two producer warps, one for each input, keep a ring of stages filled through the TMA,
// and the first also walks the schedule. One or two consumer warpgroups multiply and store. The blocks of a cluster
// work on one tile of the schedule.
#pragma once

#include "tilegemm/epilogue/tma_writer.cuh"
#include "tilegemm/method/split_half/product.cuh"
#include "tilegemm/tile/diagonal.cuh"
#include "tilegemm/tile/ring.cuh"
#include "tilegemm/tile/tma_loader.cuh"

namespace tilegemm::detail {

template <class Fixed, class Problem>
struct WgmmaKernel : WgmmaLayout<Fixed, Problem> {
  using L = WgmmaLayout<Fixed, Problem>;
  using Params = typename L::Params;
  using Core = std::conditional_t<L::emulated, EmulatedCore<L>, WgmmaProduct<L>>;

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const int warp = arch::uniform(arch::thread_index() / warp_size);

    const int blocks = params.cluster.m * params.cluster.n;
    Stages stages(arch::shared_address(shared) + L::stage_barriers_at);
    Works works(arch::shared_address(shared) + L::work_barriers_at);
    if (arch::thread_index() == L::consumers) {
      if (params.product.problem.shape.k > 0) {
        arch::prefetch(params.a);
        arch::prefetch(params.b);
      }
      stages.create_barriers(2, L::consumer_warps * blocks);
      works.create_barriers(warp_size, L::consumers + warp_size);
      arch::publish_barriers();
    }
    arch::sync_block();
    if (blocks > 1) arch::sync_cluster();

    if (warp >= L::consumer_warps) {
      if constexpr (L::trades_registers) arch::shrink_registers<40>();
      if (warp == L::consumer_warps) produce<true>(params, shared, stages, works);
      if (warp == L::consumer_warps + 1) produce<false>(params, shared, stages, works);
    } else {
      if constexpr (L::trades_registers) arch::grow_registers<232>();
      consume(params, shared, stages, works, warp);
    }
  }

 private:
  using Stages = Ring<L::stages>;
  using Works = Ring<L::work_slots>;

  // The steps of the work past a worker's last.
  static constexpr int no_more = -1;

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
    const Schedule& schedule = params.product.schedule;
    const int lane = Team<warp_size>::member();
    works.wait_until_empty();
    if (lane < L::rounds_per_slot) {
      const int64_t position = schedule.template position<Problem::masked>(place.worker, first + lane);
      Work work = position < schedule.size() ? schedule.template at<Problem::masked>(position) : Work{.steps = no_more};
      work.move_within_tile(place.down * L::rows, place.across * L::cols);
      rounds[lane] = work;
    }
    // The other warps touch global memory only once they have work.
    arch::wait_for_previous_kernel();
    if constexpr (L::emulated) {
      if (lane < L::rounds_per_slot && !params.guard.phase.runs(first + lane, *params.product.verdicts.tally))
        rounds[lane].steps = no_more;
    }
    arch::arrive(works.full_barrier());
    arch::sync_warp();
  }

  // One thread can start a copy every hundred clocks or so, which is too slow for both inputs of a small tile.
  template <bool OfA>
  static TILEGEMM_DEVICE void produce(const Params& params, char* shared, Stages stages, Works works) {
    const Problem& problem = params.product.problem;
    const Policy::Grid cluster = params.cluster;
    const Place place(cluster);
    using Share = InputShare<OfA ? L::a_major : L::b_major, OfA ? L::rows : L::cols>;
    const Share share = OfA ? Share(params.a_boxes, place.rank, place.across, cluster.n, cluster.m)
                            : Share(params.b_boxes, place.rank, place.down, cluster.m, 1);

    const auto load = [&](const Work& work) {
      const int first_plane = (OfA ? problem.a : problem.b).stride == 0 ? 0 : work.batch * L::planes;
      const int64_t line = OfA ? work.row : work.col;
      const int lines = share.arriving_lines(line);
      const int end = work.first_step + work.steps;
      if constexpr (L::emulated) Core::prefetch_scales(OfA ? params.guard.a : params.guard.b, work, line, lines);
      TILEGEMM_NO_UNROLL
      for (int step = work.first_step; step < end; ++step, stages.advance()) {
        stages.wait_until_empty();
        arch::arrive_expecting(stages.full_barrier(), lines * L::planes * swizzle_bytes);
        uint32_t tile = arch::shared_address(shared) + stages.slot() * L::stage_bytes + (OfA ? 0 : L::a_bytes);
        TILEGEMM_UNROLL
        for (int plane = 0; plane < L::planes; ++plane, tile += L::a_bytes + L::b_bytes) {
          share.load(OfA ? params.a : params.b, tile, line, lines, step * L::depth, first_plane + plane,
                     stages.full_barrier());
        }
      }
    };

    for (int64_t round = L::emulated ? params.guard.phase.first_round : 0;;
         round += L::rounds_per_slot, works.advance()) {
      Work* const rounds = rounds_in(shared, works);
      if constexpr (OfA) {
        announce_rounds(params, place, round, rounds, works);
      } else {
        works.wait_until_full();
      }
      if (arch::is_elected()) {
        TILEGEMM_NO_UNROLL
        for (int i = 0; i < L::rounds_per_slot && rounds[i].steps != no_more; ++i) load(rounds[i]);
      }
      arch::sync_warp();
      if (rounds[L::rounds_per_slot - 1].steps == no_more) break;
      if constexpr (!OfA) arch::arrive(works.empty_barrier());
    }

    // The other blocks arrive at this one's barriers, so it stays until they have.
    if (OfA && cluster.m * cluster.n > 1 && arch::is_elected()) {
      for (int i = 0; i < L::stages; ++i, stages.advance()) stages.wait_until_empty();
    }
  }

  static TILEGEMM_DEVICE void consume(const Params& params, char* shared, Stages stages, Works works, int warp) {
    WarpOutput<L> output(shared + L::staging_at + warp * wgmma_staging_bytes_per_warp);
    Core::open(warp);
    works.wait_until_full();
    for (int round = 0;; ++round) {
      if (round == L::rounds_per_slot) {
        round = 0;
        arch::arrive(works.empty_barrier());
        works.advance();
        works.wait_until_full();
      }
      const Work& work = rounds_in(shared, works)[round];
      if (arch::uniform(work.steps) == no_more) break;
      if (arch::uniform(work.exists) == 0) continue;
      Core core;
      accumulate(params, work, core, output, shared, stages, warp);
      if (core.finish(params, work, warp))
        output.store(params, work, warp / 4 * L::rows_per_warpgroup + warp % 4 * 16, core.sums);
    }
    Core::close(warp);
    output.close(params);
  }

  static TILEGEMM_DEVICE void accumulate(const Params& params, const Work& work, Core& core, WarpOutput<L>& output,
                                         char* shared, Stages& stages, int warp) {
    const Shape& shape = params.product.problem.shape;
    const int lane = Team<warp_size>::member();
    const auto release = [&](uint32_t barrier) {
      arch::arrive_in_block_if(lane < params.cluster.m * params.cluster.n, barrier, lane);
    };
    // The halves of emulated inputs are masked already.
    constexpr bool masks = Problem::masked && !L::emulated;
    PlainSteps plain;
    if constexpr (masks) {
      plain.narrow(shape.a, work.row, L::rows, L::depth);
      plain.narrow(shape.b, work.col, L::cols, L::depth);
    }

    const int first = arch::uniform(work.first_step);
    const int end = first + arch::uniform(work.steps);
    uint32_t previous = 0;
    TILEGEMM_NO_UNROLL
    for (int step = first; step < end; ++step, stages.advance()) {
      stages.wait_until_full();
      char* const stage = shared + stages.slot() * L::stage_bytes;
      if constexpr (masks) {
        if (arch::uniform(plain.has(step)) == 0) mask_stage<L>(stage, shape, work, step * L::depth);
      }
      const uint32_t tiles = arch::shared_address(stage);
      core.begin_step(tiles + warp / 4 * L::rows_per_warpgroup * swizzle_bytes, tiles + L::a_bytes, warp);
      if (step == first + 2) output.send_held(params);
      arch::wait_for_wgmma_groups<Core::steps_in_flight>();
      if (Core::steps_in_flight == 0) release(stages.empty_barrier());
      if (Core::steps_in_flight == 1 && step > first) release(previous);
      previous = stages.empty_barrier();
      core.end_step();
    }
    arch::wait_for_wgmma_groups<0>();
    if (Core::steps_in_flight == 1 && end > first) release(previous);
  }
};

}  // namespace tilegemm::detail
