// The kernel for a triangle that fits in shared memory. A block takes a run of tiles of B's columns, with a warp for
// each band of their rows, and loads a triangle only when the batch changes.
#pragma once

#include "tilegemm/algorithm/band.cuh"
#include "tilegemm/core/device_matrix.hpp"
#include "tilegemm/core/kernel_spec.hpp"

namespace tilegemm::detail {

inline constexpr int max_leaf_bands = 8;

constexpr int leaf_blocks_per_sm(int element_bytes) { return 16 / element_bytes; }

TILEGEMM_HOST_DEVICE constexpr int squares_above(int band) { return band * (band + 1) / 2; }

// A matrix whose steps may be negative. An upper triangle is a lower one from its last entry backwards, and B's rows
// then run backwards too.
template <class T>
struct Walked {
  DeviceMatrix<T> matrix;
  bool is_row_major;
  int64_t first;
  int64_t down;
  int64_t across;

  // visit(row, col, entry) for a warp's share of 16 x Cols entries, with neighbouring lanes along memory. `cols` of
  // them are of use.
  template <int Cols, class Visit>
  TILEGEMM_DEVICE void for_each(T* corner, int cols, int lane, const Visit& visit) const {
    constexpr int passes = band_rows * Cols / warp_size;
    if (is_row_major) {
      constexpr int leap = warp_size / Cols;
      T* entry = corner + lane / Cols * down + lane % Cols * across;
      if (lane % Cols >= cols) return;
      TILEGEMM_UNROLL
      for (int i = 0; i < passes; ++i, entry += leap * down) visit(lane / Cols + i * leap, lane % Cols, entry);
    } else {
      T* entry = corner + lane % band_rows * down + lane / band_rows * across;
      TILEGEMM_UNROLL
      for (int i = 0; i < passes; ++i, entry += 2 * across) {
        if (i == passes / 2 && cols <= Cols / 2) break;
        if (lane / band_rows + 2 * i < cols) visit(lane % band_rows, lane / band_rows + 2 * i, entry);
      }
    }
  }
};

template <class T, class Operation>
struct LeafKernel {
  static constexpr Target needs{75};
  static constexpr int threads = max_leaf_bands * warp_size;
  static constexpr int blocks_per_sm = leaf_blocks_per_sm(bytes_of<T>);

  struct Params {
    Walked<const T> a;
    Walked<T> b;
    int batches;
    bool follows_leaf;  // of the same call, so whatever wrote A has finished
    T alpha;
  };

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const Walked<T>& b = params.b;
    const int bands = arch::block_size() / warp_size;
    const Warp warp{params,
                    reinterpret_cast<Square<T>*>(shared),
                    reinterpret_cast<Band<T>*>(shared + squares_above(bands) * bytes_of<Square<T>>),
                    bands,
                    arch::thread_index() / warp_size,
                    arch::thread_index() % warp_size};
    const int across = ceil_div(b.matrix.cols, band_cols);
    const int64_t tiles = int64_t{across} * params.batches;
    const int64_t share = ceil_div<int64_t>(tiles, arch::block_count());
    const int64_t first = share * arch::block_index();
    int batch = small_quotient(first, across);
    auto index = static_cast<int>(first - int64_t{batch} * across);

    if (!params.follows_leaf) arch::wait_for_previous_kernel();
    TILEGEMM_NO_UNROLL
    for (int64_t done = 0; done < min(share, tiles - first); ++done) {
      const bool is_new = done == 0 || (index == 0 && params.a.matrix.stride != 0);
      if (is_new) warp.load_squares(batch);
      if (done == 0) arch::wait_for_previous_kernel();
      T* const corner =
          b.matrix.of_batch(batch) + b.first + warp.own * band_rows * b.down + index * band_cols * b.across;
      warp.work_on_tile(corner, min(band_cols, b.matrix.cols - index * band_cols), is_new);
      if (++index == across) {
        index = 0;
        ++batch;
      }
      arch::sync_block();
    }
  }

 private:
  // One warp's work. It alone loads, reads and writes its row of squares, and it alone writes its band.
  struct Warp {
    const Params& params;
    Square<T>* all_squares;
    Band<T>* all_bands;
    int bands;
    int own;
    int lane;

    [[nodiscard]] TILEGEMM_DEVICE Square<T>* squares() const { return all_squares + squares_above(own); }
    [[nodiscard]] TILEGEMM_DEVICE int rows() const { return params.b.matrix.rows - own * band_rows; }

    TILEGEMM_DEVICE void load_squares(int batch) const {
      const Walked<const T>& a = params.a;
      const T* corner = a.matrix.of_batch(batch) + a.first + own * band_rows * a.down;
      TILEGEMM_NO_UNROLL
      for (int i = 0; i <= own; ++i, corner += band_rows * a.across) {
        const int gap = i < own ? -band_rows : a.matrix.mask.has_unit_diagonal() ? 1 : 0;
        a.template for_each<band_rows>(corner, band_rows, lane, [&](int row, int col, const T* entry) {
          arch::copy_if<sizeof(T), arch::Otherwise::zero>(row < rows() && row >= col + gap, &squares()[i].at(row, col),
                                                          entry);
        });
      }
    }

    // Rows past the last are those of the identity.
    TILEGEMM_DEVICE void finish_squares() const {
      if (IsComplex<T> && params.a.matrix.conjugated) {
        T* const entries = reinterpret_cast<T*>(squares());
        for (int i = lane; i < (own + 1) * band_rows * band_rows; i += warp_size)
          entries[i] = conjugate_if(true, entries[i]);
        arch::sync_warp();
      }
      if (lane < band_rows) {
        T& diagonal = squares()[own].at(lane, lane);
        if (lane >= rows() || params.a.matrix.mask.has_unit_diagonal()) diagonal = 1;
        if constexpr (Operation::divides) all_bands[own].reciprocals[lane] = Operation::reciprocal_of(diagonal);
      }
      arch::sync_warp();
    }

    // A solve goes down the bands, and scales each entry when it first meets it. A product goes up, so that a band is
    // read before it changes, and scales last.
    TILEGEMM_DEVICE void work_on_tile(T* corner, int cols, bool has_new_squares) const {
      constexpr bool divides = Operation::divides;
      Band<T>& band = all_bands[own];
      params.b.template for_each<band_cols>(corner, cols, lane, [&](int row, int col, const T* entry) {
        arch::copy_if<sizeof(T), arch::Otherwise::zero>(row < rows(), &band.rows[row][col], entry);
      });
      arch::commit_copies();
      arch::wait_for_copies<0>();
      divides ? arch::sync_warp() : arch::sync_block();
      if (has_new_squares) finish_squares();
      TILEGEMM_NO_UNROLL
      for (int turn = 0; turn < bands; ++turn) {
        const int source = divides ? turn : bands - 1 - turn;
        const T scale = divides && turn == 0 ? params.alpha : T(1);
        if (divides && own == source && lane < cols) Operation::on_diagonal(band, squares()[own], scale, lane);
        if (divides) arch::sync_block();
        if (own > source && cols <= Band<T>::few_cols) {
          band.add_product_to_few(scale, divides, squares()[source], all_bands[source], lane);
        } else if (own > source) {
          band.add_product(scale, divides, squares()[source], all_bands[source], lane);
        }
        if (!divides) arch::sync_block();
        if (!divides && own == source && lane < cols) Operation::on_diagonal(band, squares()[own], scale, lane);
        arch::sync_warp();
      }
      params.b.template for_each<band_cols>(corner, cols, lane, [&](int row, int col, T* entry) {
        if (row < rows()) *entry = divides ? band.rows[row][col] : params.alpha * band.rows[row][col];
      });
    }
  };
};

// Its variant is 1 for a solve.
template <>
struct KernelFamily<Family::leaf> {
  template <KernelSpec S, class Links>
  using Kernel =
      LeafKernel<TypeOf<S.signature.a.element>, std::conditional_t<S.variant == 1, Substitution, Multiplication>>;
};

}  // namespace tilegemm::detail
