// A kernel that only takes time.
#pragma once

#include "tilegemm/core/kernel_spec.hpp"
#include "tilegemm/core/target.hpp"

namespace tilegemm::detail {

// Holds the stream up while the host enqueues, so that short kernels are not timed at the host's pace.
struct DelayKernel {
  using Params = int;  // clocks
  static constexpr Target needs{75};
  static constexpr int threads = 1;
  static constexpr int blocks_per_sm = 1;

  static TILEGEMM_DEVICE void run(int clocks, char* /*shared*/) {
    for (const long long end = clock64() + clocks; clock64() < end;) {
    }
  }
};

template <>
struct KernelFamily<Family::delay> {
  template <KernelSpec S, class Links>
  using Kernel = DelayKernel;
};

}  // namespace tilegemm::detail
