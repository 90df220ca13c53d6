// The main loop of the simt and mma engines: a team takes a tile, runs it through the pipeline, and stages its sums
// for the sink.
#pragma once

#include "tilegemm/engine/params.hpp"
#include "tilegemm/tile/pipeline.cuh"
#include "tilegemm/tile/staging_tile.cuh"

namespace tilegemm::detail {

template <class Tile, class BlockProduct, class Scheduler, class A, class B, class Sink>
struct MultistageKernel {
  using Params = GlobalParams<Scheduler, A, B, Sink>;
  using Sum = ScalarOf<typename A::Element>;
  using Workers = Team<Tile::threads>;
  using Stages = Pipeline<Tile, BlockProduct, Workers>;

  // The sums leave through the stages' memory, as many slabs at a time as fit.
  static constexpr int slab_rows = BlockProduct::slab_rows;
  static constexpr int slabs = Tile::m / slab_rows;
  static constexpr int staged_slabs =
      largest_divisor(slabs, max(Stages::shared_bytes / (slab_rows * Tile::n * bytes_of<Sum>), 1));
  using Staging = StagingTile<Sum, staged_slabs * slab_rows, Tile::n>;

  static constexpr Target needs = BlockProduct::needs;
  // One-warp teams never wait for each other, so several share a block, each with its own tiles.
  static constexpr int team_bytes = round_up(max(Stages::shared_bytes, Staging::bytes), 128);
  static constexpr int teams = Workers::size == warp_size && team_bytes <= 12 * 1024 ? 4 : 1;
  static constexpr int threads = teams * Workers::size;
  static constexpr int shared_bytes = teams * team_bytes;
  static constexpr int blocks_per_sm = blocks_that_fit(threads, BlockProduct::registers, shared_bytes);
  static constexpr KernelTraits traits{needs, BlockProduct::throughput, shared_bytes, blocks_per_sm, teams};

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const int team = teams > 1 ? arch::thread_index() / warp_size : 0;
    const int worker = arch::block_index() * teams + team;
    shared += team * team_bytes;
    for (int64_t round = 0; worker < params.scheduler.workers(); ++round) {
      const Work work = params.scheduler.template next<Workers>(worker, round, shared);
      if (work.steps == Work::no_more) break;
      arch::wait_for_previous_kernel();
      if (!work.exists) continue;
      BlockProduct product(Workers::member_afresh());
      if (work.steps > 0) Stages::accumulate(params.a, params.b, work, product, shared);
      write_out(params.sink, work, product, shared);
    }
  }

 private:
  static TILEGEMM_DEVICE void write_out(const Sink& sink, const Work& work, const BlockProduct& product, char* shared) {
    constexpr int turns = slabs / staged_slabs;
    const Staging staging{reinterpret_cast<Sum*>(shared)};
    // Not unrolled, so that the code for storing exists once.
    TILEGEMM_NO_UNROLL
    for (int i = 0; i < turns && work.row + i * Staging::rows < sink.c.rows; ++i) {
      with_constant<turns>(i, [&](int constant) {
        TILEGEMM_UNROLL
        for (int s = 0; s < staged_slabs; ++s) product.lay_out(staging, s * slab_rows, constant * staged_slabs + s);
      });
      Workers::sync();
      sink.template store<Workers>(work, staging, i * Staging::rows, 0);
      Workers::sync();
    }
  }
};

}  // namespace tilegemm::detail
