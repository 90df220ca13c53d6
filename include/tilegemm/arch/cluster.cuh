// What the blocks of a cluster do together. Only sm_90 and later have clusters.
#pragma once

#include "tilegemm/arch/memory.cuh"

namespace tilegemm::detail::arch {

// The position of a block's cluster in the grid, and the block's rank in that cluster.
struct ClusterPlace {
  uint32_t x;
  uint32_t y;
  uint32_t z;
  uint32_t rank;
};

#if __CUDA_ARCH__ >= 900

inline constexpr bool has_clusters = true;

TILEGEMM_DEVICE ClusterPlace cluster_place() {
  ClusterPlace place{0, blockIdx.y, blockIdx.z, 0};
  asm("mov.u32 %0, %%clusterid.x; mov.u32 %1, %%cluster_ctarank;" : "=r"(place.x), "=r"(place.rank));
  return place;
}

// Every thread of the cluster that has not ended arrives, and then waits for the others to have arrived. This arrival
// orders no memory, so it does not wait for stores.
TILEGEMM_DEVICE void arrive_in_cluster() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
TILEGEMM_DEVICE void wait_for_cluster() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

// An arrival that the thread's earlier writes to its block's shared memory are ordered before. Older toolkits have only
// a form that also waits for global memory, which takes most of a microsecond.
TILEGEMM_DEVICE void release_to_cluster() {
#if CUDART_VERSION >= 12080
  asm volatile("fence.release.sync_restrict::shared::cta.cluster; barrier.cluster.arrive.relaxed;" ::: "memory");
#else
  asm volatile("barrier.cluster.arrive.release;" ::: "memory");
#endif
}

// Writes 16 bytes to an address in another block of this cluster, and counts them at a barrier there.
TILEGEMM_DEVICE void send_to_block(uint32_t to, const float* four, uint32_t barrier) {
  asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%1, %2, %3, %4}, [%5];" ::"r"(to),
               "f"(four[0]), "f"(four[1]), "f"(four[2]), "f"(four[3]), "r"(barrier)
               : "memory");
}

TILEGEMM_DEVICE uint32_t address_in_block(uint32_t address, int block) {
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
  return address;
}

// The 16 bytes at the same place in the shared memory of a block of this cluster.
TILEGEMM_DEVICE uint4 load_from_block(const void* shared, int block) {
  uint4 word;
  asm volatile("ld.shared::cluster.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(word.x), "=r"(word.y), "=r"(word.z), "=r"(word.w)
               : "r"(address_in_block(shared_address(shared), block))
               : "memory");
  return word;
}

#elif !defined(__CUDACC__)

inline constexpr bool has_clusters = true;

inline ClusterPlace cluster_place();
inline void arrive_in_cluster();
inline void wait_for_cluster();
inline void release_to_cluster();
inline void send_to_block(uint32_t to, const float* four, uint32_t barrier);
inline uint32_t address_in_block(uint32_t address, int block);
inline uint4 load_from_block(const void* shared, int block);

#else

inline constexpr bool has_clusters = false;

TILEGEMM_DEVICE ClusterPlace cluster_place() { return {blockIdx.x, blockIdx.y, blockIdx.z, 0}; }
TILEGEMM_DEVICE void arrive_in_cluster() {}
TILEGEMM_DEVICE void wait_for_cluster() {}
TILEGEMM_DEVICE void release_to_cluster() {}
TILEGEMM_DEVICE void send_to_block(uint32_t /*to*/, const float* /*four*/, uint32_t /*barrier*/) {}
TILEGEMM_DEVICE uint32_t address_in_block(uint32_t address, int /*block*/) { return address; }
TILEGEMM_DEVICE uint4 load_from_block(const void* /*shared*/, int /*block*/) { return {}; }

#endif

}  // namespace tilegemm::detail::arch
