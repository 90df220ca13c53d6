// The wgmma engine's main loop. Two producer warps, one for each input, keep a ring of stages filled through the TMA,
// and the first also asks the scheduler. With two more, they copy a gathered input. Consumer warpgroups multiply and
// store. The blocks of a cluster work on one tile of the schedule, side by side or along k. Rows and columns are the
// instruction's, which a swapped tile has the other way round from the scheduler and the sink.
#pragma once

#include "tilegemm/arch/instructions.cuh"
#include "tilegemm/engine/global_params.cuh"
#include "tilegemm/engine/wgmma/layout.hpp"
#include "tilegemm/engine/wgmma/lean.cuh"
#include "tilegemm/epilogue/fused/strip_writer.cuh"
#include "tilegemm/epilogue/null_sink.hpp"
#include "tilegemm/epilogue/swapped_writer.cuh"
#include "tilegemm/epilogue/tma_writer.cuh"
#include "tilegemm/tile/diagonal.cuh"
#include "tilegemm/tile/stage_gatherer.cuh"
#include "tilegemm/tile/sum_exchange.cuh"
#include "tilegemm/tile/tma_loader.cuh"
#include "tilegemm/tile/turns.cuh"
#include "tilegemm/tile/wgmma_product.cuh"

namespace tilegemm::detail {

template <IsWgmmaProduct BlockProduct, IsScheduler Scheduler, class A, class B, IsSink Sink>
struct WgmmaKernel {
  using Tile = typename BlockProduct::Tile;
  static constexpr bool gathers = IsGathered<A> || IsGathered<B>;
  static constexpr WgmmaLayout layout{Tile::spec, gathers};
  static constexpr Target needs = arch::hopper;
  static constexpr int threads = layout.threads;
  static constexpr int blocks_per_sm = layout.blocks_per_sm;

  // launch.hpp lays these out.
  struct Params {
    A a;
    B b;
    Policy::Grid cluster;
    int cluster_k;
    int width;  // of a block's tile
    int stages;
    int plane_bytes;
    bool has_map_arrays;
    Scheduler scheduler;
    typename BlockProduct::Params product;
    TmaSink<Sink> output;
  };

  // A short product waits for all of this, so the consumers set up while the producer schedules.
  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const int warp = arch::uniform(arch::thread_index() / warp_size);
    const Place place(params);
    const uint32_t address = arch::shared_address(shared);
    const StageRing stages{Ring(address + layout.stage_barriers_at, params.stages), shared + layout.stages_at,
                           stage_bytes_of<Tile>(params.plane_bytes), place.sum.part * place.sum.spacing,
                           place.sum.spacing};
    const Ring works(address + layout.work_barriers_at, WgmmaLayout::work_slots);
    if (warp < Tile::consumer_warps && arch::is_elected()) {
      if (warp == 0 && params.a.k > 0) arch::prefetch(params.a.map);
      if (warp == 1 && params.a.k > 0) arch::prefetch(params.b.map);
      if (warp == 2 && params.output.mapped != MappedBoxes::none) arch::prefetch(params.output.c.map);
      if (warp == 3 && params.output.has_tail) arch::prefetch(params.output.tail);
      stages.create_barriers(warp, Tile::consumer_warps, layout.stage_arrivals, Tile::consumer_warps * stages.sharers);
      works.create_barriers(Tile::consumer_warps - 1 - warp, Tile::consumer_warps, warp_size,
                            Tile::teams * Tile::consumers + (layout.producers - 1) * warp_size);
      if (warp == 1 && params.cluster_k > 1) exchange_in(shared).create_barriers(Tile::consumer_warps, stages.sharers);
      arch::publish_barriers();
    }
    arch::sync_warp();
    const auto wait_for_barriers = [&] {
      arch::sync_branches<layout.threads>();
      if (stages.sharers > 1) arch::wait_for_cluster();
    };
    if (stages.sharers > 1) arch::arrive_in_cluster();

    if (warp >= layout.consumer_warps) {
      if constexpr (layout.trades_registers) arch::shrink_registers<layout.producer_registers>();
      if (warp == layout.consumer_warps) {
        produce<true>(params, place, shared, stages, works, wait_for_barriers);
      } else {
        wait_for_barriers();
        if (gathers || warp == layout.consumer_warps + 1) produce<false>(params, place, shared, stages, works, [] {});
      }
    } else {
      if constexpr (layout.trades_registers) arch::grow_registers<layout.consumer_registers>();
      wait_for_barriers();
      consume(params, place, shared, stages, works, warp);
    }
  }

 private:
  using UprightWriter = std::conditional_t<Sink::is_mapped, TmaWriter<Tile, Sink>, StripWriter<Tile, Sink>>;
  using Writer = std::conditional_t<!Sink::stores, NullWriter,
                                    std::conditional_t<Tile::swapped, SwappedWriter<Tile, Sink>, UprightWriter>>;
  // A fused sink fetches nothing through the stages. Masking a stage takes both warpgroups at once.
  static constexpr bool staggers = Sink::stores && !Sink::is_mapped && Tile::warpgroups == 2 &&
                                   BlockProduct::overlaps_steps && !A::masked && !B::masked;
  using Turns = std::conditional_t<Tile::teams == 2, PingPong, std::conditional_t<staggers, Stagger, NoTurns>>;

  template <class Input, bool IsA>
  using GathererOf =
      std::conditional_t<IsGathered<Input>, StageGatherer<Tile, IsA, cut_by<Scheduler> == Cut::k>, NoGatherer>;

  // What a sink reads is prefetched this many steps before the end: soon enough to arrive, and late enough to stay.
  static constexpr int prefetch_steps = 12;

  static TILEGEMM_DEVICE int width_of(const Params& params) { return Tile::narrows ? params.width : Tile::cols; }

  static TILEGEMM_DEVICE Round* rounds_in(char* shared, const Ring& works) {
    return reinterpret_cast<WgmmaLayout::Rounds*>(shared + layout.work_at)[works.slot()];
  }

  static TILEGEMM_DEVICE SumExchange exchange_in(char* shared) {
    return SumExchange(arch::shared_address(shared) + layout.exchange_barriers_at);
  }

  static TILEGEMM_DEVICE Work oriented(const Work& work) { return Tile::swapped ? work.transposed() : work; }

  static TILEGEMM_DEVICE Policy::Grid oriented(int m, int n) { return {Tile::swapped ? n : m, Tile::swapped ? m : n}; }

  static constexpr Cut cut = cut_by<Scheduler>;
  // A queue is asked only when the tile before has been loaded.
  static constexpr int rounds_per_slot = cuts_c(cut) ? 1 : WgmmaLayout::rounds_per_slot;

  // Where C ends for a work, in the sink's rows and columns.
  static TILEGEMM_DEVICE Bounds<cuts_c(cut)> bounds_of(const Params& params, const Round& work) {
    if constexpr (cuts_c(cut)) {
      const Policy::Grid end = oriented(static_cast<int>(min<int64_t>(work.row + work.used_rows, INT32_MAX)),
                                        static_cast<int>(min<int64_t>(work.col + work.used_cols, INT32_MAX)));
      return {{min(end.m, params.output.sink.c.rows), min(end.n, params.output.sink.c.cols)}};
    } else {
      return {{params.output.sink.c.rows, params.output.sink.c.cols}};
    }
  }

  // A block's place in its cluster. The sides are 1, 2 or 4, and half of each of those is its logarithm.
  struct Place {
    int down;
    int across;
    int worker;
    ClusterSum sum;

    TILEGEMM_DEVICE explicit Place(const Params& params) {
      const Policy::Grid cluster = params.cluster;
      const int sharers = cluster.m * cluster.n;
      const int within = arch::block_index() & (sharers - 1);
      const int group = arch::block_index() >> (cluster.m / 2 + cluster.n / 2);
      down = within & (cluster.m - 1);
      across = within >> cluster.m / 2;
      worker =
          params.cluster_k == 1
              ? group
              : arch::uniform(static_cast<int>(static_cast<unsigned>(group) / static_cast<unsigned>(params.cluster_k)));
      sum = {group - worker * params.cluster_k, params.cluster_k, within, sharers};
    }

    [[nodiscard]] TILEGEMM_DEVICE int rank() const { return sum.rank_of(sum.part); }
  };

  static TILEGEMM_DEVICE Work next_work(const Params& params, const Place& place, int64_t round) {
    const Scheduler& scheduler = params.scheduler;
    if constexpr (cuts_c(cut)) {
      arch::wait_for_previous_kernel();
      if (scheduler.queue != nullptr)
        return scheduler.at(
            scheduler.queue->take(place.worker, scheduler.workers(), round, place.rank(), place.sum.spacing));
    }
    return scheduler.template next<Team<1>>(place.worker, round, nullptr);
  }

  // Each lane works out one round.
  static TILEGEMM_DEVICE void schedule_rounds(const Params& params, const Place& place, int64_t first, Round* rounds) {
    const int lane = Team<warp_size>::member();
    if (lane >= rounds_per_slot) return;
    Work work = oriented(next_work(params, place, first + lane));
    work.move_within_tile(place.down * Tile::rows, place.across * width_of(params));
    if (params.cluster_k > 1 && work.steps > 0) work.keep_part(place.sum.part, params.cluster_k);
    Cell end{params.output.sink.c.rows, params.output.sink.c.cols};
    if constexpr (cuts_c(cut)) end = params.scheduler.end_for(work, end);
    const Policy::Grid c = oriented(end.row, end.col);
    rounds[lane] = {work, static_cast<int16_t>(clamp<int64_t>(c.m - work.row, 0, Tile::rows)),
                    static_cast<int16_t>(clamp<int64_t>(c.n - work.col, 0, width_of(params)))};
    if (!params.has_map_arrays || !work.exists) return;
    arch::wait_for_previous_kernel();
    params.a.acquire(work.batch);
    params.b.acquire(work.batch);
    params.output.c.acquire(work.batch);
    params.output.old.acquire(work.batch);
  }

  // A producer warp's loop. Each input has its own, since one thread can start a copy only every hundred clocks or so,
  // which is too slow for both inputs of a small tile.
  template <bool OfA, class Wait>
  static TILEGEMM_DEVICE void produce(const Params& params, const Place& place, char* shared, StageRing stages,
                                      Ring works, const Wait& wait_for_barriers) {
    SumExchange exchange = exchange_in(shared);
    for (int64_t round = 0;; round += rounds_per_slot, works.advance()) {
      Round* const rounds = rounds_in(shared, works);
      if constexpr (OfA) {
        if (round > 0) works.wait_until_empty();
        schedule_rounds(params, place, round, rounds);
        // The block's barrier publishes the first rounds.
        if (round == 0) wait_for_barriers();
        arch::arrive(works.full_barrier());
        arch::sync_warp();
      } else if (round > 0) {
        works.wait_until_full();
      }
      TILEGEMM_NO_UNROLL
      for (int i = 0; i < rounds_per_slot && arch::uniform(rounds[i].steps) != Work::no_more; ++i) {
        if (arch::uniform(rounds[i].exists) == 0) continue;
        load_input<OfA>(params, place, rounds[i], stages);
        if (BlockProduct::is_additive && params.cluster_k > 1) exchange.wait_until_over();
        if constexpr (Sink::is_mapped && !Tile::swapped) {
          if (params.output.fetches()) load_panels<OfA>(params, rounds[i], stages);
        }
      }
      if (arch::uniform(rounds[rounds_per_slot - 1].steps) == Work::no_more) break;
      if constexpr (!OfA) {
        // Some thread must see each phase end, the first too.
        works.wait_until_full();
        arch::arrive(works.empty_barrier());
      }
    }

    if constexpr (gathers) {
      arch::commit_copies();
      arch::wait_for_copies<0>();
    }
    // The other blocks arrive at this one's barriers, so it stays until they have.
    if (OfA && stages.sharers > 1) {
      TILEGEMM_NO_UNROLL
      for (int i = 0; i < params.stages; ++i, stages.advance()) stages.wait_until_empty();
    }
  }

  template <bool OfA>
  static TILEGEMM_DEVICE void load_input(const Params& params, const Place& place, const Round& work,
                                         StageRing& stages) {
    const int first = arch::uniform(work.first_step);
    const int end = first + arch::uniform(work.steps);
    if (end == first) return;
    const Policy::Grid cluster = params.cluster;
    const int batch = arch::uniform(work.batch);
    using Loader = std::conditional_t<OfA, typename A::Loader, typename B::Loader>;
    const int rows = cuts_c(cut) ? work.used_rows : Tile::rows;
    // The warps after B's only gather.
    const bool is_spare = gathers && arch::uniform(arch::thread_index() / warp_size) > layout.consumer_warps + 1;
    const int cols = is_spare ? 0 : cuts_c(cut) ? work.used_cols : width_of(params);
    Loader loader = OfA ? Loader(params.a, batch, work.row, rows, {place.rank(), place.across, cluster.n, cluster.m})
                        : Loader(params.b, batch, work.col, cols, {place.rank(), place.down, cluster.m, 1});
    Range terms;
    if constexpr (cut == Cut::k) loader.keep_to(terms = params.scheduler.terms_for(work));
    arch::wait_for_previous_kernel();
    loader.skip_planes(BlockProduct::plane_of(work));
    BlockProduct::before_loading(params.product, OfA, work);
    GathererOf<A, true> gathered_a(params.a, work.batch, work.row, work.used_rows, terms);
    GathererOf<B, false> gathered_b(params.b, work.batch, work.col, work.used_cols, terms);
    TILEGEMM_NO_UNROLL
    for (int step = first; step < end; ++step) {
      stages.wait_until_empty();
      const uint32_t stage = arch::shared_address(stages.stage());
      const uint32_t full = stages.full_barrier();
      load_step<Tile, OfA>(loader, stages, params.plane_bytes, step);
      gathered_a.load_step(stage, params.plane_bytes, step);
      gathered_b.load_step(stage, params.plane_bytes, step);
      if constexpr (gathers) arch::arrive_after_copies(full);
    }
  }

  // A panel takes the place of A's tile, so the other producers only keep count.
  template <bool OfA>
  static TILEGEMM_DEVICE void load_panels(const Params& params, const Work& work, StageRing& stages) {
    using Output = TmaSink<Sink>;
    const Output& output = params.output;
    arch::wait_for_previous_kernel();
    if (arch::uniform(output.maps(work)) == 0) return;
    const int batch = arch::uniform(work.batch);
    const bool kept = OfA && output.keeps(work.row, work.col, Tile::rows, Tile::cols);
    const auto load = [&](const TmaSource& source, int64_t col) {
      const TmaLoader<Major::k> loader(source, batch, work.row, kept && col < source.k ? Tile::rows : 0);
      stages.wait_until_empty();
      if constexpr (gathers) arch::arrive(stages.full_barrier());
      fill_stage<Tile, 1>(loader, stages, params.plane_bytes, 0, arch::uniform(static_cast<int>(col)));
    };
    TILEGEMM_NO_UNROLL
    for (int col = 0; col < width_of(params); col += Output::box_cols) {
      if (output.sink.beta != 0) load(output.old, work.col + col);
      if constexpr (Output::has_addend) load(output.addend, work.col + col);
    }
  }

  static TILEGEMM_DEVICE void consume(const Params& params, const Place& place, char* shared, StageRing stages,
                                      Ring works, int block_warp) {
    const int team = Tile::teams > 1 ? block_warp / Tile::consumer_warps : 0;
    const int warp = block_warp - team * Tile::consumer_warps;
    Writer writer(shared + team * layout.team_staging_bytes, warp);
    Turns turns(shared + layout.places_at, block_warp);
    [[maybe_unused]] SumExchange exchange = exchange_in(shared);
    BlockProduct::open(warp);
    arch::wait_for_previous_kernel();
    for (int round = 0;; ++round) {
      if (round == rounds_per_slot) {
        round = 0;
        arch::arrive(works.empty_barrier());
        works.advance();
        works.wait_until_full();
      }
      const Round& work = rounds_in(shared, works)[round];
      if (arch::uniform(work.steps) == Work::no_more) break;
      if (arch::uniform(work.exists) == 0 || !turns.take(stages, arch::uniform(work.steps))) continue;
      BlockProduct product;
      // Without this the zeros are also set on the path that has no steps, and ptxas makes every wgmma wait for the
      // last.
      if constexpr (Sink::stores && !Sink::is_mapped) product.fence_accumulators();
      product.start(params.product, work, warp);
      const typename Writer::Target target = Mainloop(params, work, product, writer, stages, turns, warp).run();
      writer.send_held(params.output);
      bool wanted = product.finish(params.product, work, warp);
      if constexpr (BlockProduct::is_additive && Tile::teams == 1) {
        if (params.cluster_k > 1)
          wanted = exchange.add_up<Tile>(product.sums, stages, place.sum, warp,
                                         {arch::uniform(work.used_rows), arch::uniform(work.used_cols)});
      }
      writer.store(params.output, work, bounds_of(params, work), target, width_of(params), product.sums, wanted,
                   stages);
      turns.after_store(stages);
    }
    turns.close(stages);
    BlockProduct::close(warp);
    writer.close(params.output);
  }

  // A consumer warp's pass through the k-tiles of one work.
  class Mainloop {
   public:
    TILEGEMM_DEVICE Mainloop(const Params& params, const Round& work, BlockProduct& product, Writer& writer,
                             StageRing& stages, Turns& turns, int warp)
        : params_(params),
          work_(work),
          product_(product),
          writer_(writer),
          stages_(stages),
          turns_(turns),
          warp_(warp) {}

    // Runs the steps, and works out where the tile will be stored while it would only wait.
    TILEGEMM_DEVICE typename Writer::Target run() {
      if constexpr (Tile::is_light || Tile::teams > 1 || BlockProduct::has_bare_loop) {
        run_at_one_width();
      } else if constexpr (BlockProduct::has_busy_steps) {
        run_with_one_pause();
      } else if constexpr (BlockProduct::max_steps > 0) {
        run_in_parts();
      } else {
        run_and_prepare_to_store();
      }
      return target_;
    }

   private:
    static constexpr bool masks = A::masked || B::masked;
    static constexpr int narrowest = Tile::narrows ? width_step : Tile::cols_per_warpgroup;

    // Short steps are limited by the loop's own instructions, so each width has a loop with nothing else in it.
    TILEGEMM_DEVICE void run_at_one_width() {
      const auto prepare_to_store = [&] {
        prefetch();
        find_target();
      };
      if constexpr (Tile::is_light) prepare_to_store();
      with_width<Tile, narrowest, Tile::cols_per_warpgroup>(width_, [&]<int Width>() {
        run_steps<Width, Width>(first_, end_, [](int /*step*/) {});
        product_.fence_accumulators();
      });
      if constexpr (!Tile::is_light) prepare_to_store();
    }

    TILEGEMM_DEVICE void run_with_one_pause() {
      writer_.send_held(params_.output);
      const int pause = max(first_, end_ - prefetch_steps / 3);
      TILEGEMM_NO_UNROLL
      for (int part = 0; part < 2; ++part) {
        run_steps<narrowest, Tile::cols_per_warpgroup>(part == 0 ? first_ : pause, part == 0 ? pause : end_,
                                                       [](int /*step*/) {});
        product_.fence_accumulators();
        if (part == 0) prefetch();
      }
      find_target();
    }

    // For accumulators that would overflow in a long k.
    TILEGEMM_DEVICE void run_in_parts() {
      static_assert(!Sink::stores);
      TILEGEMM_NO_UNROLL
      for (int from = first_; from < end_; from += BlockProduct::max_steps) {
        run_steps<narrowest, Tile::cols_per_warpgroup>(from, min(from + BlockProduct::max_steps, end_),
                                                       [](int /*step*/) {});
        product_.fence_accumulators();
        product_.make_room(params_.product, work_);
        product_.fence_accumulators();
      }
    }

    TILEGEMM_DEVICE void run_and_prepare_to_store() {
      run_steps<narrowest, Tile::cols_per_warpgroup>(first_, end_, [&](int step) {
        if (step == prefetching_) prefetch();
        if (step == min(first_ + 1, end_ - 1)) find_target();
        if (step == first_ + 2) writer_.send_held(params_.output);
      });
      product_.fence_accumulators();
      if (end_ == first_) find_target();
    }

    // Runs steps at a width from Low to High. Calls meanwhile(step) while the tensor cores are busy with that step.
    template <int Low, int High, class Meanwhile>
    TILEGEMM_DEVICE void run_steps(int from, int to, const Meanwhile& meanwhile) {
      uint32_t previous = 0;
      TILEGEMM_NO_UNROLL
      for (int step = from; step < to; ++step) {
        product_.before_waiting();
        stages_.wait_until_full();
        // A producer's own copies, unlike the TMA's, reach wgmma only after this.
        if constexpr (gathers) arch::publish_shared_writes();
        if constexpr (masks) {
          if (arch::uniform(unmasked_.has(step)) == 0)
            mask_stage<Tile>(stages_.stage(), params_.a, params_.b, work_, step * Tile::depth);
        }
        const uint32_t tiles = arch::shared_address(stages_.stage());
        const uint32_t a = tiles + Tile::row_of(warp_) * swizzle_bytes;
        product_.look_at_stage(params_.product, work_, a, warp_);
        if constexpr (!BlockProduct::overlaps_steps) release_when_read<0>(previous, step > from);
        with_width<Tile, Low, High>(width_, [&]<int Width>() {
          product_.template begin_step<Width>(params_.product, work_, a,
                                              tiles + Tile::a_bytes + Tile::col_of(warp_) * swizzle_bytes,
                                              plane_bytes_of<Tile>(params_.plane_bytes), warp_);
        });
        const uint32_t current = stages_.empty_barrier();
        stages_.advance();
        if constexpr (BlockProduct::overlaps_steps) release_when_read<1>(previous, step > from);
        meanwhile(step);
        previous = current;
      }
      if (to > from) turns_.after_steps(stages_, params_.output.fetches());
      release_when_read<0>(previous, to > from);
    }

    template <int InFlight>
    TILEGEMM_DEVICE void release_when_read(uint32_t stage, bool exists) {
      arch::wait_for_wgmma_groups<InFlight>();
      stages_.release(stage, exists, thread_);
    }

    // Each warp prefetches its share of the rows.
    TILEGEMM_DEVICE void prefetch() const {
      constexpr int rows = Tile::rows / Tile::consumer_warps;
      const Work share{.row = work_.row + warp_ * rows, .col = work_.col, .batch = work_.batch, .slice = work_.slice};
      const Policy::Grid size = oriented(rows, width_of(params_));
      params_.output.sink.template prefetch<Team<warp_size>>(oriented(share), size.m, size.n);
    }

    // Each warp prefetches at a step of its own, or the inputs would queue behind the prefetches.
    [[nodiscard]] TILEGEMM_DEVICE int step_to_prefetch_at() const {
      const int lead = min(end_ - first_, prefetch_steps);
      return params_.output.sink.reads() ? end_ - lead + warp_ * lead / (Tile::consumer_warps + 2) : end_;
    }

    TILEGEMM_DEVICE void find_target() {
      target_ = writer_.target_of(params_.output, work_, bounds_of(params_, work_), width_of(params_));
    }

    [[nodiscard]] TILEGEMM_DEVICE UnmaskedSteps unmasked_steps() const {
      UnmaskedSteps steps;
      if constexpr (masks) {
        steps.narrow(params_.a.mask, work_.row, Tile::rows, Tile::depth);
        steps.narrow(params_.b.mask, work_.col, Tile::cols, Tile::depth);
      }
      return steps;
    }

    const Params& params_;
    const Round& work_;
    BlockProduct& product_;
    Writer& writer_;
    StageRing& stages_;
    Turns& turns_;
    int warp_;
    UnmaskedSteps unmasked_ = unmasked_steps();
    // What lies outside C is worth no time and no power.
    int width_ = arch::uniform(Tile::row_of(warp_) < work_.used_rows ? work_.used_cols : 0);
    int first_ = arch::uniform(work_.first_step);
    int end_ = first_ + arch::uniform(work_.steps);
    int prefetching_ = step_to_prefetch_at();
    // A fused epilogue takes every register, and what stayed alive through it would be spilled.
    int thread_ = Sink::is_mapped || !Sink::stores ? arch::thread_index() : Team<warp_size>::member_afresh();
    typename Writer::Target target_ = {};
  };
};

template <Signature S, Major M, bool Masked, bool IsB>
using WgmmaOperand = std::conditional_t<IsB ? S.gathers_b : S.gathers_a, GatheredTmaOperand<M, S.cut == Cut::k>,
                                        TmaOperand<M, Masked, S.interleaved && IsB, S.cut == Cut::k>>;

// The persistent kernel, with the scheduler, the operands and the sink that a signature gives it.
template <class BlockProduct, Signature S, class Links, bool MasksInputs = S.masked,
          class Tile = typename BlockProduct::Tile>
using WgmmaOf = WgmmaKernel<BlockProduct, SchedulerOf<S>, WgmmaOperand<S, Tile::a_major, MasksInputs, Tile::swapped>,
                            WgmmaOperand<S, Tile::b_major, MasksInputs, !Tile::swapped>, SinkOf<S, Links>>;

// Picks the main loop for a block product that both can run.
template <class BlockProduct, KernelSpec S, class Links>
using LeanOrPersistent = std::conditional_t<S.tile.lean, LeanOf<BlockProduct, S.signature, Links>,
                                            WgmmaOf<BlockProduct, S.signature, Links>>;

template <KernelSpec S,
          class Tile = WgmmaTile<arch::WgmmaFor<TypeOf<S.signature.a.element>, S.tile.math>, plain_wgmma_tile(S)>>
using PlainWgmmaProduct = std::conditional_t<S.signature.masked, MaskedWgmmaProduct<Tile>, WgmmaProduct<Tile>>;

template <>
struct KernelFamily<Family::wgmma> {
  template <KernelSpec S, class Links>
  using Kernel = LeanOrPersistent<PlainWgmmaProduct<S>, S, Links>;
};

}  // namespace tilegemm::detail
