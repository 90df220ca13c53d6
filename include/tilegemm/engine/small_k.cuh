// For small k the work is writing C. Each warp keeps whole columns of B in registers, runs down a tall tile of A, and
// streams finished rows out without waiting for any other warp. It computes the transposed product on the tensor
// cores, because then eight lanes hold one row and together write a full 128-byte line.
#pragma once

#include "tilegemm/engine/params.hpp"
#include "tilegemm/engine/policy_rules.hpp"
#include "tilegemm/tile/mma_product.cuh"

namespace tilegemm::detail {

template <class Tile, class Scheduler, class OperandA, class OperandB, class Sink>
struct SmallKKernel {
  using In = typename OperandA::Element;
  using Out = typename Sink::Out;
  using Params = GlobalParams<Scheduler, OperandA, OperandB, Sink>;
  using Mma = arch::MmaFor<In, Math::native>;
  using A = MmaReader<In, Mma, OperandA::major, Tile::m, Tile::k, 2>;
  using TileA = typename A::Tile;

  static constexpr int parts = Tile::k / Mma::k;
  static constexpr int width = vector_bytes / bytes_of<In>;  // a lane's columns
  static constexpr int height = 16;                          // the rows that a warp finishes together

  static constexpr Target needs = Mma::needs;
  static constexpr int threads = Tile::threads;
  static constexpr int shared_bytes = TileA::bytes;
  static constexpr int blocks_per_sm = blocks_that_fit(threads, 2 * Tile::k + 96, shared_bytes);
  static constexpr KernelTraits traits{.needs = needs,
                                       .throughput = Mma::throughput,
                                       .shared_bytes = shared_bytes,
                                       .blocks_per_sm = blocks_per_sm,
                                       .max_k = Tile::k,
                                       .splits_k = false,
                                       .streams_output = true};

  using Workers = Team<threads>;
  using Columns = Array<Array<typename Mma::A, width / 2>, parts>;
  using Row = Array<typename Mma::Sum, width>;
  using Rows = Array<Row, 4>;

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const Sink& sink = params.sink;
    In* const a = reinterpret_cast<In*>(shared);
    const int warp = Workers::member() / warp_size;
    const int lane = Workers::member() % warp_size;
    arch::wait_for_previous_kernel();
    for (int64_t round = 0;; ++round) {
      const Work work = params.scheduler.template next<Workers>(arch::block_index(), round, shared);
      if (work.steps == Work::no_more) break;
      typename OperandA::template Loader<TileA, Workers, Tile::vector>(params.a, work.batch, work.row, 0)
          .copy_carefully(a, params.a.ld, {}, 0, params.a.cols);
      arch::commit_copies();

      // A lane's columns are neighbours if it can store them as one vector; otherwise lanes are.
      Out* const c = sink.c.of_batch(work.batch);
      const bool vectors = sink.c.cols % width == 0 && rows_aligned(c, sink.c.ld, vector_bytes);
      const int64_t warp_col = work.col + warp * 8 * width;
      const int64_t col = warp_col + lane / 4 * (vectors ? width : 1);
      const Columns b = load_columns(params.b, work.batch, col, vectors ? 1 : 8, lane % 4);
      arch::wait_for_copies<0>();
      Workers::sync();

      const int rows =
          warp_col < sink.c.cols ? static_cast<int>(min<int64_t>(TileA::lines, sink.c.rows - work.row)) : 0;
      const bool plain = vectors && sink.beta == 0 && col < sink.c.cols;
      Coord first{work.row + lane % 4 * 2, col, work.batch};
      Out* to = c + first.row * sink.c.ld + col;
      TILEGEMM_NO_UNROLL
      for (int row = 0; row < rows; row += height, first.row += height, to += height * sink.c.ld) {
        const Rows sums = multiply(a, row, lane, b, params.a.cols);
        if (plain && row + height <= rows) {
          TILEGEMM_UNROLL
          for (int i = 0; i < 4; ++i) {
            const auto values = sink.template finish<false>(sums[i], {}, {first.row + down(i), col, work.batch});
            arch::store_array<true>(to + down(i) * sink.c.ld, convert_array<Out>(values));
          }
        } else {
          TILEGEMM_UNROLL
          for (int i = 0; i < 4; ++i) {
            store_carefully(sink, sums[i], to + down(i) * sink.c.ld, {first.row + down(i), col, work.batch}, vectors);
          }
        }
      }
      Workers::sync();
    }
  }

 private:
  // Where a lane's i-th row is, below its first.
  static TILEGEMM_HOST_DEVICE constexpr int down(int i) { return i / 2 * 8 + i % 2; }

  static TILEGEMM_DEVICE Columns load_columns(const OperandB& input, int batch, int64_t col, int spacing, int t) {
    constexpr int per_word = A::packed ? 2 : 1;
    const int64_t ld = input.ld;
    Columns b;
    TILEGEMM_UNROLL
    for (int j = 0; j < width; ++j, col += spacing) {
      const In* const from = input.of_batch(batch) + input_offset<OperandB::major>(col, t * per_word, ld);
      const int valid = col < input.rows ? input.cols - t * per_word : 0;
      TILEGEMM_UNROLL
      for (int word = 0; word < parts * Mma::words; ++word) {
        Array<In, per_word> elements = {};
        TILEGEMM_UNROLL
        for (int i = 0; i < per_word; ++i) {
          const int k = 4 * word * per_word + i;
          if (k < valid) elements[i] = from[input_offset<OperandB::major>(0, k, ld)];
        }
        b[word / Mma::words][j / 2][word % Mma::words * 2 + j % 2] =
            Mma::operand(arch::bit_cast<typename A::Word>(elements));
      }
    }
    return b;
  }

  static TILEGEMM_DEVICE Rows multiply(const In* a, int row, int lane, const Columns& b, int k) {
    typename Mma::Sums sums[2][width / 2] = {};
    TILEGEMM_UNROLL
    for (int part = 0; part < parts; ++part) {
      if (part * Mma::k >= 32 && part * Mma::k % 16 == 0 && part * Mma::k >= k) break;
      typename A::Fragment fragment;
      A::template read<height>(fragment, a, row, lane, part * Mma::k);
      TILEGEMM_UNROLL
      for (int half = 0; half < 2; ++half) {
        const typename Mma::B rows = A::operands(fragment[half]);
        TILEGEMM_UNROLL
        for (int pair = 0; pair < width / 2; ++pair) arch::mma<Mma>(sums[half][pair], b[part][pair], rows);
      }
    }
    Rows rows;
    TILEGEMM_UNROLL
    for (int i = 0; i < 4; ++i) {
      TILEGEMM_UNROLL
      for (int j = 0; j < width; ++j) rows[i][j] = sums[i / 2][j / 2][j % 2 * 2 + i % 2];
    }
    return rows;
  }

  // For edges, unaligned outputs and beta.
  static TILEGEMM_DEVICE void store_carefully(const Sink& sink, const Row& sums, Out* to, Coord at, bool vectors) {
    if (at.row >= sink.c.rows || at.col >= sink.c.cols) return;
    if (vectors) return sink.store(to, sums, at);
    TILEGEMM_UNROLL
    for (int j = 0; j < width; ++j, to += 8, at.col += 8) {
      if (at.col >= sink.c.cols) break;
      sink.store(to, Array<typename Mma::Sum, 1>{{sums[j]}}, at);
    }
  }
};

struct SmallKEngine : GlobalLoadEngine {
  template <class Tile, class Sig, class Scheduler>
  using Kernel = SmallKKernel<Tile, Scheduler, GlobalA<Sig>, GlobalB<Sig>, SinkFor<Sig>>;

  template <class In, Math M>
  static constexpr void fill_defaults(Policy& p) {
    constexpr int width = vector_bytes / bytes_of<In>;
    fill(p.threads.m, 4);
    fill(p.threads.n, p.block.n == 0 ? 32 : max(1, p.block.n / width));
    fill(p.block, {sizeof(In) == 8 ? 128 : 256, p.threads.n * width, 32});
    fill(p.stages, 1);
  }

  template <bool Report, Policy P, class Sig>
  static constexpr bool check() {
    using In = typename Sig::In;
    // clang-format off
    TILEGEMM_RULE(P.math == Math::native, "the small_k engine has only Math::native")
    TILEGEMM_RULES(check_lone_block, P)
    TILEGEMM_RULE(P.threads.m == 4 && P.threads.n % 8 == 0 && P.block.n == P.threads.n * vector_bytes / bytes_of<In>,
                  "on small_k threads.m must be 4, threads.n a multiple of 8, and block.n must give each of threads.n "
                  "16 bytes of inputs")
    TILEGEMM_RULE(P.block.m % 16 == 0 && P.block.k % 16 == 0 && P.block.k <= 64 && P.stages == 1 && P.split_k <= 1,
                  "on small_k block.m and block.k must be multiples of 16, block.k at most 64, and stages and split_k 1")
    TILEGEMM_RULE(!Sig::masked, "the small_k engine takes dense views only")
    TILEGEMM_RULES(check_vector, P, In)
    return true;
    // clang-format on
  }
};

}  // namespace tilegemm::detail
