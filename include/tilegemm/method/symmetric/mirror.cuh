// Copies a symmetric input's lines out in full. Only the stored half is read.
#pragma once

#include "tilegemm/arch/thread.cuh"
#include "tilegemm/core/device_matrix.hpp"
#include "tilegemm/core/kernel_spec.hpp"
#include "tilegemm/core/work.hpp"

namespace tilegemm::detail {

inline constexpr int mirror_threads = 256;

constexpr int mirror_side(int element_bytes) { return element_bytes <= 4 ? 64 : 32; }

TILEGEMM_HOST_DEVICE int64_t squares_covering(int rows, int cols, int batches, int side) {
  return int64_t{ceil_div(rows, side)} * ceil_div(cols, side) * batches;
}

// Both matrices are row-major here. A block takes a square at a time, and turns what it needs of the opposite square
// round in shared memory.
template <class T>
struct MirrorKernel {
  static constexpr Target needs{75};
  static constexpr int threads = mirror_threads;
  static constexpr int blocks_per_sm = 4;
  static constexpr int side = mirror_side(bytes_of<T>);

  struct Params {
    DeviceMatrix<const T> from;  // with the mask of its stored half
    DeviceMatrix<T> to;
    Cell corner;  // of the copy, in the matrix
    int batches;
    bool hermitian;
  };

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const int down = ceil_div(params.to.rows, side);
    const int across = ceil_div(params.to.cols, side);
    arch::wait_for_previous_kernel();
    for (int64_t index = arch::block_index();
         index < squares_covering(params.to.rows, params.to.cols, params.batches, side); index += arch::block_count()) {
      const int64_t band = index / across;
      copy_square(params, {band % down * side, index % across * side, band / down}, reinterpret_cast<T*>(shared));
      arch::sync_block();
    }
  }

 private:
  static constexpr int row_step = threads / side;
  static constexpr int passes = side / row_step;

  static TILEGEMM_DEVICE void copy_square(const Params& params, Coord at, T* turned) {
    const auto& [from, to, corner, batches, hermitian] = params;
    const int rows = min(side, to.rows - static_cast<int>(at.row));
    const int cols = min(side, to.cols - static_cast<int>(at.col));
    const int64_t top = corner.row + at.row;
    const int64_t left = corner.col + at.col;
    const int diagonal = near_corner(top - left);
    const T* const matrix = from.of_batch(static_cast<int>(at.batch));
    const int x = arch::thread_index() % side;
    const int y = arch::thread_index() / side;

    T own[passes];
    T opposite[passes];
    TILEGEMM_UNROLL
    for (int i = 0; i < passes; ++i) {
      const int row = y + i * row_step;
      own[i] = opposite[i] = convert<T>(1.0F);
      if (row < rows && x < cols && from.mask.stores(diagonal + row - x))
        own[i] = matrix[(top + row) * from.ld + left + x];
      if (row < cols && x < rows && from.mask.stores(row - x - diagonal))
        opposite[i] = matrix[(left + row) * from.ld + top + x];
    }
    TILEGEMM_UNROLL
    for (int i = 0; i < passes; ++i) turned[x * (side + 1) + y + i * row_step] = conjugate_if(hermitian, opposite[i]);
    arch::sync_block();
    TILEGEMM_UNROLL
    for (int i = 0; i < passes; ++i) {
      const int row = y + i * row_step;
      const int distance = diagonal + row - x;
      const T entry = from.mask.stores(distance) ? own[i] : turned[row * (side + 1) + x];
      if (row < rows && x < cols)
        to.data[at.batch * to.stride + (at.row + row) * to.ld + at.col + x] =
            hermitian && distance == 0 ? real_part(entry) : entry;
    }
  }
};

template <>
struct KernelFamily<Family::mirror> {
  template <KernelSpec S, class Links>
  using Kernel = MirrorKernel<TypeOf<S.signature.a.element>>;
};

}  // namespace tilegemm::detail
