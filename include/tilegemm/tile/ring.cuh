// One thread's place in a ring of slots that a producer fills and consumers empty. A slot has a barrier for each.
#pragma once

#include "tilegemm/arch/tma.cuh"

namespace tilegemm::detail {

template <int Slots>
class Ring {
 public:
  TILEGEMM_DEVICE explicit Ring(uint32_t barriers) : barriers_(barriers) {}

  // One thread calls this before any other use.
  TILEGEMM_DEVICE void create_barriers(int producers, int consumers) const {
    TILEGEMM_UNROLL
    for (int i = 0; i < Slots; ++i) {
      arch::init_barrier(barriers_ + 16 * i, producers);
      arch::init_barrier(barriers_ + 16 * i + 8, consumers);
    }
  }

  [[nodiscard]] TILEGEMM_DEVICE int slot() const { return slot_; }
  [[nodiscard]] TILEGEMM_DEVICE uint32_t full_barrier() const { return barriers_ + 16 * slot_; }
  [[nodiscard]] TILEGEMM_DEVICE uint32_t empty_barrier() const { return full_barrier() + 8; }

  TILEGEMM_DEVICE void wait_until_full() const { arch::wait_for_phase(full_barrier(), phase_); }
  // The first time round this asks for the phase before the first, which counts as over.
  TILEGEMM_DEVICE void wait_until_empty() const { arch::wait_for_phase(empty_barrier(), phase_ ^ 1U); }

  TILEGEMM_DEVICE void advance() {
    if (++slot_ == Slots) {
      slot_ = 0;
      phase_ ^= 1U;
    }
  }

 private:
  uint32_t barriers_;
  int slot_ = 0;
  uint32_t phase_ = 0;
};

}  // namespace tilegemm::detail
