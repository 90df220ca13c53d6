// Where a main loop sends its sums. This sink applies alpha, beta and the caller's functor, and stores a matrix.
#pragma once

#include "tilegemm/core/work.hpp"
#include "tilegemm/epilogue/call_functor.cuh"
#include "tilegemm/epilogue/identity.hpp"
#include "tilegemm/epilogue/partial_sums.cuh"
#include "tilegemm/epilogue/staged_store.cuh"

namespace tilegemm::detail {

template <class OutType, class ScalarType, bool Masked, class Epilogue>
struct MatrixSink {
  using Out = OutType;
  using Scalar = ScalarType;
  static constexpr bool masked = Masked;
  // Whether finish() may be called for entries outside C.
  static constexpr bool finishes_anywhere = std::is_same_v<Epilogue, epilogue::Identity>;

  DeviceMatrix<Out> c;
  Scalar alpha;
  Scalar beta;
  int folded_rows;  // when batches were stacked into one tall product, the rows of each; otherwise 0
  int first_batch;  // when a long batch runs in pieces, where this one begins
  PartialSums<Scalar> partials;

  // Last and over-aligned, because a lambda's size and alignment differ between host and device. For the same reason
  // a sink is the last of a kernel's parameters.
  alignas(16) alignas(Epilogue) Epilogue epilogue;

  // Takes sums at (row, col) of the work's tile: to C, or to the partial sums if the work is only a slice of k. The
  // team must synchronise before and after.
  template <class Team, class Staging>
  TILEGEMM_DEVICE void store(const Work& work, const Staging& staging, int row, int col) const {
    if (work.slice < 0) {
      store_staged<Team>(*this, staging, Coord{work.row + row, work.col + col, work.batch});
    } else if (work.col + col < c.cols) {
      partials.template store<Team>(staging, work.slice, work.inset.row + row, work.inset.col + col,
                                    c.rows - work.row - row);
    }
  }

  // Takes N neighbours in a row of C straight from registers. They must lie in C, and `to` be their aligned address.
  template <class Sum, int N>
  TILEGEMM_DEVICE void store(Out* to, const Array<Sum, N>& sums, Coord at) const {
    const Array<Out, N> old = beta == 0 ? Array<Out, N>{} : arch::load_array<N>(to);
    arch::store_array(to, convert_array<Out>(finish<true>(sums, old, at)));
  }

  // The final values of N entries in a row of C, which come in groups of Together neighbours, Spacing columns apart.
  // `old` is their present content, or zeros if beta is 0.
  template <bool WithBeta, int Together = 1, int Spacing = 1, class Sum, int N>
  [[nodiscard]] TILEGEMM_DEVICE Array<Scalar, N> finish(const Array<Sum, N>& sums, const Array<Out, N>& old,
                                                        Coord first) const {
    first = callers_coord(first);
    Array<Scalar, N> values;
    TILEGEMM_UNROLL
    for (int i = 0; i < N; ++i) {
      Scalar x = alpha * static_cast<Scalar>(sums[i]);
      if constexpr (WithBeta) x += beta * convert<Scalar>(old[i]);
      values[i] =
          call_epilogue(epilogue, x, Coord{first.row, first.col + i / Together * Spacing + i % Together, first.batch});
    }
    return values;
  }

  // Undoes the stacking of batches, and the cutting of a long batch into pieces.
  [[nodiscard]] TILEGEMM_DEVICE Coord callers_coord(Coord at) const {
    if (folded_rows == 0) return {at.row, at.col, at.batch + first_batch};
    const auto row = static_cast<int>(at.row);
    return {row % folded_rows, at.col, row / folded_rows};
  }
};

}  // namespace tilegemm::detail
