// The host's definitions of arch/thread.cuh and arch/scalar.cuh.
#pragma once

#include "tilegemm/arch/cluster.cuh"
#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/testing/simulator/cluster.hpp"

namespace tilegemm::detail {
namespace sim {

// Returns whether any thread that took part voted true. One that does not wait learns nothing.
TILEGEMM_INNER_LOOP inline bool arrive_at_named(int number, int threads, bool waits, bool vote = false) {
  Barrier& barrier = this_block->named_barriers[number];
  if (barrier.arrived > 0 && barrier.expected != threads)
    report("barrier %d is used for %d threads and for %d at once", number, barrier.expected, threads);
  bool& any = barrier.votes[barrier.phase % 2];
  any = vote || (any && barrier.arrived > 0);
  barrier.expected = threads;
  if (++barrier.arrived == threads) {
    end_phase(barrier);
  } else if (waits) {
    wait_at(barrier);
  }
  return any;
}

struct Shuffled {
  uint64_t given;
  int from;
  uint64_t taken;
};

// Each lane gets the word of the lane that it names.
TILEGEMM_INNER_LOOP inline uint64_t shuffle_word(uint64_t word, int from) {
  Shuffled own{word, from, word};
  if (!is_last_lane(&own)) return own.taken;
  Warp& warp = *this_warp;
  for (int lane = 0; lane < warp.barrier.expected; ++lane) {
    Shuffled& taker = *static_cast<Shuffled*>(warp.operands[lane]);
    if (taker.from < warp.barrier.expected) taker.taken = static_cast<Shuffled*>(warp.operands[taker.from])->given;
  }
  end_phase(warp.barrier);
  return own.taken;
}

template <class T>
T shuffle(T x, int from) {
  using Bits = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  return __builtin_bit_cast(T, static_cast<Bits>(shuffle_word(__builtin_bit_cast(Bits, x), from)));
}

inline int this_lane() { return this_thread->index % warp_size; }

}  // namespace sim

namespace arch {

inline int thread_index() { return sim::this_thread->index; }
inline int block_size() { return sim::this_block->size; }
inline int block_index() { return sim::this_block->index; }
inline ClusterPlace cluster_place() {
  const sim::Launch& launch = sim::Cluster::current().launch();
  const auto word = [](int x) { return static_cast<uint32_t>(x); };
  return {word(block_index() / launch.cluster_size), word(launch.y), word(launch.z), word(sim::this_block->rank)};
}
inline int block_count() { return sim::Cluster::current().launch().blocks; }
inline void sync_block() { sim::arrive_at_named(0, block_size(), true); }

inline void sync_warp() {
  if (sim::is_last_lane(nullptr)) sim::end_phase(sim::this_warp->barrier);
}

inline void fail(const char* message) {
  sim::report("%s", message);
  sim::this_thread->fiber.suspend();
}

// Fibers take turns on one thread.
template <class T>
T atomic_add(T* counter, T x) {
  return std::exchange(*counter, *counter + x);
}

inline uint32_t warp_max(uint32_t x) {
  sim::as_a_warp(x, [](const auto& of_lane) {
    uint32_t largest = 0;
    for (int lane = 0; lane < warp_size; ++lane) largest = max(largest, of_lane(lane));
    for (int lane = 0; lane < warp_size; ++lane) of_lane(lane) = largest;
  });
  return x;
}

inline bool any_in_warp(bool vote) { return warp_max(vote ? 1 : 0) != 0; }
inline uint32_t from_lane(uint32_t x, int lane) { return sim::shuffle(x, lane); }
inline int uniform(int x) { return static_cast<int>(from_lane(x, 0)); }

template <class T>
T swap_lanes(T x, int distance) {
  return sim::shuffle(x, sim::this_lane() ^ distance);
}

template <int Lanes>
float from_neighbour(float x, int lane) {
  return sim::shuffle(x, sim::this_lane() / Lanes * Lanes + lane);
}

}  // namespace arch
}  // namespace tilegemm::detail
