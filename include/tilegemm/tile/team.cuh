// Threads that work together.
#pragma once

#include "tilegemm/arch/thread.cuh"

namespace tilegemm::detail {

// A warp, or else the whole block.
template <int Threads>
struct Team {
  static constexpr int size = Threads;

  static TILEGEMM_DEVICE int member() {
    return static_cast<int>(static_cast<unsigned>(arch::thread_index()) % Threads);
  }

  // For code off the main path: what derives from this is computed there, and holds no register elsewhere.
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

}  // namespace tilegemm::detail
