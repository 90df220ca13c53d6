// Hands positions to persistent workers as they fall free. Where tiles differ in length or are taken by turns, workers
// that are dealt theirs ahead drift apart, and those that share an input no longer meet in L2.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/arch/scalar.cuh"

namespace tilegemm::detail {

// It lies in scratch memory, and starts as zeros.
struct TileQueue {
  // Blocks that share their loads are no more rounds apart than they have stages and slots for work.
  static constexpr int depth = 16;
  static constexpr int max_workers = 264;

  // From a cluster's first block to the others.
  struct alignas(8) Note {
    uint32_t round;
    uint32_t ticket;
  };

  alignas(8) uint32_t tickets;
  Note notes[max_workers][depth];

#ifdef __CUDACC__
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
#endif
};

template <class = void>
struct ClearQueueKernel {
  static constexpr Target needs{90, true};
  static constexpr int threads = 1024;
  static constexpr int blocks_per_sm = 1;

  struct Params {
    TileQueue* queue;
    int workers;
  };

  static TILEGEMM_DEVICE void run(const Params& params, char* /*shared*/) {
    arch::wait_for_previous_kernel();
    if (arch::thread_index() == 0) params.queue->tickets = 0;
    for (int i = arch::thread_index(); i < params.workers * TileQueue::depth; i += threads)
      params.queue->notes[i / TileQueue::depth][i % TileQueue::depth] = {};
  }
};

}  // namespace tilegemm::detail
