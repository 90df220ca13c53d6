// One step of a solve with a single right-hand side, which waits for little but its launches and its divisions. Each
// block takes a run of rows, and subtracts from them the share of the unknowns that the step before found. The first
// block goes on to find the next ones. All of them load their part of A while the step before is still running.
#pragma once

#include "tilegemm/algorithm/leaf.cuh"
#include "tilegemm/core/work.hpp"

namespace tilegemm::detail {

inline constexpr int max_vector_solve_warps = 4;

// A warp's part of A is a row of these. The padding lets lanes write along either side.
inline constexpr int warp_square_entries = warp_size * (warp_size + 1);

// The squares beside the triangle, and those of it, of the warps before this one.
TILEGEMM_HOST_DEVICE constexpr int warp_squares_above(int warp, int warps) {
  return warp * warps + squares_above(warp);
}

template <class T>
struct VectorSolveKernel {
  static constexpr Target needs{75};
  static constexpr int threads = max_vector_solve_warps * warp_size;
  static constexpr int blocks_per_sm = 1;

  struct Params {
    Walked<const T> a;
    Walked<T> b;
    int first_row;  // the unknowns before it have been found
    T scale;        // of the entries of B that this step meets
  };

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const int step = arch::block_size();
    const int warps = step / warp_size;
    const int warp = arch::thread_index() / warp_size;
    const int lane = arch::thread_index() % warp_size;
    const bool is_first_step = params.first_row == 0;
    const bool substitutes = arch::block_index() == 0;
    const int64_t top = params.first_row + int64_t{arch::block_index()} * step + warp * warp_size;
    // The unknowns of the step before, and then those of this one.
    T* const unknowns = reinterpret_cast<T*>(shared);
    T* const squares = unknowns + 2 * step + warp_squares_above(warp, warps) * warp_square_entries;
    T* const on_diagonal = squares + (warps + warp) * warp_square_entries;

    if (is_first_step) arch::wait_for_previous_kernel();
    TILEGEMM_NO_UNROLL
    for (int i = is_first_step ? warps : 0; i < warps + (substitutes ? warp + 1 : 0); ++i)
      load_square(params.a, top, params.first_row + int64_t{i - warps} * warp_size, squares + i * warp_square_entries);
    arch::commit_copies();
    arch::wait_for_copies<0>();
    arch::sync_warp();
    const bool is_inside = top + lane < params.a.matrix.rows;
    const bool conjugated = params.a.matrix.conjugated;
    const bool reads_diagonal = substitutes && is_inside && !params.a.matrix.mask.has_unit_diagonal();
    const T diagonal = reads_diagonal ? conjugate_if(conjugated, at(on_diagonal, lane, lane)) : T(1);
    const T reciprocal = Substitution::reciprocal_of(diagonal);

    arch::wait_for_previous_kernel();
    T* const column = params.b.matrix.of_batch(0) + params.b.first;
    T rest = is_inside ? params.scale * column[(top + lane) * params.b.down] : T{};
    if (!is_first_step) {
      unknowns[arch::thread_index()] = column[(params.first_row - step + arch::thread_index()) * params.b.down];
      arch::sync_block();
      rest = rest + -row_times(squares, unknowns, warps, conjugated);
    }
    TILEGEMM_NO_UNROLL
    for (int turn = 0; substitutes && turn < warps; ++turn) {
      T* const found = unknowns + step + turn * warp_size;
      if (warp == turn) found[lane] = rest = substitute(on_diagonal, conjugated, diagonal, reciprocal, rest);
      arch::sync_block();
      if (warp > turn) rest = rest + -row_times(squares + (warps + turn) * warp_square_entries, found, 1, conjugated);
    }
    if (is_inside) column[(top + lane) * params.b.down] = rest;
  }

 private:
  static TILEGEMM_DEVICE int this_lane() { return arch::thread_index() % warp_size; }
  static TILEGEMM_DEVICE T& at(T* square, int row, int col) { return square[col * (warp_size + 1) + row]; }

  // Neighbouring lanes lie along memory. What the triangle does not store arrives as zeros.
  static TILEGEMM_DEVICE void load_square(const Walked<const T>& a, int64_t top, int64_t left, T* square) {
    const auto rows = static_cast<int>(min<int64_t>(a.matrix.rows - top, warp_size));
    const int reach = near_corner(top - left) - (a.matrix.mask.has_unit_diagonal() ? 1 : 0);
    const Cell first{a.is_row_major ? 0 : this_lane(), a.is_row_major ? this_lane() : 0};
    const T* entry = a.matrix.of_batch(0) + a.first + (top + first.row) * a.down + (left + first.col) * a.across;
    TILEGEMM_PRAGMA(unroll 8)
    for (int i = 0; i < warp_size; ++i, entry += a.is_row_major ? a.down : a.across) {
      const Cell cell{a.is_row_major ? i : first.row, a.is_row_major ? first.col : i};
      arch::copy_if<sizeof(T), arch::Otherwise::zero>(cell.row < rows && cell.col <= cell.row + reach,
                                                      &at(square, cell.row, cell.col), entry);
    }
  }

  // The lane's row of so many squares.
  static TILEGEMM_DEVICE T row_times(T* squares, const T* unknowns, int count, bool conjugated) {
    T sums[4] = {};
    TILEGEMM_NO_UNROLL
    for (int left = 0; left < count * warp_size; left += warp_size) {
      TILEGEMM_UNROLL
      for (int i = 0; i < warp_size; ++i) {
        const T entry = conjugate_if(conjugated, at(squares, this_lane(), left + i));
        sums[i % 4] = arch::multiply_add(entry, unknowns[left + i], sums[i % 4]);
      }
    }
    return sums[0] + sums[1] + (sums[2] + sums[3]);
  }

  // Returns the lane's unknown.
  static TILEGEMM_DEVICE T substitute(T* square, bool conjugated, T diagonal, T reciprocal, T rest) {
    const auto eliminate = [&](T& x, int col, T quotient) {
      auto words = arch::bit_cast<Array<uint32_t, sizeof(T) / 4>>(quotient);
      TILEGEMM_UNROLL
      for (int i = 0; i < bytes_of<T> / 4; ++i) words[i] = arch::from_lane(words[i], col);
      const T entry = conjugate_if(conjugated, at(square, this_lane(), col));
      const T lessened = arch::multiply_add(-entry, arch::bit_cast<T>(words), x);
      if (this_lane() > col) x = lessened;
    };
    T x = rest;
    TILEGEMM_UNROLL
    for (int col = 0; col < warp_size - 1; ++col)
      eliminate(x, col, Substitution::quick_quotient(x, diagonal, reciprocal));
    x = Substitution::quick_quotient(x, diagonal, reciprocal);
    if (!arch::any_in_warp(!arch::is_finite(x))) return x;
    TILEGEMM_NO_UNROLL
    for (int col = 0; col < warp_size; ++col) eliminate(rest, col, x = Substitution::quotient(rest, diagonal));
    return x;
  }
};

template <>
struct KernelFamily<Family::vector_solve> {
  template <KernelSpec S, class Links>
  using Kernel = VectorSolveKernel<TypeOf<S.signature.a.element>>;
};

}  // namespace tilegemm::detail
