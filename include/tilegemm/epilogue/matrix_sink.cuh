// The sink that applies alpha, beta and the caller's functor, and stores a matrix.
#pragma once

#include "tilegemm/core/work.hpp"
#include "tilegemm/epilogue/operands.cuh"
#include "tilegemm/epilogue/partial_sums.cuh"
#include "tilegemm/epilogue/staged_store.cuh"

namespace tilegemm::detail {

template <class OutType, class ScalarType, bool Masked, class Epilogue>
struct MatrixSink {
  using Out = OutType;
  using Scalar = ScalarType;
  using Operands = EpilogueOperands<Epilogue, Out>;
  static constexpr bool stores = true;
  static constexpr bool is_mapped = true;  // the TMA may store its matrix, and fetch what it reads
  static constexpr bool masked = Masked;
  static constexpr bool is_bare = std::is_same_v<Epilogue, epilogue::Identity>;

  DeviceMatrix<Out> c;
  Scalar alpha;
  Scalar beta;
  int folded_rows;  // when batches were stacked into one tall product, the rows of each; otherwise 0
  int first_batch;  // when a long batch runs in pieces, where this one begins
  PartialSums<Scalar> partials;

  // Last and over-aligned, because a lambda's size and alignment differ between host and device. For the same reason
  // a sink is the last of a kernel's parameters.
  alignas(16) alignas(Epilogue) Epilogue epilogue;

  // Whether there is anything to prefetch.
  [[nodiscard]] TILEGEMM_DEVICE bool reads() const { return beta != 0 || Operands::has_any; }

  // Starts to bring what storing rows x cols of the work's tile will read. The rows may be `row_step` apart.
  template <class Team>
  TILEGEMM_DEVICE void prefetch(const Work& work, int rows, int cols, int row_step = 1) const {
    if (!reads() || work.slice >= 0 || work.row >= c.rows || work.col >= c.cols) return;
    PrefetchShare share{{work.row, work.col, work.batch},
                        min(rows * row_step, c.rows - static_cast<int>(work.row)),
                        min(cols, c.cols - static_cast<int>(work.col)),
                        row_step,
                        Team::member_afresh(),
                        Team::size};
    if (beta != 0) share.prefetch(c);
    share.first = callers_coord(share.first);
    if (folded_rows != 0) share.rows = min(share.rows, folded_rows - static_cast<int>(share.first.row));
    Operands::prefetch(epilogue, share);
  }

  // Takes rows x cols sums at (row, col) of the work's tile: to C, or to the partial sums if the work is only a slice
  // of k. The team must synchronise before and after.
  template <class Team, class Staging>
  TILEGEMM_DEVICE void store(const Work& work, const Staging& staging, int row, int col, int rows = Staging::rows,
                             int cols = Staging::cols) const {
    store_totals_or_slice<Team>(*this, work, staging, row, col, rows, cols);
  }

  // The same for complete sums, from `corner` of C on.
  template <class Team, class Staging>
  TILEGEMM_DEVICE void store_totals(const Staging& staging, Coord corner, int rows, int cols) const {
    store_staged<Team>(*this, staging, corner, rows, cols);
  }

  // Takes one sum, which must lie in C, straight from a register.
  TILEGEMM_DEVICE void store(const Work& work, int row, int col, Scalar sum) const {
    if (work.slice >= 0) return partials.store(work.slice, row, col, work.col + col + 1 == c.cols, sum);
    const Coord at{work.row + row, work.col + col, work.batch};
    Out* const to = c.of_batch(work.batch) + at.row * c.ld + at.col;
    *to = convert<Out>(finish<true>(Array<Scalar, 1>{{sum}}, {{beta == 0 ? Out{} : *to}}, at)[0]);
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

  // For a kernel that applies alpha and beta itself, and has fetched the addend if there is one. `at` is the caller's.
  [[nodiscard]] TILEGEMM_DEVICE Scalar apply_epilogue(Scalar x, Coord at, Out addend) const {
    if constexpr (Operands::has_addend) {
      return Operands::call(epilogue, x, at, convert<Scalar>(addend));
    } else {
      return call_epilogue(epilogue, x, at);
    }
  }

  // Undoes the stacking of batches, and the cutting of a long batch into pieces.
  [[nodiscard]] TILEGEMM_DEVICE Coord callers_coord(Coord at) const {
    if (folded_rows == 0) return {at.row, at.col, at.batch + first_batch};
    const auto row = static_cast<int>(at.row);
    return {row % folded_rows, at.col, row / folded_rows};
  }
};

}  // namespace tilegemm::detail
