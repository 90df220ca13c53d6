// For small k the work is writing C. Each warp keeps whole columns of B in registers, runs down a tall tile of A, and
// streams finished rows out without waiting for any other warp. It computes the transposed product on the tensor
// cores, because then eight lanes hold one row and together write a full 128-byte line.
#pragma once

#include "tilegemm/engine/global_params.cuh"
#include "tilegemm/tile/mma_product.cuh"

namespace tilegemm::detail {

constexpr int small_k_blocks_per_sm(const TileSpec& tile, int shared_bytes, int epilogue_bytes) {
  return blocks_that_fit(tile.thread_count(), 2 * tile.block.k + 96 + 24 * epilogue_bytes, shared_bytes);
}

template <class Tile, class Scheduler, class OperandA, class OperandB, class Sink>
struct SmallKKernel {
  using In = typename OperandA::Element;
  using Out = typename Sink::Out;
  using Params = GlobalParams<Scheduler, OperandA, OperandB, Sink>;
  using Mma = arch::MmaFor<In, Math::native>;
  using A = MmaReader<In, Mma, OperandA::major, Tile::m, Tile::k, 2>;
  using TileA = typename A::Tile;

  static constexpr int parts = Tile::k / Mma::k;
  static constexpr int width = vector_bytes / bytes_of<In>;      // a lane's columns
  static constexpr int together = vector_bytes / bytes_of<Out>;  // of which this many may be neighbours
  static constexpr int height = 16;                              // the rows that a warp finishes together

  static constexpr int lookahead = min(3 * height, Tile::m);  // the rows that are prefetched for the sink

  static constexpr Target needs = Mma::needs;
  static constexpr int threads = Tile::threads;
  static constexpr int blocks_per_sm =
      small_k_blocks_per_sm(Tile::spec(), TileA::bytes, Sink::Operands::bytes_per_entry);

  using Workers = Team<threads>;
  using Columns = Array<Array<typename Mma::A, width / 2>, parts>;
  using Row = Array<typename Mma::Sum, width>;
  using Rows = Array<Row, 4>;

  // Writes that straddle cache lines are slow. So where C's rows begin at different places in a line, a block takes
  // only rows that begin alike, and moves its columns left to where a line begins. Such rows are `classes` apart, and
  // as many of the schedule's tiles, one below the other, deal the classes out among them.
  static TILEGEMM_DEVICE void run(const Params& all, char* shared) {
    arch::wait_for_previous_kernel();
    for (int64_t round = 0;; ++round) {
      const Work work = all.scheduler.template next<Workers>(arch::block_index(), round, shared);
      if (work.steps == Work::no_more) break;
      const auto& params = seen_by(work, all);
      const DeviceMatrix<Out>& c = params.sink.c;
      // The last such tiles may be too few.
      const int rows_left = c.rows - (static_cast<int>(work.row) / Tile::m & -classes_of(c)) * Tile::m;
      const bool shifts =
          params.scheduler.covers_c() && can_shift_rows(OperandA::major, rows_left, c.cols, Tile::n, classes_of(c));
      const int classes = shifts ? classes_of(c) : 1;
      const int index = static_cast<int>(work.row) / Tile::m & (classes - 1);
      const int top = static_cast<int>(work.row) - index * Tile::m;
      const int rows = min(classes * Tile::m, c.rows - top);
      TILEGEMM_NO_UNROLL
      for (int mine = index; mine < min(classes, rows); mine += ceil_div(rows, Tile::m)) {
        Work part{top + mine, work.col, work.batch};
        if (shifts)
          part.col -=
              reinterpret_cast<uintptr_t>(c.of_batch(work.batch) + part.row * c.ld) % arch::line_bytes / sizeof(Out);
        // The last tile across also takes the columns that moving left has uncovered.
        const int64_t end = work.col + Tile::n < c.cols ? part.col + 1 : c.cols;
        TILEGEMM_NO_UNROLL
        for (; part.col < end; part.col += Tile::n)
          stream_rows(params, part, ceil_div(rows - mine, classes), classes, reinterpret_cast<In*>(shared));
      }
    }
  }

 private:
  static TILEGEMM_DEVICE int classes_of(const DeviceMatrix<Out>& c) {
    const int bytes = static_cast<int>(c.ld % arch::line_bytes) * bytes_of<Out> | arch::line_bytes;
    return arch::line_bytes / (bytes & -bytes);
  }

  // Computes and stores `rows` rows that are `row_step` apart. The first column may lie left of C.
  static TILEGEMM_DEVICE void stream_rows(const Params& params, const Work& work, int rows, int row_step, In* a) {
    const Sink& sink = params.sink;
    const int warp = Workers::member_afresh() / warp_size;
    const int lane = Workers::member_afresh() % warp_size;
    const DeviceMatrix<const In> input{
        .data = params.a.cols == 0
                    ? nullptr
                    : params.a.of_batch(work.batch) + input_offset<OperandA::major>(work.row, 0, params.a.ld),
        .ld = params.a.ld * row_step,
        .rows = rows};
    typename OperandA::template Loader<TileA, Workers, Tile::vector>(input, 0, 0, 0)
        .copy_carefully(a, input.ld, {}, 0, params.a.cols);
    arch::commit_copies();

    // A lane's columns are neighbours if it can store them as vectors; otherwise lanes are.
    const int64_t ld = sink.c.ld * row_step;
    const int64_t warp_col = work.col + warp * 8 * width;
    Out* const corner = sink.c.of_batch(work.batch) + work.row * sink.c.ld + warp_col;
    const bool inside = warp_col >= 0 && warp_col + 8 * width <= sink.c.cols;
    const bool vectors = rows_aligned(corner, ld, vector_bytes) && (inside || (warp_col | sink.c.cols) % together == 0);
    const int own_col = lane / 4 * (vectors ? together : 1);
    const auto prefetch = [&](int row, int count) {
      sink.template prefetch<Workers>({work.row + row * row_step, max<int64_t>(work.col, 0), work.batch}, count,
                                      Tile::n, row_step);
    };
    prefetch(0, min(lookahead, rows));
    const Columns b = load_columns(params.b, work.batch, warp_col + own_col, vectors, lane % 4);
    arch::wait_for_copies<0>();
    Workers::sync();

    const bool plain = vectors && inside && sink.beta == 0;
    Lane first{corner + lane % 4 * 2 * ld + own_col,
               ld,
               {work.row + lane % 4 * 2 * row_step, warp_col + own_col, work.batch},
               row_step};
    const bool shallow = Tile::k > 16 && params.a.cols <= 16;
    int row = 0;
    // Deep steps are limited by their instructions, so the common case gets a loop with nothing else in it.
    if (Tile::k > 16 && plain && !shallow && !sink.reads()) {
      TILEGEMM_NO_UNROLL
      for (; row + height <= rows; row += height, first.move_down())
        store_plain(sink, multiply<parts>(a, row, lane, b, params.a.cols), first);
    }
    TILEGEMM_NO_UNROLL
    for (; row < rows; row += height, first.move_down()) {
      if (sink.reads() && row + lookahead < rows) prefetch(row + lookahead, height);
      if (warp_col >= sink.c.cols) continue;
      // Two bodies, since a branch among the instructions would keep them from overlapping.
      const Rows sums =
          shallow ? multiply<16 / Mma::k>(a, row, lane, b, 16) : multiply<parts>(a, row, lane, b, params.a.cols);
      if (plain && row + height <= rows) {
        store_plain(sink, sums, first);
      } else if (vectors) {
        store_carefully<together>(sink, sums, first, rows - row - lane % 4 * 2);
      } else {
        store_carefully<1>(sink, sums, first, rows - row - lane % 4 * 2);
      }
    }
    Workers::sync();
  }

  // A lane's first element, and the way to its others.
  struct Lane {
    Out* to;
    int64_t ld;
    Coord at;
    int row_step;

    TILEGEMM_DEVICE void move_down() {
      to += height * ld;
      at.row += height * row_step;
    }

    [[nodiscard]] TILEGEMM_DEVICE Out* address(int row, int col) const { return to + row * ld + col; }
    [[nodiscard]] TILEGEMM_DEVICE Coord coord(int row, int col) const {
      return {at.row + row * row_step, at.col + col, at.batch};
    }
  };

  // Where a lane's i-th row is, below its first.
  static TILEGEMM_HOST_DEVICE constexpr int down(int i) { return i / 2 * 8 + i % 2; }

  // Where its j-th column is, after its first, if Together are neighbours.
  template <int Together>
  static TILEGEMM_HOST_DEVICE constexpr int across(int j) {
    return j / Together * 8 * Together + j % Together;
  }

  static TILEGEMM_DEVICE Columns load_columns(const OperandB& input, int batch, int64_t first, bool vectors, int t) {
    constexpr int per_word = A::packed ? 2 : 1;
    const int64_t ld = input.ld;
    Columns b;
    TILEGEMM_UNROLL
    for (int j = 0; j < width; ++j) {
      const int64_t col = first + (vectors ? across<together>(j) : across<1>(j));
      const In* const from = input.of_batch(batch) + input_offset<OperandB::major>(col, t * per_word, ld);
      const int valid = col >= 0 && col < input.rows ? input.cols - t * per_word : 0;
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

  template <int Parts>
  static TILEGEMM_DEVICE Rows multiply(const In* a, int row, int lane, const Columns& b, int k) {
    typename Mma::Sums sums[2][width / 2] = {};
    TILEGEMM_UNROLL
    for (int part = 0; part < Parts; ++part) {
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

  template <int Together>
  static TILEGEMM_DEVICE auto part_of(const Row& sums, int j) {
    Array<typename Mma::Sum, Together> part;
    TILEGEMM_UNROLL
    for (int i = 0; i < Together; ++i) part[i] = sums[j + i];
    return part;
  }

  static TILEGEMM_DEVICE void store_plain(const Sink& sink, const Rows& sums, const Lane& lane) {
    TILEGEMM_UNROLL
    for (int i = 0; i < 4; ++i) {
      TILEGEMM_UNROLL
      for (int j = 0; j < width; j += together) {
        const int col = across<together>(j);
        const auto values = sink.template finish<false>(part_of<together>(sums[i], j), {}, lane.coord(down(i), col));
        arch::store_array<true>(lane.address(down(i), col), convert_array<Out>(values));
      }
    }
  }

  // For edges, unaligned outputs and beta. All loads start before any is needed.
  template <int Together>
  static TILEGEMM_DEVICE void store_carefully(const Sink& sink, const Rows& sums, const Lane& lane, int rows) {
    constexpr int count = width / Together;
    const auto for_each_inside = [&](const auto& visit) {
      TILEGEMM_UNROLL
      for (int i = 0; i < 4 * count; ++i) {
        const int row = down(i / count);
        const int col = across<Together>(i % count * Together);
        if (row < rows && static_cast<unsigned>(lane.at.col) + col < static_cast<unsigned>(sink.c.cols))
          visit(i, row, col);
      }
    };
    Array<Out, Together> old[4 * count] = {};
    if (sink.beta != 0)
      for_each_inside([&](int i, int row, int col) { old[i] = arch::load_array<Together>(lane.address(row, col)); });
    for_each_inside([&](int i, int row, int col) {
      const auto part = part_of<Together>(sums[i / count], i % count * Together);
      arch::store_array(lane.address(row, col),
                        convert_array<Out>(sink.template finish<true>(part, old[i], lane.coord(row, col))));
    });
  }
};

template <>
struct KernelFamily<Family::small_k> {
  template <KernelSpec S, class Links>
  using Kernel = SmallKKernel<TileShapeOf<S.tile>, SchedulerOf<S.signature>, GlobalA<S.signature>, GlobalB<S.signature>,
                              SinkOf<S.signature, Links>>;
};

}  // namespace tilegemm::detail
