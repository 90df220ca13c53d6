// Writes a staging tile to a sink's matrix in coalesced vectors, minding edges, alignment and the matrix's mask.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/core/coord.hpp"
#include "tilegemm/core/device_matrix.hpp"
#include "tilegemm/epilogue/column_walk.cuh"

namespace tilegemm::detail {

// The part of a staging tile that lies in C, and how it lies to the diagonal.
struct StoreTarget {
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

// A thread's vectors of a dense C, from row `top` down, for as long as no conditions are needed.
template <int Width, int RowStep, class Sink, class Staging>
struct WholeColumn {
  using Out = typename Sink::Out;

  const Sink& sink;
  const Staging& staging;
  const StoreTarget& target;
  int col;
  int& top;
  Out*& to;

  template <int Count, bool WithBeta>
  TILEGEMM_DEVICE void store_groups() const {
    const int64_t stride = RowStep * sink.c.ld;
    // The staging tile's swizzle repeats after four.
    const typename Staging::Sum* from[4];
    TILEGEMM_UNROLL
    for (int i = 0; i < 4; ++i) from[i] = staging.at(top + i * RowStep, col);
    TILEGEMM_NO_UNROLL
    for (int done = 0; top + (Count - 1) * RowStep < target.rows;) {
      Array<Out, Width> old[Count] = {};
      const Out* read = to;
      TILEGEMM_UNROLL
      for (int i = 0; WithBeta && i < Count; ++i, read = arch::opaque(read + stride))
        old[i] = arch::load_array<Width>(read);
      TILEGEMM_UNROLL
      for (int first = 0; first < Count; first += 4, done += 4 * RowStep * Staging::cols) {
        Array<typename Staging::Sum, Width> sums[4];
        TILEGEMM_UNROLL
        for (int i = 0; i < 4; ++i) sums[i] = arch::load_array<Width>(from[i] + done);
        TILEGEMM_UNROLL
        for (int i = 0; i < 4; ++i, top += RowStep, to = arch::opaque(to + stride)) {
          const Coord at{target.first.row + top, target.first.col + col, target.first.batch};
          arch::store_array(to, convert_array<Out>(sink.template finish<WithBeta>(sums[i], old[first + i], at)));
        }
      }
    }
  }
};

template <int Width, class Team, class Sink, class Staging>
TILEGEMM_DEVICE void store_vectors(const Sink& sink, const Staging& staging, const StoreTarget& target,
                                   typename Sink::Out* first) {
  using Out = typename Sink::Out;
  // What an epilogue loads needs registers too.
  using Walk =
      ColumnWalk<Team, Staging::rows, Staging::cols, Width, (Sink::Operands::bytes_per_entry > 0 && Width > 4 ? 1 : 4)>;
  const int64_t stride = Walk::row_step * sink.c.ld;
  Walk::for_each_column(target.cols, [&](int top, int col) {
    const KeptRows kept(target.mask.side, col - target.corner, target.rows);
    Out* to = first + top * sink.c.ld + col;
    if constexpr (Width * sizeof(Out) < vector_bytes && !Sink::masked) {
      // Short vectors are limited by instructions, and with a beta by how many are in flight.
      constexpr int in_flight = clamp(Staging::rows / Walk::row_step / 4 * 4, 4, sizeof(Out) > 4 ? 8 : 16);
      const WholeColumn<Width, Walk::row_step, Sink, Staging> column{sink, staging, target, col, top, to};
      if (sink.beta == 0) {
        column.template store_groups<4, false>();
      } else if constexpr (Team::size > warp_size) {
        // A warp that stores alone still holds the rest of its sums, and has no registers for this.
        column.template store_groups<in_flight, true>();
      }
    }
    TILEGEMM_NO_UNROLL
    for (; top < target.rows; top += Walk::group * Walk::row_step) {
      Array<typename Staging::Sum, Width> sums[Walk::group] = {};
      Array<Out, Width> old[Walk::group] = {};
      TILEGEMM_UNROLL
      for (int i = 0; i < Walk::group; ++i) {
        const int row = top + i * Walk::row_step;
        // A block that has a share of a staging tile must keep within it. A warp always has a whole one.
        if (Team::size == warp_size || row < target.rows) sums[i] = arch::load_array<Width>(staging.at(row, col));
      }
      if (sink.beta != 0) {
        TILEGEMM_UNROLL
        for (int i = 0; i < Walk::group; ++i) {
          if (kept.has(top + i * Walk::row_step)) old[i] = arch::load_array<Width>(to + i * stride);
        }
      }
      TILEGEMM_UNROLL
      for (int i = 0; i < Walk::group; ++i, to += stride) {
        const int row = top + i * Walk::row_step;
        const Coord at{target.first.row + row, target.first.col + col, target.first.batch};
        Array<typename Staging::Sum, Width> values = {};
        if (kept.has(row)) values = sink.template finish<true>(sums[i], old[i], at);
        if (target.mask.option == MaskOption::zero_rest ? row < target.rows : kept.has(row)) {
          arch::store_array(to, convert_array<Out>(values));
        }
        if (target.mask.option == MaskOption::mirror_rest && row < target.rows)
          arch::store_array(staging.at(row, col), values);
      }
    }
  });
}

// Copies the finished values, which store_vectors left in the staging tile, to the other side of the diagonal.
template <int Width, class Team, class Sink, class Staging>
TILEGEMM_DEVICE void mirror_vectors(const Sink& sink, const Staging& staging, const StoreTarget& target,
                                    typename Sink::Out* first) {
  using Walk = ColumnWalk<Team, Staging::cols, Staging::rows, Width>;
  const int64_t stride = Walk::row_step * sink.c.ld;
  Walk::for_each_column(target.rows, [&](int top, int row) {
    const KeptRows kept(flipped(target.mask.side), row + target.corner, target.cols);
    auto* to = first + top * sink.c.ld + row;
    TILEGEMM_NO_UNROLL
    for (; top < target.cols; top += Walk::group * Walk::row_step) {
      Array<typename Staging::Sum, Width> values[Walk::group];
      TILEGEMM_UNROLL
      for (int i = 0; i < Walk::group * Width; ++i)
        values[i / Width][i % Width] = *staging.at(row + i % Width, top + i / Width * Walk::row_step);
      TILEGEMM_UNROLL
      for (int i = 0; i < Walk::group; ++i, to += stride) {
        if (kept.has(top + i * Walk::row_step)) arch::store_array(to, convert_array<typename Sink::Out>(values[i]));
      }
    }
  });
}

// Stores up to rows x cols of the staging tile whose first element is `first` in C. The team must synchronise before
// and after.
template <class Team, class Sink, class Staging>
TILEGEMM_DEVICE void store_staged(const Sink& sink, const Staging& staging, Coord first, int rows = Staging::rows,
                                  int cols = Staging::cols) {
  using Out = typename Sink::Out;
  const StoreTarget target{first, static_cast<int>(min<int64_t>(rows, sink.c.rows - first.row)),
                           static_cast<int>(min<int64_t>(cols, sink.c.cols - first.col)),
                           Sink::masked ? sink.c.mask : Mask{}, near_corner(first.row - first.col)};
  if (target.rows <= 0 || target.cols <= 0) return;
  const bool any = target.mask.stores_any(target.corner, target.rows, target.cols);
  if (!any && target.mask.option != MaskOption::zero_rest) return;
  const bool uniform = !any || target.mask.stores_all(target.corner, target.rows, target.cols);

  Out* const matrix = sink.c.of_batch(static_cast<int>(first.batch));
  constexpr int width = gcd(Staging::cols, vector_bytes / bytes_of<Out>);
  Out* const corner = matrix + first.row * sink.c.ld + first.col;
  const auto fits = [&](int elements) {
    return uniform && target.cols % elements == 0 && rows_aligned(corner, sink.c.ld, elements * bytes_of<Out>);
  };
  // Only dense 16-bit outputs are worth the code for pairs.
  constexpr int pair = sizeof(Out) == 2 && width > 2 && !Sink::masked ? 2 : 1;
  if (fits(width)) {
    store_vectors<width, Team>(sink, staging, target, corner);
  } else if (pair == 1 || fits(pair)) {
    store_vectors<pair, Team>(sink, staging, target, corner);
  } else {
    store_vectors<1, Team>(sink, staging, target, corner);
  }

  if constexpr (Sink::masked) {
    if (target.mask.option != MaskOption::mirror_rest) return;
    Team::sync();
    constexpr int height = gcd(Staging::rows, vector_bytes / bytes_of<Out>);
    Out* const image = matrix + first.col * sink.c.ld + first.row;
    if (uniform && target.rows % height == 0 && rows_aligned(image, sink.c.ld, height * bytes_of<Out>)) {
      mirror_vectors<height, Team>(sink, staging, target, image);
    } else {
      mirror_vectors<1, Team>(sink, staging, target, image);
    }
  }
}

}  // namespace tilegemm::detail
