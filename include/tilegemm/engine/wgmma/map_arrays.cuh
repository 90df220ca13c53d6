// The host cannot see a pointer array's matrices, so this kernel makes their tensor maps.
#pragma once

#include "tilegemm/arch/tma.cuh"
#include "tilegemm/core/device_matrix.hpp"
#include "tilegemm/core/kernel_spec.hpp"

namespace tilegemm::detail {

// Each batch has a map for A and for B, and two for C.
inline constexpr int maps_per_batch = 4;

template <class = void>
struct MapArrayKernel {
  static constexpr Target needs{90, true};
  static constexpr int threads = 128;
  static constexpr int blocks_per_sm = 1;

  struct Job {
    arch::TensorMap like;
    arch::TensorMap like_standby;
    DeviceMatrix<const char> matrices;
    DeviceMatrix<const char> standby;  // the copies of those that are not aligned, if any are made
    arch::TensorMap* maps = nullptr;
    int count = 0;
  };

  struct Params {
    Job jobs[maps_per_batch];
  };

  // A warp takes one job.
  static TILEGEMM_DEVICE void run(const Params& params, char* /*shared*/) {
    const Job& job = params.jobs[arch::thread_index() / warp_size];
    arch::wait_for_previous_kernel();
    for (int64_t i = arch::block_index() * warp_size + arch::thread_index() % warp_size; i < job.count;
         i += int64_t{arch::block_count()} * warp_size) {
      const char* const matrix = job.matrices.of_batch(static_cast<int>(i));
      const bool aligned = rows_aligned(matrix, 0, vector_bytes);
      if (aligned || job.standby.data != nullptr) {
        arch::write_map(job.maps[i], aligned ? job.like : job.like_standby,
                        aligned ? matrix : job.standby.of_batch(static_cast<int>(i)));
      }
    }
  }
};

template <>
struct KernelFamily<Family::map_arrays> {
  template <KernelSpec S, class Links>
  using Kernel = MapArrayKernel<>;
};

}  // namespace tilegemm::detail
