// The wgmma engine's main loop for products of a few waves, in which a block computes one tile and ends. Such a product
// waits for every instruction before its first load and after its last step, so there are few of them. Two producer
// warps, one for each input, fill the stages through the TMA. Rows and columns are the instruction's.
#pragma once

#include "tilegemm/arch/instructions.cuh"
#include "tilegemm/engine/wgmma/lean_layout.hpp"
#include "tilegemm/epilogue/lean/box_writer.cuh"
#include "tilegemm/epilogue/lean/patch_writer.cuh"
#include "tilegemm/epilogue/lean/register_writer.cuh"
#include "tilegemm/epilogue/sinks.cuh"
#include "tilegemm/tile/ring.cuh"
#include "tilegemm/tile/tma_loader.cuh"
#include "tilegemm/tile/wgmma_product.cuh"

namespace tilegemm::detail {

// TmaLoader's work, with all that is the same for every tile done by the host.
template <Major M>
struct LeanLoader {
  const arch::TensorMap& map;
  int plane;
  int line;
  int first_row;
  int lines;
  uint16_t sharers;

  [[nodiscard]] TILEGEMM_DEVICE int arriving_rows() const { return lines; }

  TILEGEMM_DEVICE void load(uint32_t tile, int k, int /*plane*/, uint32_t barrier) const {
    tile += first_row * swizzle_bytes;
    if constexpr (M == Major::k) {
      arch::load_box(tile, map, {k, line + first_row, plane}, barrier, sharers);
    } else {
      TILEGEMM_NO_UNROLL
      for (int offset = 0; offset < lines; offset += box_side)
        arch::load_box(tile + offset * swizzle_bytes, map, {line + offset, k + first_row, plane}, barrier, sharers);
    }
  }
};

template <IsWgmmaProduct BlockProduct, IsSink Sink>
struct LeanKernel {
  using Tile = typename BlockProduct::Tile;

  static constexpr Target needs = arch::hopper;
  static constexpr int threads = LeanLayout(Tile::spec).threads;
  static constexpr int blocks_per_sm = LeanLayout(Tile::spec).blocks_per_sm;

  // lean_launch.hpp lays these out.
  struct Params {
    TmaSource a;
    TmaSource b;
    arch::TensorMap c_maps[2];
    LeanLaunch launch;
    typename BlockProduct::Params product;
    LeanOutput output;
    DeviceMatrix<const typename Sink::Out> addend;
    Sink sink;
  };

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const arch::ClusterPlace place = arch::cluster_place();
    const int warp = arch::uniform(static_cast<int>(static_cast<unsigned>(arch::thread_index()) / warp_size));
    // Without this every step would work the address out again, from a register that is slow to read.
    shared = static_cast<char*>(arch::shared_pointer(arch::uniform(static_cast<int>(arch::shared_address(shared)))));
    if (warp == Tile::consumer_warps) {
      produce<true>(params, place, shared);
    } else if (warp > Tile::consumer_warps) {
      produce<false>(params, place, shared);
    } else {
      consume(params, place, shared, warp);
    }
  }

 private:
  static constexpr bool has_registers = has_register_exit(Tile::spec);
  static constexpr bool has_boxes = Sink::is_bare && sizeof(typename Sink::Out) == 2;

  static TILEGEMM_DEVICE Work work_at(const LeanLaunch& launch, const arch::ClusterPlace& place) {
    const LeanShare& share = launch.shares[place.rank];
    return {.row = (launch.is_a_along_x ? place.x : place.y) * launch.cluster_lines[0] + share.first_lines[0],
            .col = (launch.is_a_along_x ? place.y : place.x) * launch.cluster_lines[1] + share.first_lines[1],
            .batch = launch.first_batch + static_cast<int>(place.z),
            .first_step = share.first_step,
            .steps = share.steps};
  }

  static TILEGEMM_DEVICE StageRing stages_in(char* shared, const LeanLaunch& launch, const LeanShare& share) {
    return {Ring(arch::shared_address(shared) + LeanLayout::stage_barriers_at, launch.stages),
            shared + LeanLayout::stages_at, stage_bytes_of<Tile>(launch.plane_bytes), share.part * launch.sharers,
            launch.sharers};
  }

  // One lane makes one barrier at a time, so each of four warps takes a quarter of the stages that there may be.
  static TILEGEMM_DEVICE void create_barriers(const LeanLaunch& launch, uint32_t shared, int warp) {
    if (!arch::is_elected()) return;
    constexpr int each = max_wgmma_stages / 4;
    if (warp < 4) {
      Ring(shared + LeanLayout::stage_barriers_at + warp * each * Ring::slot_bytes, each)
          .template create_barriers<each>(2, Tile::consumer_warps * launch.sharers);
    }
    arch::init_barrier(shared + LeanLayout::writer_barriers_at + 8 * warp, 1);
    arch::publish_barriers();
  }

  template <bool OfA>
  static TILEGEMM_DEVICE void produce(const Params& params, const arch::ClusterPlace& place, char* shared) {
    constexpr int side = OfA ? 0 : 1;
    const TmaSource& source = OfA ? params.a : params.b;
    // The first load waits for its map longer than for anything else.
    if (arch::is_elected()) arch::prefetch(source.map);
    const LeanLaunch& launch = params.launch;
    const LeanShare& share = launch.shares[place.rank];
    const Work work = work_at(launch, place);
    const LeanLoader<OfA ? Tile::a_major : Tile::b_major> loader{
        source.of_batch(work.batch),
        source.plane_of(work.batch),
        static_cast<int>(OfA ? work.row : work.col) - source.first_line,
        share.first_rows[side],
        launch.arriving_lines[side],
        share.sharers[side]};
    StageRing stages = stages_in(shared, launch, share);
    arch::sync_branches<threads>();
    // Under synccheck an arrival waits for the block's other warps, so it must not come before their barrier.
    if (launch.sharers > 1) {
      arch::arrive_in_cluster();
      arch::wait_for_cluster();
    }
    arch::wait_for_previous_kernel(false);
    source.acquire(work.batch);
    if (work.steps == 0) return;
    BlockProduct::before_loading(params.product, OfA, work);
    load_step<Tile, OfA>(loader, stages, launch.plane_bytes, work.first_step);
    TILEGEMM_NO_UNROLL
    for (int step = work.first_step + 1; step < work.first_step + work.steps; ++step) {
      stages.wait_until_empty();
      load_step<Tile, OfA>(loader, stages, launch.plane_bytes, step);
    }
  }

  static TILEGEMM_DEVICE void consume(const Params& params, const arch::ClusterPlace& place, char* shared, int warp) {
    const LeanLaunch& launch = params.launch;
    const LeanShare& share = launch.shares[place.rank];
    create_barriers(launch, arch::shared_address(shared), warp);
    arch::sync_warp();
    arch::sync_branches<threads>();
    // The compiler moves nothing from beyond this branch to before the barrier, for which the first load waits.
    if (launch.meets_at_start) arch::arrive_in_cluster();

    const Work whole = work_at(launch, place);
    const LeanOutput& output = params.output;
    const Cell end{Tile::swapped ? params.sink.c.cols : params.sink.c.rows,
                   Tile::swapped ? params.sink.c.rows : params.sink.c.cols};
    const Round work{whole, used_of(Tile::rows, whole.row, end.row),
                     used_of(Tile::narrows ? output.width : Tile::cols, whole.col, end.col)};
    const WarpTile<Tile, Sink> tile{
        params.sink, output, work, shared, arch::shared_address(shared) + LeanLayout::writer_barriers_at, warp};
    const StageRing stages = stages_in(shared, launch, share);
    if (launch.sharers > 1) arch::wait_for_cluster();

    if constexpr (has_registers) {
      if (output.exit == LeanExit::registers) {
        RegisterWriter<Tile, Sink> writer(tile);
        return multiply<min(Tile::cols, max_register_exit_cols)>(
            params, work, stages, warp, [&] { writer.prepare(); }, [&](const auto& sums) { writer.store(sums); });
      }
    }
    PatchWriter<Tile, Sink> patches(
        tile, params.addend,
        {share.part, launch.parts, static_cast<int>(place.rank) & (launch.sharers - 1), launch.sharers});
    const auto with_writer = [&]([[maybe_unused]] const auto& of_boxes, const auto& of_patches) {
      if constexpr (has_boxes) {
        if (output.exit == LeanExit::boxes) return of_boxes(BoxWriter<Tile, Sink>(tile, params.c_maps));
      }
      of_patches();
    };
    multiply<Tile::cols>(
        params, work, stages, warp,
        [&] { with_writer([](const auto& boxes) { boxes.prepare(); }, [&] { patches.prepare(); }); },
        [&](const auto& sums) {
          with_writer([&](const auto& boxes) { boxes.store(sums); },
                      [&] { patches.store(sums, launch.meets_at_start && launch.sharers == 1); });
        });
  }

  // How many of the `lines` from `first` on lie before `end`. A cluster's last block may begin beyond 2^31.
  static TILEGEMM_DEVICE int16_t used_of(int lines, int64_t first, int end) {
    return static_cast<int16_t>(
        clamp(static_cast<int>(static_cast<uint32_t>(end) - static_cast<uint32_t>(first)), 0, lines));
  }

  template <int Widest, class Prepare, class Store>
  static TILEGEMM_DEVICE void multiply(const Params& params, const Round& work, StageRing stages, int warp,
                                       const Prepare& prepare, const Store& store) {
    BlockProduct product;
    product.fence_accumulators();
    arch::wait_for_previous_kernel(params.launch.lets_next_start);
    product.start(params.product, work, warp);
    prepare();
    // What lies outside C is worth no time.
    const int width = Tile::row_of(warp) < work.used_rows ? work.used_cols : 0;
    with_width<Tile, Tile::narrows ? width_step : Widest, Widest>(width, [&]<int Width>() {
      run_steps<Width>(params, work, product, stages, warp);
      product.fence_accumulators();
    });
    product.finish(params.product, work, warp);
    store(product.sums[0]);
  }

  // A stage is released only if it will be filled again, so no block arrives at a barrier of one that has ended.
  template <int Width>
  static TILEGEMM_DEVICE void run_steps(const Params& params, const Round& work, BlockProduct& product,
                                        StageRing& stages, int warp) {
    const int refilled = max(work.steps - stages.slots(), 0);
    uint32_t previous = 0;
    TILEGEMM_NO_UNROLL
    for (int step = 0; step < work.steps; ++step) {
      const auto release_previous = [&] { stages.release(previous, step > 0 && step <= refilled); };
      product.before_waiting();
      stages.wait_until_full();
      const uint32_t tiles = arch::shared_address(stages.stage());
      if constexpr (!BlockProduct::overlaps_steps) {
        arch::wait_for_wgmma_groups<0>();
        release_previous();
      }
      product.template begin_step<Width>(params.product, work, tiles + Tile::row_of(warp) * swizzle_bytes,
                                         tiles + Tile::a_bytes, plane_bytes_of<Tile>(params.launch.plane_bytes), warp);
      if constexpr (BlockProduct::overlaps_steps) {
        arch::wait_for_wgmma_groups<1>();
        release_previous();
      }
      previous = stages.empty_barrier();
      stages.advance();
    }
    arch::wait_for_wgmma_groups<0>();
  }
};

template <class BlockProduct, Signature S, class Links>
using LeanOf = LeanKernel<BlockProduct, SinkOf<S, Links>>;

}  // namespace tilegemm::detail
