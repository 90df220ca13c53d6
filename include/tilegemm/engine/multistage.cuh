// The main loop of the simt and mma engines: a team takes a tile, runs it through the pipeline, and stages its sums
// for the sink.
#pragma once

#include "tilegemm/engine/global_params.cuh"
#include "tilegemm/tile/cluster_sum.cuh"
#include "tilegemm/tile/conjugating.cuh"
#include "tilegemm/tile/mma_product.cuh"
#include "tilegemm/tile/pipeline.cuh"
#include "tilegemm/tile/simt_product.cuh"
#include "tilegemm/tile/staging_tile.cuh"

namespace tilegemm::detail {

struct MultistageLayout {
  // The sums leave through the stages' memory, as many slabs at a time as fit.
  int staged_slabs;
  int staged_rows;
  int team_bytes;
  int teams;        // one-warp teams never wait for each other, so several share a block, each with its own tiles
  bool parks_work;  // it keeps its Work in shared memory during the main loop, since it is short of registers
  int shared_bytes;
  int blocks_per_sm;
  bool sums_in_clusters;  // shares of a staging tile are whole vectors, in rows that keep their swizzle

  constexpr MultistageLayout(const TileSpec& tile, const ProductFacts& product, int sum_bytes)
      : staged_slabs(largest_divisor(
            tile.block.m / product.slab_rows,
            max(tile.stages * product.stage_bytes / (product.slab_rows * tile.block.n * sum_bytes), 1))),
        staged_rows(staged_slabs * product.slab_rows),
        team_bytes(round_up(max(tile.stages * product.stage_bytes, staged_rows * tile.block.n * sum_bytes), 128)),
        teams(tile.thread_count() == warp_size && team_bytes <= 12 * 1024 ? 4 : 1),
        parks_work(teams == 1 && product.registers > 200 && team_bytes + 128 <= max_shared_bytes),
        shared_bytes(teams * team_bytes + (parks_work ? 128 : 0)),
        blocks_per_sm(blocks_that_fit(teams * tile.thread_count(), product.registers, shared_bytes)),
        sums_in_clusters(tile.thread_count() > warp_size && staged_rows % cluster_share_rows == 0) {}
};

template <class Tile, IsPipelinedProduct BlockProduct, class Scheduler, class A, class B, class Sink,
          class ParamsType = GlobalParams<Scheduler, A, B, Sink>>
struct MultistageKernel {
  using Params = ParamsType;
  using Sum = typename Sink::Scalar;
  using Workers = Team<Tile::threads>;
  using Stages = Pipeline<Tile, BlockProduct, Workers>;

  static constexpr MultistageLayout layout{Tile::spec(), BlockProduct::facts, bytes_of<Sum>};
  static constexpr int slab_rows = BlockProduct::facts.slab_rows;
  static constexpr int slabs = Tile::m / slab_rows;
  static constexpr int staged_slabs = layout.staged_slabs;
  static constexpr int team_bytes = layout.team_bytes;
  static constexpr int teams = layout.teams;
  static constexpr bool parks_work = layout.parks_work;
  // A product of planes has no register for it in the main loop, and the others none in the epilogue.
  static constexpr bool parks_worker = parks_work && requires(Params params) { params.product; };
  static constexpr bool sums_in_clusters = layout.sums_in_clusters;
  using Staging = StagingTile<Sum, layout.staged_rows, Tile::n>;
  static_assert(Stages::shared_bytes <= team_bytes);

  static constexpr Target needs = BlockProduct::facts.needs;
  static constexpr int threads = teams * Workers::size;
  static constexpr int blocks_per_sm = layout.blocks_per_sm;

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const int team = teams > 1 ? arch::thread_index() / warp_size : 0;
    const int blocks = sums_in_clusters ? params.cluster_k : 1;
    shared += team * team_bytes;
    int worker = 0;
    // No memory holds 2^32 tiles for each worker, and a second register would spill.
    for (uint32_t round = 0;; ++round) {
      if (!parks_worker || round == 0) worker = ClusterSum::among(blocks).cluster_index() * teams + team;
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
        if (parks_work && Workers::member_afresh() == 0) {
          parked.work = work;
          parked.round = round;
          if constexpr (parks_worker) parked.worker = worker;
        }
        if constexpr (requires { params.product; }) {
          Workers::sync();
          product.start(params.product, parks_work ? parked.work : work);
        }
        Stages::accumulate(own.a, own.b, work, product, shared, prefetch);
        if constexpr (parks_work) {
          work = parked.work;
          round = parked.round;
          if constexpr (parks_worker) worker = parked.worker;
        }
        finish(own, work, product);
      }
      if constexpr (requires { params.product; }) {
        if (!product.finish(params.product, work)) {
          // All threads have read the parked work before the next takes its place.
          Workers::sync();
          continue;
        }
      }
      if constexpr (Sink::stores) write_out(own.sink, work, product, blocks, shared);
    }
  }

 private:
  struct Parked {
    Work work;
    uint32_t round;
    int worker;
  };

  static TILEGEMM_DEVICE void finish(const auto& params, const Work& work, BlockProduct& product) {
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

// The kernel on plain inputs.
template <template <class, class, class> class Product, KernelSpec S, class Links,
          class Scheduler = SchedulerOf<S.signature>, class Tile = TileShapeOf<S.tile>, class A = GlobalA<S.signature>,
          class B = GlobalB<S.signature>>
using MultistageOf =
    MultistageKernel<Tile, Conjugating<Product<Tile, A, B>>, Scheduler, A, B, SinkOf<S.signature, Links>>;

// The kernel on planes. The block product derives from MmaPlaneProduct, and its `finish` says whether the sums are to
// be stored.
template <class Product, class Scheduler, class Sink>
using PlaneKernel = MultistageKernel<typename Product::Tile, Product, Scheduler, typename Product::A,
                                     typename Product::B, Sink, PlaneParams<Scheduler, Product, Sink>>;

template <>
struct KernelFamily<Family::simt> {
  template <KernelSpec S, class Links>
  using Kernel = MultistageOf<SimtProduct, S, Links>;
};

template <>
struct KernelFamily<Family::mma> {
  template <KernelSpec S, class Links>
  using Kernel = MultistageOf<MmaProduct, S, Links>;
};

}  // namespace tilegemm::detail
