// The panel kernel, for a short k and a C that is narrow, low, or ragged. A thread keeps one column of B in registers
// and walks down it. Neighbouring threads touch neighbouring elements, so no size or alignment has a slower path.
#pragma once

#include "tilegemm/engine/global_params.cuh"

namespace tilegemm::detail {

// There is one kernel for k up to this, and one for k up to 32.
inline constexpr int short_panel_k = 8;

struct PanelLayout {
  static constexpr int threads = 256;

  int max_k;
  int in_bytes;
  int sum_bytes;

  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr bool is_long() const { return max_k > short_panel_k; }
  [[nodiscard]] constexpr int blocks_per_sm() const { return is_long() || sum_bytes > 8 ? 2 : sum_bytes == 8 ? 3 : 4; }

  // Elements of A that a thread reads at once.
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr int width() const { return is_long() ? vector_bytes / in_bytes : 1; }

  // Long rows of A would keep shared memory too busy if each reading served one column.
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr int columns() const { return is_long() && sum_bytes == 4 ? 2 : 1; }

  // The rows that a thread works on at once.
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr int group() const { return 5 - columns(); }
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr int chunk_size() const {
    return (is_long() ? 36 : 12) * 1024 / in_bytes;
  }
};

// Rows of A's tile are an odd number of vectors apart, so that a column of them falls in different banks.
TILEGEMM_HOST_DEVICE constexpr int panel_pitch(int k, int width) { return (ceil_div(k, width) | 1) * width; }

// Whole turns of the block's threads, if any fit. What the sink reads is prefetched for a chunk, and must stay in L2.
TILEGEMM_HOST_DEVICE constexpr int panel_chunk_rows(int fitting, int cols, int columns, int group) {
  const int rows = min(fitting, 4096 * columns / cols);
  const int turn = group * (PanelLayout::threads / ceil_div(cols, columns));
  return rows < turn ? rows : rows / turn * turn;
}

// The tile's size is a run-time value. Its rows of A pass through shared memory a chunk at a time, and the next chunk
// arrives while the block works on this one.
template <int MaxK, class Scheduler, class OperandA, class OperandB, class Sink>
struct PanelKernel {
  using In = typename OperandA::Element;
  using Out = typename Sink::Out;
  using Sum = ScalarOf<In>;
  using Params = GlobalParams<Scheduler, OperandA, OperandB, Sink>;

  static TILEGEMM_HOST_DEVICE constexpr PanelLayout layout() { return {MaxK, bytes_of<In>, bytes_of<Sum>}; }
  static constexpr int width = layout().width();
  static constexpr int columns = layout().columns();
  static constexpr int group = layout().group();
  static constexpr int chunk_size = layout().chunk_size();

  static constexpr Target needs{75};
  static constexpr int threads = PanelLayout::threads;
  static constexpr int blocks_per_sm = layout().blocks_per_sm();
  using Workers = Team<threads>;
  using Columns = Array<Array<Sum, MaxK>, columns>;

  static TILEGEMM_DEVICE int pitch(int k) { return panel_pitch(k, width); }
  static TILEGEMM_DEVICE int chunk_rows(int k, int cols) {
    return panel_chunk_rows(chunk_size / pitch(k), cols, columns, group);
  }

  static TILEGEMM_DEVICE void run(const Params& all, char* shared) {
    const Policy::Block& tile = all.scheduler.tile();
    int k = all.a.cols;
    int chunk = chunk_rows(max(k, 1), tile.n);
    for (int64_t round = 0;; ++round) {
      Work work = all.scheduler.template next<Workers>(arch::block_index(), round, shared);
      if (work.steps == Work::no_more) break;
      const auto& params = seen_by(work, all);
      const Sink& sink = params.sink;
      if constexpr (cut_by<Scheduler> == Cut::k) {
        k = params.a.cols;
        chunk = chunk_rows(max(k, 1), tile.n);
      }
      const int cols = min(tile.n, sink.c.cols - static_cast<int>(work.col));
      const Walk walk(ceil_div(cols, columns));
      int rows = min(tile.m, sink.c.rows - static_cast<int>(work.row));
      const auto start_chunk = [&](int turn, int down) {
        const Work part{work.row + down, work.col, work.batch};
        const int count = min(rows - down, chunk);
        if (count > 0 && k > 0)
          copy_rows(params.a, part, Walk(round_up(k, width)), count, reinterpret_cast<In*>(shared) + turn * chunk_size);
        arch::commit_copies();
        if (count > 0) sink.template prefetch<Workers>(part, count, cols);
      };
      arch::wait_for_previous_kernel();
      const Columns b = k > 0 ? load_columns(params.b, work, walk, cols) : Columns{};
      // The first turn only loads.
      TILEGEMM_NO_UNROLL
      for (int turn = -1; rows > 0; ++turn) {
        start_chunk((turn + 1) % 2, turn < 0 ? 0 : chunk);
        if (turn < 0) continue;
        arch::wait_for_copies<1>();
        Workers::sync();
        multiply_and_store(params, work, walk, min(rows, chunk), cols,
                           reinterpret_cast<In*>(shared) + turn % 2 * chunk_size, b);
        Workers::sync();
        rows -= chunk;
        work.row += chunk;
      }
    }
  }

 private:
  // Threads cover as many whole rows of `length` as they can, and each keeps its place along them.
  struct Walk {
    int length;
    int along;
    int first;
    int step;

    TILEGEMM_DEVICE explicit Walk(int threads_in_row) : length(threads_in_row) {
      const unsigned member = Workers::member_afresh();
      along = static_cast<int>(member % static_cast<unsigned>(length));
      step = static_cast<int>(threads / static_cast<unsigned>(length));
      first = static_cast<int>(member / static_cast<unsigned>(length));
      if (first >= step) first = max_policy_number;
    }
  };

  // Rows are padded with zeros to whole vectors.
  static TILEGEMM_DEVICE void copy_rows(const OperandA& input, const Work& work, const Walk& walk, int rows, In* tile) {
    constexpr int bytes = bytes_of<In>;
    const int k = input.cols;
    const In* const first = input.of_batch(work.batch) + input_offset<OperandA::major>(work.row, 0, input.ld);
    if constexpr (OperandA::major == Major::k) {
      const In* from = first + walk.first * input.ld + walk.along;
      TILEGEMM_PRAGMA(unroll 4)
      for (int row = walk.first; row < rows; row += walk.step, from += walk.step * input.ld)
        arch::copy_if<bytes, arch::Otherwise::zero>(walk.along < k, tile + row * pitch(k) + walk.along, from);
    } else {
      // A warp takes eight rows at four values of k, which fall in different banks.
      const int member = Workers::member();
      TILEGEMM_NO_UNROLL
      for (int row = member / warp_size * 8 + member % 8; row < rows; row += threads / 4) {
        TILEGEMM_PRAGMA(unroll 2)
        for (int j = member / 8 % 4; j < walk.length; j += 4)
          arch::copy_if<bytes, arch::Otherwise::zero>(j < k, tile + row * pitch(k) + j, first + j * input.ld + row);
      }
    }
  }

  static TILEGEMM_DEVICE Columns load_columns(const OperandB& input, const Work& work, const Walk& walk, int cols) {
    Array<In, MaxK> loaded[columns] = {};
    TILEGEMM_UNROLL
    for (int c = 0; c < columns; ++c) {
      const int col = min(walk.along + c * walk.length, cols - 1);
      const In* from = input.of_batch(work.batch) + input_offset<OperandB::major>(work.col + col, 0, input.ld);
      TILEGEMM_UNROLL
      for (int j = 0; j < MaxK; ++j, from += input_offset<OperandB::major>(0, 1, input.ld)) {
        if (j < input.cols) loaded[c][j] = *from;
      }
    }
    Columns b;
    TILEGEMM_UNROLL
    for (int c = 0; c < columns; ++c) b[c] = convert_array<Sum>(loaded[c]);
    TILEGEMM_UNROLL
    for (int i = 0; IsComplex<Sum> && i < columns * MaxK; ++i)
      b[i / MaxK][i % MaxK] = conjugate_if(input.conjugated, b[i / MaxK][i % MaxK]);
    return b;
  }

  static TILEGEMM_DEVICE void multiply_and_store(const Params& params, const Work& work, const Walk& walk, int rows,
                                                 int cols, const In* a, const Columns& b) {
    const Sink& sink = params.sink;
    const int k = params.a.cols;
    Out* to = sink.c.of_batch(work.batch) + (work.row + walk.first) * sink.c.ld + work.col + walk.along;
    const int64_t stride = walk.step * sink.c.ld;
    TILEGEMM_NO_UNROLL
    for (int row = walk.first; row < rows; row += group * walk.step, to += group * stride) {
      const auto for_each_inside = [&](const auto& visit) {
        TILEGEMM_UNROLL
        for (int i = 0; i < group * columns; ++i) {
          const int down = i / columns * walk.step;
          const int across = i % columns * walk.length;
          if (row + down < rows && walk.along + across < cols)
            visit(i, to + i / columns * stride + across, down, across);
        }
      };
      Array<Out, 1> old[group * columns] = {};
      if (sink.beta != 0) for_each_inside([&](int i, const Out* from, int, int) { old[i][0] = *from; });
      Array<Sum, 1> sums[group * columns] = {};
      TILEGEMM_UNROLL
      for (int j = 0; j < MaxK; j += width) {
        if (j >= k) break;
        TILEGEMM_UNROLL
        for (int i = 0; i < group; ++i) {
          const auto x =
              convert_array<Sum>(arch::load_array<width>(a + min(row + i * walk.step, rows - 1) * pitch(k) + j));
          TILEGEMM_UNROLL
          for (int w = 0; w < width * columns; ++w) {
            Sum& sum = sums[i * columns + w % columns][0];
            sum = arch::multiply_add(conjugate_if(params.a.conjugated, x[w / columns]), b[w % columns][j + w / columns],
                                     sum);
          }
        }
      }
      for_each_inside([&](int i, Out* entry, int down, int across) {
        const Coord at{work.row + row + down, work.col + walk.along + across, work.batch};
        *entry = convert<Out>(sink.template finish<true>(sums[i], old[i], at)[0]);
      });
    }
  }
};

template <>
struct KernelFamily<Family::panel> {
  template <KernelSpec S, class Links>
  using Kernel = PanelKernel<S.tile.block.k, SchedulerOf<S.signature>, GlobalA<S.signature>, GlobalB<S.signature>,
                             SinkOf<S.signature, Links>>;
};

}  // namespace tilegemm::detail
