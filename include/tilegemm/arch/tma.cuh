// Hopper's asynchronous machinery: barriers in shared memory, clusters and the tensor memory accelerator (TMA).
// Shared memory is named by its 32-bit address.
#pragma once

#include "tilegemm/arch/memory.cuh"

namespace tilegemm::detail::arch {

// Describes a batch of matrices to the TMA. The driver fills it in.
struct alignas(64) TensorMap {
  uint64_t opaque[16];
};

// The coordinates of a box, with the innermost first.
struct BoxCorner {
  int col;
  int row;
  int plane;
};

#ifdef __CUDACC__

// True in one lane of a whole warp, always the same. Under `lane == 0` the compiler would wrap each TMA instruction in
// a loop over the active lanes.
TILEGEMM_DEVICE bool is_elected() {
  uint32_t elected = 0;
  asm volatile("{.reg .pred p; elect.sync _|p, 0xFFFFFFFF; selp.u32 %0, 1, 0, p;}" : "=r"(elected));
  return elected != 0;
}

TILEGEMM_DEVICE void init_barrier(uint32_t barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

// Makes new barriers visible to the TMA and to the cluster.
TILEGEMM_DEVICE void publish_barriers() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

TILEGEMM_DEVICE void arrive(uint32_t barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

// The barrier's phase then also waits for this many bytes to be copied.
TILEGEMM_DEVICE void arrive_expecting(uint32_t barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

// Arrives at the barrier with the same address in a block of this cluster.
TILEGEMM_DEVICE void arrive_in_block_if(bool wanted, uint32_t barrier, int block) {
  asm volatile(
      "{.reg .pred p; .reg .b32 there; setp.ne.u32 p, %2, 0; mapa.shared::cluster.u32 there, %0, %1;"
      "@p mbarrier.arrive.shared::cluster.b64 _, [there];}" ::"r"(barrier),
      "r"(block), "r"(wanted ? 1 : 0)
      : "memory");
}

// Waits for the end of the phase with this parity.
TILEGEMM_DEVICE void wait_for_phase(uint32_t barrier, uint32_t parity) {
  asm volatile(
      "{.reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra again;}" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

// sync_block for warps that reach it on different branches.
template <int Threads>
TILEGEMM_DEVICE void sync_branches() {
  asm volatile("barrier.sync 0, %0;" ::"n"(Threads) : "memory");
}

// A barrier for some of a block's warps. Barrier 0 is sync_block's.
template <int Threads>
TILEGEMM_DEVICE void sync_group(int barrier) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "n"(Threads) : "memory");
}

// Counts towards the barrier without waiting at it.
template <int Threads>
TILEGEMM_DEVICE void pass_group(int barrier) {
  asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "n"(Threads) : "memory");
}

template <int Threads>
TILEGEMM_DEVICE bool any_in_group(int barrier, bool vote) {
  uint32_t any = 0;
  asm volatile("{.reg .pred p; setp.ne.u32 p, %3, 0; bar.red.or.pred p, %1, %2, p; selp.u32 %0, 1, 0, p;}"
               : "=r"(any)
               : "r"(barrier), "n"(Threads), "r"(vote ? 1 : 0)
               : "memory");
  return any != 0;
}

TILEGEMM_DEVICE void prefetch(const TensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map)); }

// Writes a copy of a map to global memory, for another matrix of the same size and strides.
TILEGEMM_DEVICE void write_map(TensorMap& to, const TensorMap& like, const void* matrix) {
  to = like;
  asm volatile(
      "tensormap.replace.tile.global_address.global.b1024.b64 [%0], %1; fence.proxy.tensormap::generic.release.gpu;" ::
          "l"(__cvta_generic_to_global(&to)),
      "l"(matrix)
      : "memory");
}

// One thread of a block calls this before the block uses a map that was written so.
TILEGEMM_DEVICE void acquire_map(const TensorMap& map) {
  asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(&map) : "memory");
}

// Copies a box to the blocks whose bits are set in `blocks`, or to this one alone if none is. What lies outside the
// tensor arrives as zeros.
TILEGEMM_DEVICE void load_box(uint32_t to, const TensorMap& map, BoxCorner at, uint32_t barrier, uint16_t blocks) {
#define TILEGEMM_LOAD_BOX(modifier, more)                                                             \
  asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes" modifier \
               " [%0], [%1, {%2, %3, %4}], [%5]" more ";" ::"r"(to),                                  \
               "l"(&map), "r"(at.col), "r"(at.row), "r"(at.plane), "r"(barrier), "h"(blocks)          \
               : "memory")
  if (blocks == 0) {
    TILEGEMM_LOAD_BOX("", "");
  } else {
    TILEGEMM_LOAD_BOX(".multicast::cluster", ", %6");
  }
#undef TILEGEMM_LOAD_BOX
}

// A thread's own copy of one vector, or of zeros if it is not `wanted`.
TILEGEMM_DEVICE void copy_to_stage(uint32_t to, const void* from, bool wanted) {
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(wanted ? 16 : 0));
}

// Arrives at the barrier once the copies that this thread has started have landed.
TILEGEMM_DEVICE void arrive_after_copies(uint32_t barrier) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

TILEGEMM_DEVICE void store_box(const TensorMap& map, BoxCorner at, uint32_t from) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4]; "
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(at.col), "r"(at.row), "r"(at.plane), "r"(from)
      : "memory");
}

// Waits until at most InFlight of this thread's stores are still reading shared memory.
template <int InFlight>
TILEGEMM_DEVICE void wait_for_box_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(InFlight) : "memory");
}

#else

template <class = void>
bool is_elected() {
  return thread_index() % warp_size == 0;
}

inline void init_barrier(uint32_t barrier, int arrivals);
inline void publish_barriers() {}
inline void arrive(uint32_t barrier);
inline void arrive_expecting(uint32_t barrier, int bytes);
inline void arrive_in_block_if(bool wanted, uint32_t barrier, int block);
inline void wait_for_phase(uint32_t barrier, uint32_t parity);
template <int Threads>
void sync_group(int barrier);
template <int Threads>
void sync_branches() {
  sync_group<Threads>(0);
}
template <int Threads>
void pass_group(int barrier);
template <int Threads>
bool any_in_group(int barrier, bool vote);
inline void prefetch(const TensorMap& /*map*/) {}
inline void write_map(TensorMap& to, const TensorMap& like, const void* matrix);
inline void acquire_map(const TensorMap& /*map*/) {}
inline void load_box(uint32_t to, const TensorMap& map, BoxCorner at, uint32_t barrier, uint16_t blocks);
inline void copy_to_stage(uint32_t to, const void* from, bool wanted);
inline void arrive_after_copies(uint32_t barrier);
inline void store_box(const TensorMap& map, BoxCorner at, uint32_t from);
template <int InFlight>
void wait_for_box_stores();

#endif

}  // namespace tilegemm::detail::arch
