// The path from accumulators to C. A kernel lays a patch of sums in shared memory, in whatever order its threads
// hold them; store_patch writes it out in coalesced runs, minding edges, alignment and the output's mask.
#pragma once

#include "tilegemm/epilogue/output.cuh"
#include "tilegemm/tile/team.cuh"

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

// One thread's walk down a column of runs of a Rows x Cols array, and then down another if the team is too narrow.
template <class Team, int Rows, int Cols, int Width>
struct ColumnWalk {
  static constexpr int lanes = min(Cols / Width, Team::size);
  static constexpr int row_step = Team::size / lanes;
  // Rows are taken a group at a time, so that their latencies overlap.
  static constexpr int group = Rows % row_step == 0 ? gcd(Rows / row_step, 4) : 1;

  template <class Visit>
  static TILEGEMM_DEVICE void for_each_column(int cols, const Visit& visit) {
    const unsigned member = Team::member_afresh();
    if (Team::size % lanes != 0 && member >= lanes * row_step) return;
    TILEGEMM_NO_UNROLL
    for (int col = static_cast<int>(member % lanes) * Width; col < cols; col += lanes * Width) {
      visit(static_cast<int>(member / lanes), col);
      if constexpr (lanes * Width == Cols) break;
    }
  }
};

// The part of a patch that lies in C, and how it lies to the diagonal.
struct PatchTarget {
  Coord first;
  int rows;
  int cols;
  Mask mask;
  int corner;  // row - col of the first element, if that is near 0
};

// Of `count` rows in one column, those that a mask keeps. `diagonal` is the row where the column meets the diagonal.
struct KeptRows {
  int begin;
  unsigned length;

  TILEGEMM_DEVICE KeptRows(Structure side, int diagonal, int count)
      : begin(side == Structure::lower ? max(diagonal, 0) : 0) {
    length = max((side == Structure::upper ? min(diagonal + 1, count) : count) - begin, 0);
  }

  [[nodiscard]] TILEGEMM_DEVICE bool has(int row) const { return static_cast<unsigned>(row - begin) < length; }
};

template <int Width, class Team, class Problem, class Patch>
TILEGEMM_DEVICE void store_runs(const Problem& problem, const Patch& patch, const PatchTarget& target,
                                typename Problem::Out* first) {
  using Out = typename Problem::Out;
  using Walk = ColumnWalk<Team, Patch::rows, Patch::cols, Width>;
  const int64_t stride = Walk::row_step * problem.c.ld;
  Walk::for_each_column(target.cols, [&](int top, int col) {
    const KeptRows kept(target.mask.side, col - target.corner, target.rows);
    Out* to = first + top * problem.c.ld + col;
    if constexpr (Width * sizeof(Out) < vector_bytes && !Problem::masked) {
      // Short runs are limited by instructions, so their common case gets a loop with no conditions in it.
      const typename Patch::Sum* from[4];
      TILEGEMM_UNROLL
      for (int i = 0; i < 4; ++i) from[i] = patch.at(top + i * Walk::row_step, col);
      TILEGEMM_NO_UNROLL
      for (int done = 0; problem.beta == 0 && top + 3 * Walk::row_step < target.rows;
           done += 4 * Walk::row_step * Patch::cols) {
        Array<typename Patch::Sum, Width> sums[4];
        TILEGEMM_UNROLL
        for (int i = 0; i < 4; ++i) sums[i] = arch::load_array<Width>(from[i] + done);
        TILEGEMM_UNROLL
        for (int i = 0; i < 4; ++i, top += Walk::row_step, to = arch::opaque(to + stride)) {
          const Coord at{target.first.row + top, target.first.col + col, target.first.batch};
          arch::store_array(to, convert_array<Out>(finish_array<false>(problem, sums[i], {}, at)));
        }
      }
    }
    TILEGEMM_NO_UNROLL
    for (; top < target.rows; top += Walk::group * Walk::row_step) {
      Array<typename Patch::Sum, Width> sums[Walk::group];
      Array<Out, Width> old[Walk::group] = {};
      TILEGEMM_UNROLL
      for (int i = 0; i < Walk::group; ++i) sums[i] = arch::load_array<Width>(patch.at(top + i * Walk::row_step, col));
      if (problem.beta != 0) {
        TILEGEMM_UNROLL
        for (int i = 0; i < Walk::group; ++i) {
          if (kept.has(top + i * Walk::row_step)) old[i] = arch::load_array<Width>(to + i * stride);
        }
      }
      TILEGEMM_UNROLL
      for (int i = 0; i < Walk::group; ++i, to += stride) {
        const int row = top + i * Walk::row_step;
        const Coord at{target.first.row + row, target.first.col + col, target.first.batch};
        Array<typename Patch::Sum, Width> values = {};
        if (kept.has(row)) values = finish_array<true>(problem, sums[i], old[i], at);
        if (target.mask.option == MaskOption::zero_rest ? row < target.rows : kept.has(row)) {
          arch::store_array(to, convert_array<Out>(values));
        }
        if (target.mask.option == MaskOption::mirror_rest) arch::store_array(patch.at(row, col), values);
      }
    }
  });
}

// Copies the finished values, which store_runs left in the patch, to the other side of the diagonal.
template <int Width, class Team, class Problem, class Patch>
TILEGEMM_DEVICE void mirror_runs(const Problem& problem, const Patch& patch, const PatchTarget& target,
                                 typename Problem::Out* first) {
  using Walk = ColumnWalk<Team, Patch::cols, Patch::rows, Width>;
  const int64_t stride = Walk::row_step * problem.c.ld;
  Walk::for_each_column(target.rows, [&](int top, int row) {
    const KeptRows kept(flipped(target.mask.side), row + target.corner, target.cols);
    auto* to = first + top * problem.c.ld + row;
    TILEGEMM_NO_UNROLL
    for (; top < target.cols; top += Walk::group * Walk::row_step) {
      Array<typename Patch::Sum, Width> values[Walk::group];
      TILEGEMM_UNROLL
      for (int i = 0; i < Walk::group * Width; ++i)
        values[i / Width][i % Width] = *patch.at(row + i % Width, top + i / Width * Walk::row_step);
      TILEGEMM_UNROLL
      for (int i = 0; i < Walk::group; ++i, to += stride) {
        if (kept.has(top + i * Walk::row_step)) arch::store_array(to, convert_array<typename Problem::Out>(values[i]));
      }
    }
  });
}

// Stores up to rows x cols of the patch whose first element is `first` in C. The team must synchronise before and
// after.
template <class Team, class Problem, class Patch>
TILEGEMM_DEVICE void store_patch(const Problem& problem, const Patch& patch, Coord first, int rows = Patch::rows,
                                 int cols = Patch::cols) {
  using Out = typename Problem::Out;
  const PatchTarget target{first, static_cast<int>(min<int64_t>(rows, problem.shape.m - first.row)),
                           static_cast<int>(min<int64_t>(cols, problem.shape.n - first.col)),
                           Problem::masked ? problem.shape.c : Mask{}, near_corner(first.row - first.col)};
  if (target.rows <= 0 || target.cols <= 0) return;
  const bool any = target.mask.stores_any(target.corner, target.rows, target.cols);
  if (!any && target.mask.option != MaskOption::zero_rest) return;
  const bool uniform = !any || target.mask.stores_all(target.corner, target.rows, target.cols);

  Out* const matrix = problem.c.of_batch(static_cast<int>(first.batch));
  constexpr int width = gcd(Patch::cols, vector_bytes / bytes_of<Out>);
  Out* const corner = matrix + first.row * problem.c.ld + first.col;
  const auto fits = [&](int run) {
    return uniform && target.cols % run == 0 && rows_aligned(corner, problem.c.ld, run * bytes_of<Out>);
  };
  // Only dense 16-bit outputs are worth the code for pairs.
  constexpr int pair = sizeof(Out) == 2 && width > 2 && !Problem::masked ? 2 : 1;
  if (fits(width)) {
    store_runs<width, Team>(problem, patch, target, corner);
  } else if (pair == 1 || fits(pair)) {
    store_runs<pair, Team>(problem, patch, target, corner);
  } else {
    store_runs<1, Team>(problem, patch, target, corner);
  }

  if constexpr (Problem::masked) {
    if (target.mask.option != MaskOption::mirror_rest) return;
    Team::sync();
    constexpr int height = gcd(Patch::rows, vector_bytes / bytes_of<Out>);
    Out* const image = matrix + first.col * problem.c.ld + first.row;
    if (uniform && target.rows % height == 0 && rows_aligned(image, problem.c.ld, height * bytes_of<Out>)) {
      mirror_runs<height, Team>(problem, patch, target, image);
    } else {
      mirror_runs<1, Team>(problem, patch, target, image);
    }
  }
}

// Saves the first `rows` rows of a patch as they are, for a later kernel to add to other slices of k.
template <class Team, class Patch>
TILEGEMM_DEVICE void store_partial_patch(const Patch& patch, typename Patch::Sum* to, int ld, int64_t rows) {
  using Sum = typename Patch::Sum;
  constexpr int width = gcd(Patch::cols, vector_bytes / bytes_of<Sum>);
  constexpr int cols = round_up(Patch::cols, 4);
  using Walk = ColumnWalk<Team, Patch::rows, cols, width>;
  const auto count = static_cast<int>(clamp<int64_t>(rows, 0, Patch::rows));
  Walk::for_each_column(cols, [&](int row, int col) {
    TILEGEMM_PRAGMA(unroll 2)
    for (; row < count; row += Walk::row_step) {
      const bool padding = cols != Patch::cols && col >= Patch::cols;
      arch::store_array(to + row * ld + col,
                        padding ? Array<Sum, width>{} : arch::load_array<width>(patch.at(row, col)));
    }
  });
}

}  // namespace tilegemm::detail
