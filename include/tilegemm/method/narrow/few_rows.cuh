// Narrow weights beside at most eight lines of activations. Both go straight from global memory into the tensor cores'
// registers, in whatever order along k is cheapest. A block's warps share its k, and add up in shared memory.
#pragma once

#include "tilegemm/arch/instructions.cuh"
#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/engine/global_params.cuh"
#include "tilegemm/method/narrow/layouts.hpp"
#include "tilegemm/method/narrow/pair_decoder.cuh"
#include "tilegemm/method/narrow/scaled_entries.cuh"
#include "tilegemm/tile/staging_tile.cuh"
#include "tilegemm/tile/team.cuh"

namespace tilegemm::detail {

template <int Lines, int Threads, class F, class T, bool WeightsAreB, class Scheduler, class Sink>
struct FewRowsKernel {
  using Mma = arch::MmaFor<T, Math::native>;
  using Decoder = PairDecoder<F, T>;
  using Range = typename Decoder::Range;
  using Vector = Array<uint32_t, 4>;

  static constexpr int tokens = few_rows_tokens;
  static constexpr int strips = Lines / 16;
  // A lane takes one vector of each of its lines in a step.
  static constexpr int lane_depth = vector_bytes * F::packed;
  static constexpr int depth = 4 * lane_depth;
  using Staging = StagingTile<float, WeightsAreB ? tokens : Lines, WeightsAreB ? Lines : tokens>;

  static constexpr Target needs = Mma::needs;
  static constexpr int threads = Threads;
  static constexpr int warps = threads / warp_size;
  static constexpr int blocks_per_sm = few_rows_resident_threads / threads;

  struct Params {
    Scheduler scheduler;
    ScaledEntries<F, Major::k> weights;
    Entries<T, Major::k> activations;
    int k;
    Sink sink;
  };

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    using Block = Team<threads>;
    const int warp = Block::member() / warp_size;
    const Staging totals{reinterpret_cast<float*>(shared)};
    for (int64_t round = 0;; ++round) {
      const Work work = params.scheduler.template next<Block>(arch::block_index(), round, shared);
      if (work.steps == Work::no_more) break;
      arch::wait_for_previous_kernel();
      typename Mma::Sums sums[strips] = {};
      if (work.steps > 0) Lane(params, work).accumulate(sums, work, warp);
      lay_out(sums, {totals.sums + warp * Lines * tokens});
      Block::sync();
      for (int i = Block::member(); i < Lines * tokens; i += threads) {
        TILEGEMM_UNROLL
        for (int other = 1; other < warps; ++other) totals.sums[i] += totals.sums[other * Lines * tokens + i];
      }
      Block::sync();
      if constexpr (Range::needs_repair) repair(seen_by(work, params), work, totals);
      seen_by(work, params).sink.template store<Block>(work, totals, 0, 0);
      Block::sync();
    }
  }

 private:
  static constexpr int lines = 2 * strips;  // the lines of weights that a lane has

  static TILEGEMM_DEVICE void repair(const Params& params, const Work& work, const Staging& totals) {
    const Repair<ScaledEntries<F, Major::k>, Entries<T, Major::k>> inputs{params.weights, params.activations};
    TILEGEMM_NO_UNROLL
    for (int i = Team<threads>::member_afresh(); i < Lines * tokens; i += threads) {
      const int row = i / Staging::cols;
      const int col = i % Staging::cols;
      float& sum = *totals.at(row, col);
      if (arch::is_finite(sum) || work.row + row >= params.sink.c.rows || work.col + col >= params.sink.c.cols)
        continue;
      sum = static_cast<float>(WeightsAreB ? inputs.sum_at(work.transposed(), depth, col, row)
                                           : inputs.sum_at(work, depth, row, col));
    }
    Team<threads>::sync();
  }

  static TILEGEMM_DEVICE void lay_out(const typename Mma::Sums (&sums)[strips], const Staging& staging) {
    const int lane = Team<warp_size>::member();
    TILEGEMM_UNROLL
    for (int i = 0; i < 4 * strips; ++i) {
      const int line = i / 2 * 8 + lane / 4;
      const int token = lane % 4 * 2 + i % 2;
      *(WeightsAreB ? staging.at(token, line) : staging.at(line, token)) = sums[i / 4][i % 4];
    }
  }

  class Lane {
    using S = typename BlockScales<F>::S;
    static constexpr int blocks = ceil_div(lane_depth, F::block_depth);  // in a vector
    // Four lanes have the same lines. If they also have the same block, each loads the numbers of one line.
    static constexpr bool shares_numbers = F::block_depth >= depth;
    static constexpr int numbered = shares_numbers ? 1 : lines;

   public:
    TILEGEMM_DEVICE Lane(const Params& params, const Work& work)
        : params_(params),
          first_line_((WeightsAreB ? work.col : work.row) + Team<warp_size>::member() / 4),
          activations_(reinterpret_cast<const uint8_t*>(params.activations.line(
              work.batch, (WeightsAreB ? work.row : work.col) + Team<warp_size>::member() / 4))) {
      const BlockScales<F>& scales = params.weights.scales;
      TILEGEMM_UNROLL
      for (int i = 0; i < lines; ++i) weights_[i] = params.weights.line(work.batch, first_line_ + 8 * i);
      TILEGEMM_UNROLL
      for (int i = 0; i < numbered; ++i) {
        const int64_t line = first_line_ + 8 * (shares_numbers ? Team<warp_size>::member() % lines : i);
        if constexpr (Decoder::scales) scales_[i] = scales.scales_of(work.batch, line);
        if constexpr (F::has_zeros) zeros_[i] = scales.zeros_of(work.batch, line);
        inverse_units_[i] = Range::inverse_unit_of(scales, work.batch, line);
      }
    }

    TILEGEMM_DEVICE void accumulate(typename Mma::Sums (&sums)[strips], const Work& work, int warp) const {
      const auto is_aligned = [&](const auto& input) {
        return rows_aligned(input.of_batch(work.batch), input.ld | input.gap, vector_bytes);
      };
      const int end = work.first_step + work.steps;
      const int whole_steps =
          is_aligned(params_.weights) && is_aligned(params_.activations) ? min(params_.k / depth, end) : 0;
      // Two steps take turns, so that one is always on its way.
      int step = work.first_step + 2 * warp;
      Step even = {};
      Step odd = {};
      if (step < whole_steps) even = load<true>(step);
      TILEGEMM_NO_UNROLL
      for (; step < whole_steps; step += 2 * warps) {
        if (step + 1 < whole_steps) odd = load<true>(step + 1);
        multiply(sums, even);
        if (step + 2 * warps < whole_steps) even = load<true>(step + 2 * warps);
        if (step + 1 < whole_steps) multiply(sums, odd);
      }
      // The last warps have had the fewest steps.
      TILEGEMM_NO_UNROLL
      for (step = max(whole_steps, work.first_step) + warps - 1 - warp; step < end; step += warps)
        multiply(sums, load<false>(step));
      if constexpr (Range::has_unit) {
        const float unit =
            Range::unit_of(params_.weights.scales, work.batch, first_line_ + 8 * (Team<warp_size>::member() % lines));
        TILEGEMM_UNROLL
        for (int i = 0; i < 4 * strips; ++i) sums[i / 4][i % 4] *= arch::from_neighbour<4>(unit, i / 2);
      }
    }

   private:
    struct Step {
      Vector codes[lines];
      Vector activations[lane_depth / 8];
      S scales[numbered][blocks];
      S zeros[numbered][blocks];
    };

    [[nodiscard]] TILEGEMM_DEVICE Decoder decoder_for(const Step& loaded, int line, int block) const {
      const int own = line % numbered;
      const auto of_line = [&](float number) {
        return shares_numbers ? arch::from_neighbour<4>(number, line) : number;
      };
      return {Decoder::scales
                  ? of_line(Range::in_unit(Scales<S>::value(loaded.scales[own][block]), inverse_units_[own]))
                  : 1,
              F::has_zeros ? of_line(Scales<S>::value(loaded.zeros[own][block])) : 0};
    }

    static TILEGEMM_DEVICE uint32_t k_of(int step) {
      return static_cast<uint32_t>(step) * depth + Team<warp_size>::member() % 4 * lane_depth;
    }

    // Loads a vector, with zeros after so many bytes.
    static TILEGEMM_DEVICE Vector load_clipped(const uint8_t* from, int64_t bytes) {
      Vector words = {};
      if (bytes <= 0) return words;
      if (bytes >= vector_bytes && rows_aligned(from, 0, vector_bytes))
        return arch::load_array<4>(reinterpret_cast<const uint32_t*>(from));
      TILEGEMM_UNROLL
      for (int i = 0; i < vector_bytes; ++i) {
        if (i < bytes) words[i / 4] |= uint32_t{from[i]} << i % 4 * 8;
      }
      return words;
    }

    template <bool Whole>
    [[nodiscard]] TILEGEMM_DEVICE Step load(int step) const {
      const int64_t k = k_of(step);
      Step loaded;
      TILEGEMM_UNROLL
      for (int i = 0; i < lines; ++i) {
        const uint8_t* const from = weights_[i] + k / F::packed;
        loaded.codes[i] =
            Whole ? arch::load_past_l1(from) : load_clipped(from, (params_.k - k + F::packed - 1) / F::packed);
      }
      TILEGEMM_UNROLL
      for (int i = 0; i < numbered * blocks; ++i) {
        const int block = block_of<F::block_depth>(k) + i % blocks;
        const auto number = [&](const auto& of_lines) {
          const auto& line = of_lines[i / blocks];
          return arch::load_global(Whole ? line.first + block * of_lines[0].stride : line.at(block));
        };
        if constexpr (Decoder::scales) loaded.scales[i / blocks][i % blocks] = number(scales_);
        if constexpr (F::has_zeros) loaded.zeros[i / blocks][i % blocks] = number(zeros_);
      }
      TILEGEMM_UNROLL
      for (int i = 0; i < lane_depth / 8; ++i) {
        const uint8_t* const from = activations_ + 2 * k + i * vector_bytes;
        loaded.activations[i] = Whole ? arch::load_array<4>(reinterpret_cast<const uint32_t*>(from))
                                      : load_clipped(from, 2 * (params_.k - k) - i * vector_bytes);
      }
      return loaded;
    }

    // Eight values of k at a time. Four-bit codes pair up four apart, so the activations do too.
    TILEGEMM_DEVICE void multiply(typename Mma::Sums (&sums)[strips], const Step& loaded) const {
      Decoder decoders[lines];
      TILEGEMM_UNROLL
      for (int along = 0; along < lane_depth; along += 8) {
        Vector x = loaded.activations[along / 8];
        if (F::packed == 2) {
          x = {{arch::permute_bytes(x[0], x[2], 0x5410), arch::permute_bytes(x[0], x[2], 0x7632),
                arch::permute_bytes(x[1], x[3], 0x5410), arch::permute_bytes(x[1], x[3], 0x7632)}};
        }
        TILEGEMM_UNROLL
        for (int i = 0; i < lines && along % F::block_depth == 0; ++i)
          decoders[i] = decoder_for(loaded, i, along / F::block_depth);
        const auto pair = [&](int i, int j) {
          const Vector& codes = loaded.codes[i];
          return decoders[i].decode(F::packed == 2 ? codes[along / 8] >> 4 * j
                                                   : codes[along / 4 + j / 2] >> j % 2 * 16);
        };
        TILEGEMM_UNROLL
        for (int i = 0; i < 2 * strips; ++i) {
          const int line = i % strips * 2;
          const int j = i / strips * 2;
          arch::mma<Mma>(sums[i % strips],
                         {{pair(line, j), pair(line + 1, j), pair(line, j + 1), pair(line + 1, j + 1)}},
                         {{x[j], x[j + 1]}});
        }
      }
    }

    const Params& params_;
    int64_t first_line_;
    const uint8_t* activations_;
    const uint8_t* weights_[lines];
    typename BlockScales<F>::Line scales_[numbered];
    typename BlockScales<F>::Line zeros_[numbered];
    float inverse_units_[numbered];
  };
};

template <>
struct KernelFamily<Family::few_rows> {
  template <KernelSpec S, class Links>
  using Kernel = FewRowsKernel<max(S.tile.block.m, S.tile.block.n), S.tile.thread_count(),
                               FormatOf<Sides(S.signature).weights>, TypeOf<Sides(S.signature).activations>,
                               Sides(S.signature).weights_are_b, SchedulerOf<S.signature>, SinkOf<S.signature, Links>>;
};

}  // namespace tilegemm::detail
