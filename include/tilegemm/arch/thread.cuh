// Who a thread is, how it waits for others, and what the code is being compiled for. Under a host compiler the
// functions in arch/ are only declared, and the simulator defines them.
#pragma once

#include "tilegemm/core/target.hpp"

namespace tilegemm::detail::arch {

#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
inline constexpr Target compiled_for{90, true};
#elif defined(__CUDA_ARCH__)
inline constexpr Target compiled_for{__CUDA_ARCH__ / 10, false};
#else
inline constexpr Target compiled_for{90, false};
#endif

// Whether this pass of the compiler can emit such code. A host pass only reads it, or simulates it.
TILEGEMM_HOST_DEVICE constexpr bool is_compiled([[maybe_unused]] Target needs) {
#ifdef __CUDA_ARCH__
  return Target{compiled_for.sm, compiled_for.hopper_only}.includes(needs);
#else
  return true;
#endif
}

#ifdef __CUDACC__

TILEGEMM_DEVICE int thread_index() { return static_cast<int>(threadIdx.x); }
TILEGEMM_DEVICE int block_size() { return static_cast<int>(blockDim.x); }
TILEGEMM_DEVICE int block_index() { return static_cast<int>(blockIdx.x); }
TILEGEMM_DEVICE int block_count() { return static_cast<int>(gridDim.x); }
TILEGEMM_DEVICE void sync_block() { __syncthreads(); }
TILEGEMM_DEVICE void sync_warp() { __syncwarp(); }

// Stops the compiler from merging branches that differ only in a register index, which would move the array to memory.
TILEGEMM_DEVICE void keep_branch() { asm volatile("" ::: "memory"); }

// Returns x, but the compiler cannot know that, and so cannot hoist what is computed from it.
TILEGEMM_DEVICE int opaque(int x) {
  asm volatile("" : "+r"(x));
  return x;
}

TILEGEMM_DEVICE int64_t opaque(int64_t x) {
  asm volatile("" : "+l"(x));
  return x;
}

template <class T>
TILEGEMM_DEVICE T* opaque(T* pointer) {
  asm volatile("" : "+l"(pointer));
  return pointer;
}

// Ends the kernel with an error. Printing is a call, and any call makes a kernel's wgmma instructions wait for each
// other, so Hopper's code prints only under -G.
TILEGEMM_DEVICE void fail([[maybe_unused]] const char* message) {
#if defined(__CUDA_ARCH_FEAT_SM90_ALL) && !defined(__CUDACC_DEBUG__)
  __trap();
#elif defined(__CUDA_ARCH__)
  __assert_fail(message, "tilegemm", 0, "");
#endif
}

// Kernels are launched so that their set-up may overlap the end of the previous one. Each calls this before it
// touches global memory. The next kernel may then start in its turn, or else once this one's blocks have ended.
TILEGEMM_DEVICE void wait_for_previous_kernel([[maybe_unused]] bool lets_next_start = true) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  if (lets_next_start) asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// The same without the wait, for a kernel that is independent of the one before.
TILEGEMM_DEVICE void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

#else

inline int thread_index();
inline int block_size();
inline int block_index();
inline int block_count();
inline void sync_block();
inline void sync_warp();
inline void fail(const char* message);
inline void keep_branch() {}
template <class T>
T opaque(T x) {
  return x;
}
inline void wait_for_previous_kernel(bool /*lets_next_start*/ = true) {}
inline void let_next_kernel_start() {}

#endif

// For rare work in a main loop. As a loop itself, it cannot become hundreds of predicated instructions in every step.
TILEGEMM_DEVICE void in_own_branch(const auto& body) {
  TILEGEMM_NO_UNROLL
  for (int i = opaque(0); i < 1; ++i) body();
}

}  // namespace tilegemm::detail::arch
