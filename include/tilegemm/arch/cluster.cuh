// What the blocks of a cluster do together. Only sm_90 and later have clusters, and the simulator has none.
#pragma once

#include "tilegemm/arch/memory.cuh"

namespace tilegemm::detail::arch {

#if __CUDA_ARCH__ >= 900

inline constexpr bool has_clusters = true;

// Every thread of the cluster that has not ended arrives, and then waits for the others to have arrived. This arrival
// orders no memory, so it does not wait for stores.
TILEGEMM_DEVICE void arrive_in_cluster() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
TILEGEMM_DEVICE void wait_for_cluster() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

// An arrival that the thread's earlier reads and writes are ordered before.
TILEGEMM_DEVICE void release_to_cluster() { asm volatile("barrier.cluster.arrive.release;" ::: "memory"); }

// The 16 bytes at the same place in the shared memory of a block of this cluster.
TILEGEMM_DEVICE uint4 load_from_block(const void* shared, int block) {
  uint4 word;
  asm volatile(
      "{.reg .b32 there; mapa.shared::cluster.u32 there, %4, %5;"
      "ld.shared::cluster.v4.u32 {%0, %1, %2, %3}, [there];}"
      : "=r"(word.x), "=r"(word.y), "=r"(word.z), "=r"(word.w)
      : "r"(shared_address(shared)), "r"(block));
  return word;
}

#else

inline constexpr bool has_clusters = false;

TILEGEMM_DEVICE void arrive_in_cluster() {}
TILEGEMM_DEVICE void wait_for_cluster() {}
TILEGEMM_DEVICE void release_to_cluster() {}
TILEGEMM_DEVICE uint4 load_from_block(const void* /*shared*/, int /*block*/) { return {}; }

#endif

// Afterwards each block sees what the others have written to their shared memory.
TILEGEMM_DEVICE void sync_cluster() {
  release_to_cluster();
  wait_for_cluster();
}

}  // namespace tilegemm::detail::arch
