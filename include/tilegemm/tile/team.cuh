// Threads that work together.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/arch/thread.cuh"

namespace tilegemm::detail {

// A warp if Size is 32, and otherwise the whole block.
template <int Threads>
struct Team {
  static constexpr int size = Threads;

  static TILEGEMM_DEVICE int member() {
    return static_cast<int>(static_cast<unsigned>(arch::thread_index()) % Threads);
  }

  // The thread's number in the team, read anew. What derives from it is then computed where it is used, and holds no
  // register in the main loop.
  static TILEGEMM_DEVICE int member_afresh() {
    return static_cast<int>(static_cast<unsigned>(arch::opaque(arch::thread_index())) % Threads);
  }

  static TILEGEMM_DEVICE void sync() {
    if constexpr (Threads == warp_size) {
      arch::sync_warp();
    } else {
      arch::sync_block();
    }
  }
};

// arch::swap_lanes for any type.
template <class T>
TILEGEMM_DEVICE T from_other_lane(T x, int distance) {
  constexpr int count = ceil_div(bytes_of<T>, 4);
  Array<uint32_t, count> words = {};
  memcpy(static_cast<void*>(&words), static_cast<const void*>(&x), sizeof x);
  TILEGEMM_UNROLL
  for (int i = 0; i < count; ++i) words[i] = arch::swap_lanes(words[i], distance);
  memcpy(static_cast<void*>(&x), static_cast<const void*>(&words), sizeof x);
  return x;
}

}  // namespace tilegemm::detail
