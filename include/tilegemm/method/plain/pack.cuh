// Copies poorly aligned inputs to aligned scratch memory, transposed if need be. One launch serves both.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/core/problem.hpp"

namespace tilegemm::detail {

// T is an unsigned word of the elements' size.
template <class T>
struct PackKernel {
  static constexpr arch::Target needs{75};
  static constexpr int threads = 256;
  static constexpr int shared_bytes = 0;
  static constexpr int blocks_per_sm = 4;

  static constexpr int width = vector_bytes / bytes_of<T>;
  static constexpr int rows_per_thread = 4;

  // Sizes are those of the copy. A block takes one part of it at a time.
  struct Job {
    Matrices<const T> from;
    Matrices<T> to;
    int rows = 0;
    int cols = 0;
    int batches = 0;
    bool transposes = false;
    int lanes_shift = 0;  // 2 to this power threads lie along a row

    [[nodiscard]] TILEGEMM_HOST_DEVICE int part_rows() const { return (threads >> lanes_shift) * rows_per_thread; }
    [[nodiscard]] TILEGEMM_HOST_DEVICE int part_cols() const { return width << lanes_shift; }
    [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t parts() const {
      return int64_t{ceil_div(rows, part_rows())} * ceil_div(cols, part_cols()) * batches;
    }
  };

  struct Params {
    Job jobs[2];
    const bool* wanted;  // if not null, the kernel copies only if this is set by the time it runs
  };

  static Job job(const Matrices<const T>& from, const Matrices<T>& to, int rows, int cols, int batches,
                 bool transposes) {
    Job job{from, to, rows, cols, batches, transposes};
    // A transposing warp reads 32 neighbours along the copy's columns.
    while (job.lanes_shift < (transposes ? 2 : 5) && job.part_cols() < cols) ++job.lanes_shift;
    return job;
  }

  static TILEGEMM_DEVICE void run(const Params& params, char* /*shared*/) {
    const int64_t first_parts = params.jobs[0].parts();
    const int64_t parts = first_parts + params.jobs[1].parts();
    arch::wait_for_previous_kernel();
    if (params.wanted != nullptr && !*params.wanted) return;
    for (int64_t part = arch::block_index(); part < parts; part += arch::block_count()) {
      const bool second = part >= first_parts;
      copy_part(params.jobs[second ? 1 : 0], second ? part - first_parts : part);
    }
  }

 private:
  static TILEGEMM_DEVICE void copy_part(const Job& job, int64_t part) {
    const int across = ceil_div(job.cols, job.part_cols());
    const int down = ceil_div(job.rows, job.part_rows());
    const int64_t band = part / across;
    const auto batch = static_cast<int>(band / down);
    const int thread = arch::thread_index();
    const int64_t row =
        (band - int64_t{batch} * down) * job.part_rows() + (thread >> job.lanes_shift) * rows_per_thread;
    const int64_t col = (part - band * across) * job.part_cols() + (thread & ((1 << job.lanes_shift) - 1)) * width;
    if (row >= job.rows || col >= job.cols) return;

    const auto rows = static_cast<int>(min<int64_t>(rows_per_thread, job.rows - row));
    const auto cols = static_cast<int>(min<int64_t>(width, job.cols - col));
    const T* const from = job.from.of_batch(batch);
    Array<T, width> runs[rows_per_thread] = {};
    const auto gather = [&](const T* first, int64_t row_step, int64_t col_step) {
      TILEGEMM_UNROLL
      for (int i = 0; i < rows_per_thread; ++i) {
        TILEGEMM_UNROLL
        for (int j = 0; j < width; ++j) {
          if (i < rows && j < cols) runs[i][j] = first[i * row_step + j * col_step];
        }
      }
    };
    if (sizeof(T) == 4 && job.transposes) {
      gather(from + col * job.from.ld + row, 1, job.from.ld);
    } else {
      gather(from + row * job.from.ld + col, job.from.ld, 1);
    }
    T* const to = job.to.data + batch * job.to.stride + row * job.to.ld + col;
    TILEGEMM_UNROLL
    for (int i = 0; i < rows_per_thread; ++i) {
      if (i < rows) arch::store_array(to + i * job.to.ld, runs[i]);
    }
  }
};

}  // namespace tilegemm::detail
