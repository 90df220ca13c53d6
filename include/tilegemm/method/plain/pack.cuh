// Copies poorly aligned inputs to aligned scratch memory, transposed if need be. One launch serves both.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/core/device_matrix.hpp"
#include "tilegemm/core/kernel_spec.hpp"

namespace tilegemm::detail {

// A block has one team, or under max_sms, when it is alone on its multiprocessor, all that fit.
inline constexpr int pack_team_size = 256;
inline constexpr int max_pack_teams = 4;

// The copy is row-major here. A team takes one part of it at a time, and a thread a vector of `width` in a few rows.
template <class T>
struct PackJob {
  static constexpr int rows_per_thread = 4;

  DeviceMatrix<const T> from;
  DeviceMatrix<T> to;
  int batches = 0;
  bool transposes = false;
  bool standby = false;  // only the matrices that are not aligned are copied
  bool nibbles = false;  // `from` counts four-bit elements, and `to` counts bytes
  int lanes_shift = 0;   // the base-2 logarithm of the threads along a row

  [[nodiscard]] TILEGEMM_HOST_DEVICE int part_rows() const { return (pack_team_size >> lanes_shift) * rows_per_thread; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE int part_cols(int width) const { return width << lanes_shift; }

  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t parts(int width) const {
    return int64_t{ceil_div(to.rows, part_rows())} * ceil_div(to.cols, part_cols(width)) * batches;
  }
};

// T is an unsigned word of the elements' size.
template <class T, bool MayTranspose>
struct PackKernel {
  using Job = PackJob<T>;
  static constexpr Target needs{75};
  static constexpr int team_size = pack_team_size;
  static constexpr int threads = max_pack_teams * team_size;
  static constexpr int blocks_per_sm = 1;
  static constexpr int width = vector_bytes / bytes_of<T>;
  static constexpr int rows_per_thread = Job::rows_per_thread;

  struct Params {
    Job jobs[2];
    const bool* wanted;  // if not null, the kernel copies only if this is set by the time it runs
    bool stands_by;      // each job does, or has no batches
  };

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const int64_t first_parts = params.jobs[0].parts(width);
    const int64_t parts = first_parts + params.jobs[1].parts(width);
    const int64_t teams = arch::block_size() / team_size;
    arch::wait_for_previous_kernel();
    if (params.wanted != nullptr && !*params.wanted) return;
    if (params.stands_by && all_aligned(params, *reinterpret_cast<bool*>(shared))) return;
    for (int64_t part = arch::block_index() * teams + arch::thread_index() / team_size; part < parts;
         part += arch::block_count() * teams) {
      const bool second = part >= first_parts;
      copy_part(params.jobs[second ? 1 : 0], second ? part - first_parts : part);
    }
  }

 private:
  static TILEGEMM_DEVICE bool all_aligned(const Params& params, bool& verdict) {
    if (arch::thread_index() == 0) verdict = true;
    arch::sync_block();
    for (const Job& job : params.jobs) {
      for (int64_t batch = arch::thread_index(); batch < job.batches; batch += arch::block_size()) {
        if (!rows_aligned(job.from.of_batch(static_cast<int>(batch)), 0, vector_bytes)) verdict = false;
      }
    }
    arch::sync_block();
    return verdict;
  }

  static TILEGEMM_DEVICE void copy_part(const Job& job, int64_t part) {
    const int across = ceil_div(job.to.cols, job.part_cols(width));
    const int down = ceil_div(job.to.rows, job.part_rows());
    const int64_t band = part / across;
    const auto batch = static_cast<int>(band / down);
    const int thread = arch::thread_index() % team_size;
    const int64_t row =
        (band - int64_t{batch} * down) * job.part_rows() + (thread >> job.lanes_shift) * rows_per_thread;
    const int64_t col = (part - band * across) * job.part_cols(width) + (thread & ((1 << job.lanes_shift) - 1)) * width;
    if (row >= job.to.rows || col >= job.to.cols) return;

    const auto rows = static_cast<int>(min<int64_t>(rows_per_thread, job.to.rows - row));
    const auto cols = static_cast<int>(min<int64_t>(width, job.to.cols - col));
    const T* const from = job.from.of_batch(batch);
    if (job.standby && rows_aligned(from, 0, vector_bytes)) return;
    Array<T, width> vectors[rows_per_thread] = {};
    const auto gather = [&](const T* first, int64_t row_step, int64_t col_step) {
      TILEGEMM_UNROLL
      for (int i = 0; i < rows_per_thread; ++i) {
        TILEGEMM_UNROLL
        for (int j = 0; j < width; ++j) {
          if (i < rows && j < cols) vectors[i][j] = first[i * row_step + j * col_step];
        }
      }
    };
    if (sizeof(T) == 1 && job.transposes && job.nibbles) {
      TILEGEMM_UNROLL
      for (int k = 0; k < 2 * width * rows_per_thread; ++k) {
        const int i = k / (2 * width);
        const int along = k % (2 * width);
        if (i >= rows || 2 * col + along >= job.from.cols) continue;
        if constexpr (sizeof(T) == 1) {
          const int nibble = from[(2 * col + along) * job.from.ld + row / 2 + i / 2] >> i % 2 * 4 & 15;
          vectors[i][along / 2] |= nibble << along % 2 * 4;
        }
      }
    } else if (MayTranspose && job.transposes) {
      gather(from + col * job.from.ld + row, 1, job.from.ld);
    } else {
      gather(from + row * job.from.ld + col, job.from.ld, 1);
    }
    T* const to = job.to.data + batch * job.to.stride + row * job.to.ld + col;
    TILEGEMM_UNROLL
    for (int i = 0; i < rows_per_thread; ++i) {
      if (i < rows) arch::store_array(to + i * job.to.ld, vectors[i]);
    }
  }
};

// Variant 1 may transpose.
template <>
struct KernelFamily<Family::pack> {
  template <KernelSpec S, class Links>
  using Kernel = PackKernel<arch::Word<S.word_bytes>, S.variant == 1>;
};

}  // namespace tilegemm::detail
