// What every kernel is, and the entry point that CUDA launches for one.
#pragma once

#include "tilegemm/arch/thread.cuh"
#include "tilegemm/core/kernel_spec.hpp"

namespace tilegemm::detail {

// A kernel is a type. All of a block's threads, of which there are at most `threads`, call `run` with the block's
// dynamic shared memory. It calls arch::wait_for_previous_kernel before it touches global memory, and never waits for
// a block that may not be running. `blocks_per_sm` sets the compiler's register budget.
template <class Kernel>
concept IsKernel = requires(const typename Kernel::Params& params, char* shared) {
  Target{Kernel::needs};
  int{Kernel::threads};
  int{Kernel::blocks_per_sm};
  Kernel::run(params, shared);
};

// A kernel with no body in code for sm_90a, where the planner passes it over, so that it takes no time to compile.
template <class Kernel>
struct YieldingToHopper : Kernel {
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): kernels are told apart by their types
  static TILEGEMM_DEVICE void run([[maybe_unused]] const typename Kernel::Params& params,
                                  [[maybe_unused]] char* shared) {
    if constexpr (arch::compiled_for.hopper_only) {
      arch::fail("tilegemm: this kernel is not in the code for sm_90a");
    } else {
      Kernel::run(params, shared);
    }
  }
};

// Never launched. Its attributes tell the host which build the driver picked; host code has no other way to tell sm_90a
// from sm_90.
struct ProbeKernel {
  using Params = int;
  static constexpr Target needs{75};
  static constexpr int threads = arch::compiled_for.hopper_only ? 64 : 1;
  static constexpr int blocks_per_sm = 1;

  static TILEGEMM_DEVICE void run(int /*params*/, char* /*shared*/) {}
};

template <>
struct KernelFamily<Family::probe> {
  template <KernelSpec S, class Links>
  using Kernel = ProbeKernel;
};

}  // namespace tilegemm::detail

// Each source names the entry point in its own way.
#define TILEGEMM_KERNEL_ENTRY(name, Kernel)                                         \
  __global__ void __launch_bounds__(Kernel::threads, Kernel::blocks_per_sm)         \
      name(const __grid_constant__ typename Kernel::Params params) {                \
    extern __shared__ __align__(1024) char tilegemm_shared[];                       \
    static_assert(::tilegemm::detail::IsKernel<Kernel>);                            \
    if constexpr (::tilegemm::detail::arch::compiled_for.includes(Kernel::needs)) { \
      Kernel::run(params, tilegemm_shared);                                         \
    } else {                                                                        \
      __trap();                                                                     \
    }                                                                               \
  }
