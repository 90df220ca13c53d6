// Sets the lines past a matrix's last group to zero. A grouped product leaves them alone, and only the device knows
// where they begin.
#pragma once

#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/arch/thread.cuh"
#include "tilegemm/core/device_matrix.hpp"
#include "tilegemm/core/element.hpp"
#include "tilegemm/core/kernel_spec.hpp"

namespace tilegemm::detail {

template <class T>
struct PastGroupsKernel {
  static constexpr Target needs{75};
  static constexpr int threads = 256;
  static constexpr int blocks_per_sm = 4;

  struct Params {
    DeviceMatrix<T> matrix;  // row-major, with grouped rows
    Groups groups;
  };

  static TILEGEMM_DEVICE void run(const Params& params, char* /*shared*/) {
    const auto& [matrix, groups] = params;
    arch::wait_for_previous_kernel();
    // Each end is clamped from below by the one before, so the last group ends at the largest.
    int64_t end = 0;
    for (int64_t i = arch::thread_index() % warp_size; i < groups.count; i += warp_size) end = max(end, groups.ends[i]);
    end = min<int64_t>(end, matrix.rows);
    for (int distance = 1; distance < warp_size; distance *= 2) end = max(end, arch::swap_lanes(end, distance));
    for (int64_t row = end + arch::block_index(); row < matrix.rows; row += arch::block_count()) {
      for (int64_t col = arch::thread_index(); col < matrix.cols; col += threads)
        matrix.data[row * matrix.ld + col] = T{};
    }
  }
};

template <>
struct KernelFamily<Family::past_groups> {
  template <KernelSpec S, class Links>
  using Kernel = PastGroupsKernel<TypeOf<S.signature.a.element>>;
};

}  // namespace tilegemm::detail
