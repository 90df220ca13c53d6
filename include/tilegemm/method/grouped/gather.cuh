// Copies a matrix of any element size to aligned scratch memory, through an index or from two interleaved halves, and
// transposed if need be. A line whose index is out of range becomes zeros.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/core/device_matrix.hpp"
#include "tilegemm/core/kernel_spec.hpp"

namespace tilegemm::detail {

// The copy is row-major here. A thread writes one vector in each of a few rows.
template <class = void>
struct GatherKernel {
  static constexpr Target needs{75};
  static constexpr int threads = 256;
  static constexpr int blocks_per_sm = 3;
  static constexpr int rows_per_thread = 4;
  using Vector = Array<uint32_t, 4>;

  // Sizes count elements, and strides bytes.
  struct Params {
    DeviceMatrix<const char> from[2];  // the second has the odd lines, if it interleaves
    DeviceMatrix<char> to;
    IndexedSide side;
    int interleaves;  // 1 if the lines of that side alternate
    int element_bytes;
    int batches;
    bool transposes;
    int lanes_shift;  // the base-2 logarithm of the threads along a row

    [[nodiscard]] TILEGEMM_HOST_DEVICE int row_step() const { return threads >> lanes_shift; }
    [[nodiscard]] TILEGEMM_HOST_DEVICE int width() const { return vector_bytes / element_bytes; }
    [[nodiscard]] TILEGEMM_HOST_DEVICE int down() const { return ceil_div(to.rows, row_step() * rows_per_thread); }
    [[nodiscard]] TILEGEMM_HOST_DEVICE int across() const { return ceil_div(to.cols, width() << lanes_shift); }
    [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t parts() const { return int64_t{down()} * across() * batches; }
  };

  static TILEGEMM_DEVICE void run(const Params& params, char* /*shared*/) {
    const int thread = arch::thread_index();
    arch::wait_for_previous_kernel();
    for (int64_t part = arch::block_index(); part < params.parts(); part += arch::block_count()) {
      const int64_t band = part / params.across();
      const int batch = small_quotient(band, params.down());
      const int64_t top = (band - int64_t{batch} * params.down()) * params.row_step() * rows_per_thread +
                          (thread >> params.lanes_shift);
      const int64_t vector =
          ((part - band * params.across()) << params.lanes_shift) + (thread & ((1 << params.lanes_shift) - 1));
      const int64_t col = vector * params.width();
      if (col >= params.to.cols) continue;
      Vector vectors[rows_per_thread] = {};
      load(params, batch, top, col, vectors);
      TILEGEMM_UNROLL
      for (int i = 0; i < rows_per_thread; ++i) {
        const int64_t row = top + i * params.row_step();
        if (row < params.to.rows) {
          arch::store_array(
              reinterpret_cast<uint32_t*>(params.to.of_batch(batch) + row * params.to.ld + vector * vector_bytes),
              vectors[i]);
        }
      }
    }
  }

 private:
  static TILEGEMM_DEVICE int64_t source_of(const Params& params, bool of_cols, int64_t line) {
    if (line >= (of_cols ? params.to.cols : params.to.rows)) return -1;
    if (params.side.of_cols != of_cols) return line;
    return params.side.has_index() ? params.side.source_of(line) : line >> params.interleaves;
  }

  static TILEGEMM_DEVICE void load(const Params& params, int batch, int64_t top, int64_t col,
                                   Vector (&vectors)[rows_per_thread]) {
    int rows[rows_per_thread];
    TILEGEMM_UNROLL
    for (int i = 0; i < rows_per_thread; ++i)
      rows[i] = static_cast<int>(source_of(params, false, top + i * params.row_step()));
    // A thread's rows are all even or all odd.
    const int half = static_cast<int>(params.side.of_cols ? col : top) & params.interleaves;
    const char* const from = params.from[half].of_batch(batch);
    const int64_t ld = params.from[half].ld;
    if (!params.transposes && !params.side.of_cols && col + params.width() <= params.to.cols &&
        rows_aligned(from, ld, vector_bytes)) {
      TILEGEMM_UNROLL
      for (int i = 0; i < rows_per_thread; ++i) {
        if (rows[i] >= 0) {
          vectors[i] =
              arch::load_array<4>(reinterpret_cast<const uint32_t*>(from + rows[i] * ld + col * params.element_bytes));
        }
      }
      return;
    }
    if (params.element_bytes == 1) load_singly<1>(params, batch, half, rows, col, vectors);
    if (params.element_bytes == 2) load_singly<2>(params, batch, half, rows, col, vectors);
    if (params.element_bytes == 4) load_singly<4>(params, batch, half, rows, col, vectors);
    if (params.element_bytes == 8) load_singly<8>(params, batch, half, rows, col, vectors);
    if (params.element_bytes == 16) load_singly<16>(params, batch, half, rows, col, vectors);
  }

  template <int Bytes>
  static TILEGEMM_DEVICE void load_singly(const Params& params, int batch, int first_half,
                                          const int (&rows)[rows_per_thread], int64_t first_col,
                                          Vector (&vectors)[rows_per_thread]) {
    Array<arch::Word<Bytes>, vector_bytes / Bytes> words[rows_per_thread] = {};
    TILEGEMM_UNROLL
    for (int parity = 0; parity < 2; ++parity) {
      const DeviceMatrix<const char>& matrix =
          params.from[first_half ^ (params.side.of_cols ? parity & params.interleaves : 0)];
      const char* const from = matrix.of_batch(batch);
      const int64_t down = params.transposes ? Bytes : matrix.ld;
      const int64_t across = params.transposes ? matrix.ld : Bytes;
      TILEGEMM_UNROLL
      for (int j = parity; j < vector_bytes / Bytes; j += 2) {
        const int64_t col = source_of(params, true, first_col + j);
        TILEGEMM_UNROLL
        for (int i = 0; i < rows_per_thread; ++i) {
          if (col >= 0 && rows[i] >= 0) words[i][j] = arch::load_word<Bytes>(from + rows[i] * down + col * across);
        }
      }
    }
    TILEGEMM_UNROLL
    for (int i = 0; i < rows_per_thread; ++i) vectors[i] = arch::bit_cast<Vector>(words[i]);
  }
};

template <>
struct KernelFamily<Family::gather> {
  template <KernelSpec S, class Links>
  using Kernel = GatherKernel<>;
};

}  // namespace tilegemm::detail
