// The main loop of the simt and mma engines: a team takes a tile, runs it through the pipeline, and stages its sums
// for the sink.
#pragma once

#include "tilegemm/engine/params.hpp"
#include "tilegemm/tile/cluster_sum.cuh"
#include "tilegemm/tile/pipeline.cuh"
#include "tilegemm/tile/staging_tile.cuh"

namespace tilegemm::detail {

template <class Tile, class BlockProduct, class Scheduler, class A, class B, class Sink>
struct MultistageKernel {
  using Params = GlobalParams<Scheduler, A, B, Sink>;
  using Sum = typename Sink::Scalar;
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
  // A kernel that is short of registers parks its work in shared memory during the main loop.
  static constexpr bool parks_work =
      teams == 1 && BlockProduct::registers > 200 && team_bytes + 128 <= max_shared_bytes;
  static constexpr int shared_bytes = teams * team_bytes + (parks_work ? 128 : 0);
  static constexpr int blocks_per_sm = blocks_that_fit(threads, BlockProduct::registers, shared_bytes);
  // Shares of a staging tile are whole vectors, in rows that keep their swizzle.
  static constexpr bool sums_in_clusters = (Workers::size > warp_size) && Staging::rows % cluster_share_rows == 0;
  // Chunks are for whole warps, and hold whole pairs.
  static constexpr bool makes_strips = Workers::size >= warp_size && Tile::n % 2 == 0;
  static constexpr KernelTraits traits{.needs = needs,
                                       .throughput = BlockProduct::throughput,
                                       .shared_bytes = shared_bytes,
                                       .blocks_per_sm = blocks_per_sm,
                                       .teams = teams,
                                       .sums_in_clusters = sums_in_clusters,
                                       .reads_interleaved = makes_strips,
                                       .strips = {makes_strips ? gcd(Staging::rows, chunk_rows) : 0, chunk_cols}};

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const int team = teams > 1 ? arch::thread_index() / warp_size : 0;
    const int blocks = sums_in_clusters ? params.cluster_k : 1;
    shared += team * team_bytes;
    for (int64_t round = 0;; ++round) {
      const int worker = ClusterSum::among(blocks).cluster_index() * teams + team;
      if (worker >= params.scheduler.workers()) break;
      Work work = params.scheduler.template next<Workers>(worker, round, shared);
      if (work.steps == Work::no_more) break;
      if (blocks > 1) work.keep_part(ClusterSum::among(blocks).part, blocks);
      arch::wait_for_previous_kernel();
      if (!work.exists) continue;
      const auto& own = seen_by(work, params);
      const auto prefetch = [&] { own.sink.template prefetch<Workers>(work, Tile::m, Tile::n); };
      BlockProduct product(Workers::member_afresh());
      if (work.steps > 0) {
        if constexpr (requires { product.start(own.a, own.b, work); }) product.start(own.a, own.b, work);
        Parked& parked = *reinterpret_cast<Parked*>(shared + team_bytes);
        if (parks_work && Workers::member_afresh() == 0) parked = {work, round};
        Stages::accumulate(own.a, own.b, work, product, shared, prefetch);
        if constexpr (parks_work) {
          work = parked.work;
          round = parked.round;
        }
        finish(own, work, product);
      }
      write_out(own.sink, work, product, blocks, shared);
    }
  }

 private:
  struct Parked {
    Work work;
    int64_t round;
  };

  static TILEGEMM_DEVICE void finish(const Params& params, const Work& work, BlockProduct& product) {
    if constexpr (requires { product.finish(params.a, params.b, work); }) product.finish(params.a, params.b, work);
    if constexpr ((A::needs_repair || B::needs_repair) && !std::is_integral_v<Sum>) {
      const Repair<decltype(params.a.entries()), decltype(params.b.entries())> repair{params.a.entries(),
                                                                                      params.b.entries()};
      repair(product, work, Tile::k,
             {static_cast<int>(params.sink.c.rows - work.row), static_cast<int>(params.sink.c.cols - work.col)});
    }
  }

  static TILEGEMM_DEVICE void write_out(const Sink& sink, const Work& work, const BlockProduct& product, int blocks,
                                        char* shared) {
    constexpr int turns = slabs / staged_slabs;
    const Staging staging{reinterpret_cast<Sum*>(shared)};
    // Not unrolled, so that the code for storing exists once.
    TILEGEMM_NO_UNROLL
    for (int i = 0; i < turns && work.row + i * Staging::rows < sink.c.rows; ++i) {
      with_constant<turns>(i, [&](int constant) {
        TILEGEMM_UNROLL
        for (int s = 0; s < staged_slabs; ++s) product.lay_out(staging, s * slab_rows, constant * staged_slabs + s);
      });
      Range rows{0, Staging::rows};
      if (blocks > 1) rows = gather_share(staging, sink.c.rows - work.row - i * Staging::rows, blocks);
      Workers::sync();
      sink.template store<Workers>(work, Staging{staging.sums + rows.first * Staging::cols},
                                   i * Staging::rows + rows.first, 0, rows.count);
      if (blocks > 1) ClusterSum::wait_for_readers();
      Workers::sync();
    }
  }

  // Leaves the cluster's totals in this block's share of the rows.
  static TILEGEMM_DEVICE Range gather_share(const Staging& staging, int64_t rows_left, int blocks) {
    const ClusterSum cluster = ClusterSum::among(blocks);
    Work share{.steps = ceil_div(static_cast<int>(min<int64_t>(rows_left, Staging::rows)), cluster_share_rows)};
    share.keep_part(cluster.part, blocks);
    const Range rows{cluster_share_rows * share.first_step, cluster_share_rows * share.steps};
    cluster.gather<Workers>(staging.sums + rows.first * Staging::cols, rows.count * Staging::cols);
    return rows;
  }
};

}  // namespace tilegemm::detail
