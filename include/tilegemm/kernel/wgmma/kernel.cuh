// The wgmma engine's main loop. One producer warp walks the schedule and keeps a ring of stages filled through the
// TMA; one or two consumer warpgroups multiply and store. The blocks of a cluster work on one tile of the schedule,
// and each loads its part of a shared input for all of them.
#pragma once

#include "tilegemm/kernel/wgmma/diagonal.cuh"
#include "tilegemm/kernel/wgmma/emulated_core.cuh"
#include "tilegemm/kernel/wgmma/input.cuh"
#include "tilegemm/kernel/wgmma/output.cuh"
#include "tilegemm/kernel/wgmma/ring.cuh"

namespace tilegemm::detail {

template <class Fixed, class Problem>
struct WgmmaKernel : WgmmaLayout<Fixed, Problem> {
  using L = WgmmaLayout<Fixed, Problem>;
  using Params = typename L::Params;
  using Core = std::conditional_t<L::emulated, EmulatedCore<L>, WgmmaCore<L>>;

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
      stages.create_barriers(1, L::consumer_warps * blocks);
      works.create_barriers(warp_size, L::consumers);
      arch::publish_barriers();
    }
    arch::sync_block();
    if (blocks > 1) arch::sync_cluster();

    if (warp >= L::consumer_warps) {
      if constexpr (L::trades_registers) arch::shrink_registers<40>();
      if (warp == L::consumer_warps) produce(params, shared, stages, works);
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

  static TILEGEMM_DEVICE void produce(const Params& params, char* shared, Stages stages, Works works) {
    const Schedule& schedule = params.product.schedule;
    const Problem& problem = params.product.problem;
    const Policy::Grid cluster = params.cluster;
    // A cluster's sides are 1, 2 or 4, and half of each of those is its logarithm.
    const int rank = arch::block_index() & (cluster.m * cluster.n - 1);
    const int worker = arch::block_index() >> (cluster.m / 2 + cluster.n / 2);
    const int down = rank & (cluster.m - 1);
    const int across = rank >> cluster.m / 2;
    const InputShare<L::a_major, L::rows> a(params.a_boxes, rank, across, cluster.n, cluster.m);
    const InputShare<L::b_major, L::cols> b(params.b_boxes, rank, down, cluster.m, 1);

    const auto load = [&](const Work& work) {
      const int a_plane = problem.a.stride == 0 ? 0 : work.batch * L::planes;
      const int b_plane = problem.b.stride == 0 ? 0 : work.batch * L::planes;
      const int64_t row = work.row;
      const int64_t col = work.col;
      const int rows = a.arriving_lines(row);
      const int cols = b.arriving_lines(col);
      const int end = work.first_step + work.steps;
      TILEGEMM_NO_UNROLL
      for (int step = work.first_step; step < end; ++step, stages.advance()) {
        stages.wait_until_empty();
        arch::arrive_expecting(stages.full_barrier(), (rows + cols) * L::planes * swizzle_bytes);
        uint32_t tile = arch::shared_address(shared) + stages.slot() * L::stage_bytes;
        TILEGEMM_UNROLL
        for (int plane = 0; plane < L::planes; ++plane, tile += L::a_bytes + L::b_bytes) {
          a.load(params.a, tile, row, rows, step * L::depth, a_plane + plane, stages.full_barrier());
          b.load(params.b, tile + L::a_bytes, col, cols, step * L::depth, b_plane + plane, stages.full_barrier());
        }
      }
    };

    const int lane = Team<warp_size>::member();
    for (int64_t round = lane;; round += L::rounds_per_slot, works.advance()) {
      Work* const rounds = rounds_in(shared, works);
      works.wait_until_empty();
      if (lane < L::rounds_per_slot) {
        const int64_t position = schedule.template position<Problem::masked>(worker, round);
        Work work =
            position < schedule.size() ? schedule.template at<Problem::masked>(position) : Work{.steps = no_more};
        work.move_within_tile(down * L::rows, across * L::cols);
        rounds[lane] = work;
      }
      // Consumers touch global memory only once they have work.
      arch::wait_for_previous_kernel();
      arch::arrive(works.full_barrier());
      arch::sync_warp();
      if (lane == 0) {
        TILEGEMM_NO_UNROLL
        for (int i = 0; i < L::rounds_per_slot && rounds[i].steps != no_more; ++i) load(rounds[i]);
      }
      arch::sync_warp();
      if (rounds[L::rounds_per_slot - 1].steps == no_more) break;
    }

    // The other blocks arrive at this one's barriers, so it stays until they have.
    if (cluster.m * cluster.n == 1 || lane != 0) return;
    for (int i = 0; i < L::stages; ++i, stages.advance()) stages.wait_until_empty();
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
