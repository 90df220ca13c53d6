// One thread's place in a ring of slots that a producer fills and consumers empty. A slot has a barrier for each.
#pragma once

#include "tilegemm/arch/tma.cuh"

namespace tilegemm::detail {

class Ring {
 public:
  static constexpr int slot_bytes = 16;

  TILEGEMM_DEVICE Ring(uint32_t barriers, int slots) : barriers_(barriers), slots_(slots) {}

  // Each of `count` threads calls this before any other use.
  TILEGEMM_DEVICE void create_barriers(int index, int count, int producers, int consumers) const {
    TILEGEMM_NO_UNROLL
    for (int i = index; i < slots_; i += count) {
      arch::init_barrier(barriers_ + slot_bytes * i, producers);
      arch::init_barrier(barriers_ + slot_bytes * i + 8, consumers);
    }
  }

  // The same by one thread, with no loop.
  template <int Slots>
  TILEGEMM_DEVICE void create_barriers(int producers, int consumers) const {
    TILEGEMM_UNROLL
    for (int i = 0; i < 2 * Slots; ++i) arch::init_barrier(barriers_ + 8 * i, i % 2 == 0 ? producers : consumers);
  }

  [[nodiscard]] TILEGEMM_DEVICE int slots() const { return slots_; }
  [[nodiscard]] TILEGEMM_DEVICE int slot() const { return slot_; }
  [[nodiscard]] TILEGEMM_DEVICE uint32_t full_barrier() const { return barriers_ + slot_bytes * slot_; }
  [[nodiscard]] TILEGEMM_DEVICE uint32_t empty_barrier() const { return full_barrier() + 8; }

  TILEGEMM_DEVICE void wait_until_full() const { arch::wait_for_phase(full_barrier(), phase_); }
  // The first time round this asks for the phase before the first, which counts as over.
  TILEGEMM_DEVICE void wait_until_empty() const { arch::wait_for_phase(empty_barrier(), phase_ ^ 1U); }

  [[nodiscard]] TILEGEMM_DEVICE int place() const { return 2 * slot_ + static_cast<int>(phase_); }

  TILEGEMM_DEVICE void move_to(int place) {
    slot_ = place >> 1;
    phase_ = place & 1;
  }

  TILEGEMM_DEVICE void advance() {
    if (++slot_ == slots_) {
      slot_ = 0;
      phase_ ^= 1U;
    }
  }

 private:
  uint32_t barriers_;
  int slots_;
  int slot_ = 0;
  uint32_t phase_ = 0;
};

// The ring of a main loop, as its consumers see it.
struct StageRing : Ring {
  char* first;
  int stage_bytes;
  int first_sharer;  // the rank of the first of the blocks that load into each other's stages
  int sharers;

  [[nodiscard]] TILEGEMM_DEVICE char* stage() const { return first + slot() * stage_bytes; }

  // A whole warp calls this with a stage's empty barrier.
  TILEGEMM_DEVICE void release(uint32_t barrier, bool wanted = true, int thread = arch::thread_index()) const {
    const int lane = thread % warp_size;
    arch::arrive_in_block_if(wanted && lane < sharers, barrier, first_sharer + (lane & (sharers - 1)));
  }
};

}  // namespace tilegemm::detail
