// Copies the halves of an interleaved input into one aligned matrix, for a kernel that cannot read them where they lie.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/core/device_matrix.hpp"

namespace tilegemm::detail {

// T is an unsigned word of the elements' size. All three matrices are row-major here.
template <class T>
struct JoinKernel {
  static constexpr Target needs{75};
  static constexpr int threads = 512;
  static constexpr int blocks_per_sm = 2;
  static constexpr int width = vector_bytes / bytes_of<T>;

  struct Params {
    DeviceMatrix<const T> halves[2];
    DeviceMatrix<T> to;
    int batches;
    bool rows_alternate;  // or else columns do

    [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t vectors() const {
      return int64_t{ceil_div(to.cols, width)} * to.rows * batches;
    }
  };

  static TILEGEMM_DEVICE void run(const Params& params, char* /*shared*/) {
    const DeviceMatrix<T>& to = params.to;
    const int across = ceil_div(to.cols, width);
    arch::wait_for_previous_kernel();
    for (int64_t index = int64_t{arch::block_index()} * threads + arch::thread_index(); index < params.vectors();
         index += int64_t{arch::block_count()} * threads) {
      const int64_t band = index / across;
      const int batch = small_quotient(band, to.rows);
      const int64_t row = band - int64_t{batch} * to.rows;
      const int64_t col = (index - band * across) * width;
      const auto first_of = [&](int half) {
        const DeviceMatrix<const T>& from = params.halves[half];
        return from.of_batch(batch) + (params.rows_alternate ? row / 2 * from.ld + col : row * from.ld + col / 2);
      };
      const T* const even = first_of(params.rows_alternate ? static_cast<int>(row % 2) : 0);
      const T* const odd = params.rows_alternate ? even + 1 : first_of(1);
      const int step = params.rows_alternate ? 2 : 1;
      Array<T, width> vector = {};
      TILEGEMM_UNROLL
      for (int j = 0; j < width; ++j) {
        if (col + j < to.cols) vector[j] = (j % 2 == 0 ? even : odd)[j / 2 * step];
      }
      arch::store_array(to.of_batch(batch) + row * to.ld + col, vector);
    }
  }
};

}  // namespace tilegemm::detail
