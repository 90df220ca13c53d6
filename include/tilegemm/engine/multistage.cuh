// The main loop of the simt and mma engines: a ring of tiles in shared memory, filled by asynchronous copies, and
// fragments in registers read one step ahead. A Core says how fragments are read and multiplied.
#pragma once

#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/core/policy_defaults.hpp"
#include "tilegemm/engine/params.hpp"
#include "tilegemm/tile/tile_loader.cuh"

namespace tilegemm::detail {

template <class Fixed, class Problem, class Core>
struct MultistageKernel {
  using In = typename Problem::In;
  using Sum = typename Problem::Scalar;
  using Params = ProductParams<Problem>;
  using TileA = typename Core::TileA;
  using TileB = typename Core::TileB;
  using Workers = Team<Fixed::value.threads.m * Fixed::value.threads.n>;

  static constexpr int stages = Fixed::value.stages;
  static constexpr int depth = Fixed::value.block.k;
  static constexpr int vector = Fixed::value.vector;
  static constexpr int stage_bytes = TileA::bytes + TileB::bytes;
  // With two stages the copies are needed at the end of the same step, so they all start at once.
  static constexpr int copying_parts = stages > 2 ? max(Core::parts - 1, 1) : 1;

  // The sums leave through the ring's memory, as many slabs at a time as fit.
  static constexpr int slabs = Fixed::value.block.m / Core::slab_rows;
  static constexpr int slab_bytes = Core::slab_rows * Fixed::value.block.n * bytes_of<Sum>;
  static constexpr int slabs_per_patch = largest_divisor(slabs, max(stages* stage_bytes / slab_bytes, 1));
  using Staging = Patch<Sum, slabs_per_patch * Core::slab_rows, Fixed::value.block.n>;

  static constexpr arch::Target needs = Core::needs;
  // One-warp teams never wait for each other, so several share a block, each with its own tiles.
  static constexpr int team_bytes = round_up(max(stages * stage_bytes, Staging::bytes), 128);
  static constexpr int teams = Workers::size == warp_size && team_bytes <= 12 * 1024 ? 4 : 1;
  static constexpr int threads = teams * Workers::size;
  static constexpr int shared_bytes = teams * team_bytes;
  static constexpr int blocks_per_sm = blocks_that_fit(threads, Core::registers, shared_bytes);

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const int team = teams > 1 ? arch::thread_index() / warp_size : 0;
    const int worker = arch::block_index() * teams + team;
    shared += team * team_bytes;
    const bool recomputing = may_recompute && params.verdicts.tally != nullptr;
    for (int64_t round = 0; worker < params.schedule.workers(); ++round) {
      const int64_t position = recomputing ? claim_tile(*params.verdicts.tally, shared)
                                           : params.schedule.template position<Problem::masked>(worker, round);
      if (position >= params.schedule.size()) break;
      const Work work = params.schedule.template at<Problem::masked>(position);
      arch::wait_for_previous_kernel();
      if (!work.exists) continue;
      if (recomputing && !params.verdicts.rejected[verdict_index(params.problem.shape, work.batch, work.row, work.col)])
        continue;
      Core core(Workers::member_afresh());
      if (work.steps > 0) accumulate(params.problem, work, core, shared);
      write_out(params, work, core, shared);
    }
  }

 private:
  static constexpr bool may_recompute = std::is_same_v<In, float> && Fixed::value.block == recompute_policy.block;

  // Rejected tiles may lie anywhere, so blocks take them from a queue. Usually there are none.
  static TILEGEMM_DEVICE int64_t claim_tile(Tally& tally, char* shared) {
    arch::wait_for_previous_kernel();
    if (!tally.any_rejected) return INT64_MAX;
    uint32_t& claimed = *reinterpret_cast<uint32_t*>(shared);
    if (Workers::member() == 0) claimed = arch::atomic_add(&tally.tiles_claimed, 1U);
    Workers::sync();
    const uint32_t position = claimed;
    Workers::sync();
    return position;
  }

  static TILEGEMM_DEVICE In* a_of(char* stage) { return reinterpret_cast<In*>(stage); }
  static TILEGEMM_DEVICE In* b_of(char* stage) { return reinterpret_cast<In*>(stage + TileA::bytes); }

  template <class Tile>
  using Loader = TileLoader<Tile, Workers, vector, Problem::masked>;

  static TILEGEMM_DEVICE void accumulate(const Problem& problem, const Work& work, Core& core, char* shared) {
    const Shape& shape = problem.shape;
    int k = work.first_step * depth;
    int k_left = static_cast<int>(min<int64_t>(shape.k - k, int64_t{work.steps} * depth));
    Loader<TileA> a(problem.a, work.batch, work.row, shape.m, k);
    Loader<TileB> b(problem.b, work.batch, work.col, shape.n, k);
    bool plain_a = false;
    bool plain_b = false;

    // A stage is filled in three moves. Past the end its group of copies is empty, so that counting stays valid.
    const auto begin_fill = [&](char* stage) {
      plain_a = a.is_plain(shape.a, k, k_left);
      plain_b = b.is_plain(shape.b, k, k_left);
      if (k_left <= 0 || (plain_a && plain_b)) return;
      if (!plain_a) a.copy_carefully(a_of(stage), problem.a.ld, shape.a, k, k_left);
      if (!plain_b) b.copy_carefully(b_of(stage), problem.b.ld, shape.b, k, k_left);
    };
    const auto continue_fill = [&](char* stage, int share, int shares) {
      a.copy_plain(a_of(stage), problem.a.ld, plain_a, share, shares);
      b.copy_plain(b_of(stage), problem.b.ld, plain_b, share, shares);
    };
    const auto end_fill = [&] {
      arch::commit_copies();
      a.advance(problem.a.ld);
      b.advance(problem.b.ld);
      k_left -= depth;
      if (k_left > 0) k += depth;
    };
    const auto fill = [&](char* stage) {
      begin_fill(stage);
      continue_fill(stage, 0, 1);
      end_fill();
    };

    TILEGEMM_NO_UNROLL
    for (int i = 0; i < max(stages - 1, 1); ++i) fill(shared + i * stage_bytes);
    arch::wait_for_copies<max(stages - 2, 0)>();
    Workers::sync();

    int reading = 0;
    int filling = (stages - 1) * stage_bytes;
    typename Core::Fragments next;
    core.read(next, a_of(shared), b_of(shared), 0);
    TILEGEMM_NO_UNROLL
    for (int step = 0; step < work.steps; ++step) {
      if constexpr (stages > 1) begin_fill(shared + filling);
      TILEGEMM_UNROLL
      for (int part = 0; part < Core::parts; ++part) {
        const typename Core::Fragments now = next;
        if (stages > 1 && part < copying_parts) continue_fill(shared + filling, part, copying_parts);
        if (part == Core::parts - 1) {
          if constexpr (stages > 1) {
            end_fill();
          } else {
            Workers::sync();
            fill(shared);
          }
          // One barrier says both that this stage has been read and that the next has arrived.
          arch::wait_for_copies<max(stages - 2, 0)>();
          Workers::sync();
          filling = reading;
          reading = reading == (stages - 1) * stage_bytes ? 0 : reading + stage_bytes;
        }
        core.read(next, a_of(shared + reading), b_of(shared + reading), (part + 1) % Core::parts);
        core.multiply(now, part);
      }
    }
    Workers::sync();
  }

  static TILEGEMM_DEVICE void write_out(const Params& params, const Work& work, const Core& core, char* shared) {
    constexpr int patches = slabs / slabs_per_patch;
    const Staging patch{reinterpret_cast<Sum*>(shared)};
    // Not unrolled, so that the code for storing exists once.
    TILEGEMM_NO_UNROLL
    for (int i = 0; i < patches && work.row + i * Staging::rows < params.problem.shape.m; ++i) {
      with_constant<patches>(i, [&](int constant) {
        TILEGEMM_UNROLL
        for (int s = 0; s < slabs_per_patch; ++s)
          core.lay_out(patch, s * Core::slab_rows, constant * slabs_per_patch + s);
      });
      Workers::sync();
      deliver_patch<Workers>(params, work, patch, i * Staging::rows, 0);
      Workers::sync();
    }
  }
};

}  // namespace tilegemm::detail
