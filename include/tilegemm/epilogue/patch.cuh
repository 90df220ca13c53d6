// The path from accumulators to C. A kernel lays a patch of sums in shared memory, in whatever order its threads
// hold them; store_patch writes it out in coalesced runs, minding edges, alignment and the output's mask.
#pragma once

#include "tilegemm/arch/thread.cuh"
#include "tilegemm/epilogue/output.cuh"

namespace tilegemm::detail {

template <class SumType, int Rows, int Cols>
struct Patch {
  using Sum = SumType;
  static constexpr int rows = Rows;
  static constexpr int cols = Cols;
  static constexpr int bytes = Rows * Cols * bytes_of<Sum>;

  Sum* sums;

  // Runs of 8 change places from row to row, so that a column of them falls in different banks.
  [[nodiscard]] TILEGEMM_DEVICE Sum* at(int row, int col) const {
    return sums + row * Cols + (Cols % 32 == 0 ? col ^ ((row & 3) << 3) : col);
  }
};

// The threads that store a patch together: a warp, or else the whole block.
template <int Threads>
struct Team {
  static constexpr int size = Threads;

  static TILEGEMM_DEVICE int member() {
    return static_cast<int>(static_cast<unsigned>(arch::thread_index()) % Threads);
  }

  // For code off the main path: what derives from this is computed there, and holds no register elsewhere.
  static TILEGEMM_DEVICE int member_afresh() {
    return static_cast<int>(static_cast<unsigned>(arch::opaque(arch::thread_index())) % Threads);
  }

  static TILEGEMM_DEVICE void sync() {
    if constexpr (Threads == warp_size) {
      arch::sync_warp();
    } else {
      arch::sync_block();
    }
  }
};

// Shares the runs of Width in a Rows x Cols array among a team, row by row.
template <int Threads, int Rows, int Cols, int Width>
struct RunLayout {
  static constexpr int per_row = Cols / Width;
  static constexpr int passes = ceil_div(Rows * per_row, Threads);
  static constexpr bool keeps_column = Threads % per_row == 0;
  static constexpr int row_step = Threads / per_row;

  // May be Rows or more in the last pass.
  static TILEGEMM_DEVICE int row(unsigned member, int pass) {
    if constexpr (keeps_column) {
      return static_cast<int>(member / per_row) + pass * row_step;
    } else {
      return static_cast<int>((member + pass * Threads) / per_row);
    }
  }

  static TILEGEMM_DEVICE int col(unsigned member, int pass) {
    return static_cast<int>((keeps_column ? member : member + pass * Threads) % per_row) * Width;
  }
};

// The part of a patch that lies in C.
template <class Out>
struct PatchTarget {
  Coord first;
  Out* matrix;
  int rows;
  int cols;
};

// The common case, without a branch: the whole patch is kept, aligned and inside C, and beta is 0.
template <int Width, class Team, class Problem, class Patch>
TILEGEMM_DEVICE void store_plain_runs(const Problem& problem, const Patch& patch,
                                      const PatchTarget<typename Problem::Out>& target) {
  using Runs = RunLayout<Team::size, Patch::rows, Patch::cols, Width>;
  constexpr int group = common_divisor(Runs::passes, 4);
  const int member = Team::member_afresh();
  int row = Runs::row(member, 0);
  const int col = Runs::col(member, 0);
  auto* to = target.matrix + (target.first.row + row) * problem.c.ld + target.first.col + col;
  TILEGEMM_NO_UNROLL
  for (int pass = 0; pass < Runs::passes; pass += group) {
    Run<typename Patch::Sum, Width> sums[group];
    TILEGEMM_UNROLL
    for (int i = 0; i < group; ++i) sums[i] = arch::load_run<Width>(patch.at(row + i * Runs::row_step, col));
    TILEGEMM_UNROLL
    for (int i = 0; i < group; ++i, row += Runs::row_step, to += Runs::row_step * problem.c.ld) {
      const Coord at{target.first.row + row, target.first.col + col, target.first.batch};
      arch::store_run(to, convert_run<typename Problem::Out>(finish_run<false>(problem, sums[i], {}, at)));
    }
  }
}

template <int Width, class Team, class Problem, class Patch>
TILEGEMM_DEVICE void store_runs(const Problem& problem, const Patch& patch,
                                const PatchTarget<typename Problem::Out>& target) {
  using Out = typename Problem::Out;
  using Runs = RunLayout<Team::size, Patch::rows, Patch::cols, Width>;
  // Old values are fetched a group at a time, so that their latencies overlap.
  constexpr int group = common_divisor(Runs::passes, 4);
  const Mask mask = Problem::masked ? problem.shape.c : Mask{};
  const int64_t corner = target.first.row - target.first.col;
  Out* const first = target.matrix + target.first.row * problem.c.ld + target.first.col;
  const int member = Team::member_afresh();

  TILEGEMM_NO_UNROLL
  for (int pass = 0; pass < Runs::passes && Runs::row(member, pass) < target.rows; pass += group) {
    Run<Out, Width> old[group] = {};
    if (problem.beta != 0) {
      TILEGEMM_UNROLL
      for (int i = 0; i < group; ++i) {
        const int row = Runs::row(member, pass + i);
        const int col = Runs::col(member, pass + i);
        if (row < target.rows && col < target.cols && mask.stores(corner + row - col)) {
          old[i] = arch::load_run<Width>(first + row * problem.c.ld + col);
        }
      }
    }
    TILEGEMM_UNROLL
    for (int i = 0; i < group; ++i) {
      const int row = Runs::row(member, pass + i);
      const int col = Runs::col(member, pass + i);
      if (row >= target.rows || col >= target.cols) continue;
      Out* const to = first + row * problem.c.ld + col;
      if (mask.stores(corner + row - col)) {
        const Coord at{target.first.row + row, target.first.col + col, target.first.batch};
        const auto values = finish_run<true>(problem, arch::load_run<Width>(patch.at(row, col)), old[i], at);
        arch::store_run(to, convert_run<Out>(values));
        if (mask.option == MaskOption::mirror_rest) arch::store_run(patch.at(row, col), values);
      } else if (mask.option == MaskOption::zero_rest) {
        arch::store_run(to, Run<Out, Width>{});
      }
    }
  }
}

// Copies the finished values, which store_runs left in the patch, to the other side of the diagonal.
template <int Width, class Team, class Problem, class Patch>
TILEGEMM_DEVICE void mirror_runs(const Problem& problem, const Patch& patch,
                                 const PatchTarget<typename Problem::Out>& target) {
  using Runs = RunLayout<Team::size, Patch::cols, Patch::rows, Width>;
  const int64_t corner = target.first.row - target.first.col;
  auto* const first = target.matrix + target.first.col * problem.c.ld + target.first.row;
  const int member = Team::member_afresh();
  TILEGEMM_PRAGMA(unroll 2)
  for (int pass = 0; pass < Runs::passes; ++pass) {
    const int col = Runs::row(member, pass);
    const int row = Runs::col(member, pass);
    if (row >= target.rows || col >= target.cols || !problem.shape.c.stores(corner + row - col)) continue;
    Run<typename Patch::Sum, Width> values;
    TILEGEMM_UNROLL
    for (int i = 0; i < Width; ++i) values[i] = *patch.at(row + i, col);
    arch::store_run(first + col * problem.c.ld + row, convert_run<typename Problem::Out>(values));
  }
}

// Stores up to rows x cols of the patch whose first element is `first` in C. The team must synchronise before and
// after.
template <class Team, class Problem, class Patch>
TILEGEMM_DEVICE void store_patch(const Problem& problem, const Patch& patch, Coord first, int rows = Patch::rows,
                                 int cols = Patch::cols) {
  using Out = typename Problem::Out;
  const PatchTarget<Out> target{first, problem.c.of_batch(static_cast<int>(first.batch)),
                                static_cast<int>(least<int64_t>(least(rows, Patch::rows), problem.shape.m - first.row)),
                                static_cast<int>(least<int64_t>(least(cols, Patch::cols), problem.shape.n - first.col))};
  if (target.rows <= 0 || target.cols <= 0) return;

  const Mask mask = Problem::masked ? problem.shape.c : Mask{};
  const int64_t corner = first.row - first.col;
  const bool any = mask.stores_any(corner, target.rows, target.cols);
  if (!any && mask.option != MaskOption::zero_rest) return;
  const bool uniform = !any || mask.stores_all(corner, target.rows, target.cols);

  constexpr int width = common_divisor(Patch::cols, vector_bytes / bytes_of<Out>);
  if (uniform && target.cols % width == 0 && rows_aligned(target.matrix + first.col, problem.c.ld, width * bytes_of<Out>)) {
    using Runs = RunLayout<Team::size, Patch::rows, Patch::cols, width>;
    constexpr bool even = Runs::keeps_column && Runs::passes * Runs::row_step == Patch::rows;
    const bool whole = target.rows == Patch::rows && target.cols == Patch::cols;
    if (even && whole && any && problem.beta == 0 && mask.option != MaskOption::mirror_rest) {
      store_plain_runs<width, Team>(problem, patch, target);
    } else {
      store_runs<width, Team>(problem, patch, target);
    }
  } else {
    store_runs<1, Team>(problem, patch, target);
  }

  if constexpr (Problem::masked) {
    if (mask.option != MaskOption::mirror_rest) return;
    Team::sync();
    constexpr int height = common_divisor(Patch::rows, vector_bytes / bytes_of<Out>);
    if (uniform && target.rows % height == 0 && rows_aligned(target.matrix + first.row, problem.c.ld, height * bytes_of<Out>)) {
      mirror_runs<height, Team>(problem, patch, target);
    } else {
      mirror_runs<1, Team>(problem, patch, target);
    }
  }
}

// Saves the first `rows` rows of a patch as they are, for a later kernel to add to other slices of k.
template <class Team, class Patch>
TILEGEMM_DEVICE void store_partial_patch(const Patch& patch, typename Patch::Sum* to, int ld, int64_t rows) {
  using Sum = typename Patch::Sum;
  constexpr int width = common_divisor(Patch::cols, vector_bytes / bytes_of<Sum>);
  using Runs = RunLayout<Team::size, Patch::rows, round_up(Patch::cols, 4), width>;
  const int member = Team::member_afresh();
  TILEGEMM_PRAGMA(unroll 4)
  for (int pass = 0; pass < Runs::passes; ++pass) {
    const int row = Runs::row(member, pass);
    const int col = Runs::col(member, pass);
    if (row >= Patch::rows || row >= rows) continue;
    arch::store_run(to + row * ld + col, col < Patch::cols ? arch::load_run<width>(patch.at(row, col)) : Run<Sum, width>{});
  }
}

}  // namespace tilegemm::detail
