// Hands positions to persistent workers as they fall free. Dealt out ahead, tiles of unequal length let the workers
// drift apart, and those that share an input no longer meet in L2.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/arch/scalar.cuh"

namespace tilegemm::detail {

// The queue lies in scratch memory, and starts as zeros.
struct TileQueue {
  // Blocks that share their loads are no more rounds apart than they have stages and slots for work.
  static constexpr int depth = 16;
  static constexpr int max_workers = 264;

  // Passes a position from a cluster's first block to the others.
  struct alignas(8) Note {
    uint32_t round;
    uint32_t ticket;
  };

  alignas(8) uint32_t tickets;
  Note notes[max_workers][depth];

  // One thread of each of the worker's blocks calls this.
  TILEGEMM_DEVICE int64_t take(int worker, int workers, int64_t round, int rank, int blocks) {
    if (round == 0) return worker;
    Note* const place = &notes[worker][round % depth];
    Note note{static_cast<uint32_t>(round), 0};
    if (rank == 0) {
      note.ticket = arch::atomic_add(&tickets, 1U);
      if (blocks > 1) arch::store_relaxed(place, note);
    } else {
      for (note = {}; note.round != static_cast<uint32_t>(round);) note = arch::load_relaxed(place);
    }
    return int64_t{workers} + note.ticket;
  }
};

}  // namespace tilegemm::detail
