// For small k the work is writing C. Each warp keeps whole columns of B in registers, runs down a tall tile of A, and
// streams finished rows out without waiting for any other warp. It computes the transposed product on the tensor
// cores, because then eight lanes hold one row and together write a full 128-byte line.
#pragma once

#include "tilegemm/engine/params.hpp"
#include "tilegemm/tile/mma_product.cuh"

namespace tilegemm::detail {

template <class Fixed, class Problem>
struct SmallKKernel {
  using In = typename Problem::In;
  using Out = typename Problem::Out;
  using Params = ProductParams<Problem>;
  using Mma = MmaFor<In, Math::native>;
  using A = MmaOperand<In, Mma, Problem::a_major, Fixed::value.block.m, Fixed::value.block.k, 2>;
  using TileA = typename A::Tile;

  static constexpr int parts = Fixed::value.block.k / Mma::k;
  static constexpr int vector = Fixed::value.vector;
  static constexpr int width = vector_bytes / bytes_of<In>;  // a lane's columns
  static constexpr int height = 16;                          // the rows that a warp finishes together

  static constexpr arch::Target needs = Mma::needs;
  static constexpr int threads = Fixed::value.threads.m * Fixed::value.threads.n;
  static constexpr int teams = 1;
  static constexpr int shared_bytes = TileA::bytes;
  static constexpr int blocks_per_sm = blocks_that_fit(threads, 2 * Fixed::value.block.k + 96, shared_bytes);

  using Workers = Team<threads>;
  using Columns = Array<Array<arch::MmaA<Mma>, width / 2>, parts>;
  using Row = Array<typename Mma::Sum, width>;
  using Rows = Array<Row, 4>;

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const Problem& problem = params.problem;
    In* const a = reinterpret_cast<In*>(shared);
    const int warp = Workers::member() / warp_size;
    const int lane = Workers::member() % warp_size;
    arch::wait_for_previous_kernel();
    for (int64_t position = arch::block_index(); position < params.schedule.size(); position += arch::block_count()) {
      const Work work = params.schedule.template whole_tile<false>(position);
      TileLoader<TileA, Workers, vector, false>(problem.a, work.batch, work.row, problem.shape.m, 0)
          .copy_carefully(a, problem.a.ld, {}, 0, problem.shape.k);
      arch::commit_copies();

      // A lane's columns are neighbours if it can store them as one vector; otherwise lanes are.
      Out* const c = problem.c.of_batch(work.batch);
      const bool vectors = problem.shape.n % width == 0 && rows_aligned(c, problem.c.ld, vector_bytes);
      const int64_t warp_col = work.col + warp * 8 * width;
      const int64_t col = warp_col + lane / 4 * (vectors ? width : 1);
      const Columns b = load_columns(problem, work.batch, col, vectors ? 1 : 8, lane % 4);
      arch::wait_for_copies<0>();
      Workers::sync();

      const int rows =
          warp_col < problem.shape.n ? static_cast<int>(min<int64_t>(TileA::lines, problem.shape.m - work.row)) : 0;
      const bool plain = vectors && problem.beta == 0 && col < problem.shape.n;
      Coord first{work.row + lane % 4 * 2, col, work.batch};
      Out* to = c + first.row * problem.c.ld + col;
      TILEGEMM_NO_UNROLL
      for (int row = 0; row < rows; row += height, first.row += height, to += height * problem.c.ld) {
        const Rows sums = multiply(a, row, lane, b, problem.shape.k);
        if (plain && row + height <= rows) {
          TILEGEMM_UNROLL
          for (int i = 0; i < 4; ++i) {
            const auto values = finish_array<false>(problem, sums[i], {}, {first.row + down(i), col, work.batch});
            arch::store_array<true>(to + down(i) * problem.c.ld, convert_array<Out>(values));
          }
        } else {
          TILEGEMM_UNROLL
          for (int i = 0; i < 4; ++i) {
            store_carefully(problem, sums[i], to + down(i) * problem.c.ld, {first.row + down(i), col, work.batch},
                            vectors);
          }
        }
      }
      Workers::sync();
    }
  }

 private:
  // Where a lane's i-th row is, below its first.
  static TILEGEMM_HOST_DEVICE constexpr int down(int i) { return i / 2 * 8 + i % 2; }

  static TILEGEMM_DEVICE Columns load_columns(const Problem& problem, int batch, int64_t col, int spacing, int t) {
    constexpr int per_word = A::packed ? 2 : 1;
    const int64_t ld = problem.b.ld;
    Columns b;
    TILEGEMM_UNROLL
    for (int j = 0; j < width; ++j, col += spacing) {
      const In* const from = problem.b.of_batch(batch) + input_offset<Problem::b_major>(col, t * per_word, ld);
      const int valid = col < problem.shape.n ? problem.shape.k - t * per_word : 0;
      TILEGEMM_UNROLL
      for (int word = 0; word < parts * Mma::words; ++word) {
        Array<In, per_word> elements = {};
        TILEGEMM_UNROLL
        for (int i = 0; i < per_word; ++i) {
          const int k = 4 * word * per_word + i;
          if (k < valid) elements[i] = from[input_offset<Problem::b_major>(0, k, ld)];
        }
        b[word / Mma::words][j / 2][word % Mma::words * 2 + j % 2] =
            A::operand(arch::bit_cast<typename A::Word>(elements));
      }
    }
    return b;
  }

  static TILEGEMM_DEVICE Rows multiply(const In* a, int row, int lane, const Columns& b, int k) {
    arch::MmaSums<Mma> sums[2][width / 2] = {};
    TILEGEMM_UNROLL
    for (int part = 0; part < parts; ++part) {
      if (part * Mma::k >= 32 && part * Mma::k % 16 == 0 && part * Mma::k >= k) break;
      typename A::Fragment fragment;
      A::template read<height>(fragment, a, row, lane, part * Mma::k);
      TILEGEMM_UNROLL
      for (int half = 0; half < 2; ++half) {
        const arch::MmaB<Mma> rows = A::operands(fragment[half]);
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
  static TILEGEMM_DEVICE void store_carefully(const Problem& problem, const Row& sums, Out* to, Coord at,
                                              bool vectors) {
    if (at.row >= problem.shape.m || at.col >= problem.shape.n) return;
    if (vectors) {
      arch::store_array(to,
                        convert_array<Out>(finish_array<true>(problem, sums, load_old_run<width>(problem, to), at)));
      return;
    }
    TILEGEMM_UNROLL
    for (int j = 0; j < width; ++j, to += 8, at.col += 8) {
      if (at.col >= problem.shape.n) break;
      const Array<typename Mma::Sum, 1> sum{{sums[j]}};
      arch::store_array(to, convert_array<Out>(finish_array<true>(problem, sum, load_old_run<1>(problem, to), at)));
    }
  }
};

}  // namespace tilegemm::detail
