// The host's definitions of Hopper's barriers, and of arch/cluster.cuh.
#pragma once

#include "tilegemm/arch/cluster.cuh"
#include "tilegemm/arch/tma.cuh"
#include "tilegemm/testing/simulator/memory.hpp"

namespace tilegemm::detail {
namespace sim {

inline Block* block_at(uint32_t address, const char* access) {
  return Cluster::current().block_of_rank(address >> rank_shift, access);
}

// The mbarrier at an address. If there is none, this reports a fault and returns null.
inline Barrier* mbarrier_at(uint32_t address, const char* access) {
  Block* const block = block_at(address, access);
  if (block == nullptr) return nullptr;
  if (const auto found = block->mbarriers.find(place_of(address)); found != block->mbarriers.end())
    return &found->second;
  report("%s uses mbarrier %u of block %d before it is initialised", access, place_of(address), block->index);
  return nullptr;
}

// A phase ends once it has all its arrivals, and all the bytes that they expected have landed.
inline void update_mbarrier(uint32_t address, int arrivals, int more_bytes, const char* access) {
  Barrier* const barrier = mbarrier_at(address, access);
  if (barrier == nullptr) return;
  barrier->arrived += arrivals;
  barrier->bytes += more_bytes;
  if (barrier->arrived > barrier->expected)
    report("mbarrier %u gets more than its %d arrivals in one phase", place_of(address), barrier->expected);
  if (barrier->arrived == barrier->expected && barrier->bytes == 0) end_phase(*barrier);
}

}  // namespace sim

namespace arch {

inline void init_barrier(uint32_t barrier, int arrivals) {
  const uint32_t place = sim::place_of(barrier);
  sim::require_aligned(place, 8);
  if (sim::this_block->shared.has(place))
    sim::this_block->mbarriers[place] = {.expected = arrivals, .name = "mbarrier", .number = static_cast<int>(place)};
}

inline void arrive_expecting(uint32_t barrier, int bytes) { sim::update_mbarrier(barrier, 1, bytes, "an arrival"); }
inline void arrive(uint32_t barrier) { arrive_expecting(barrier, 0); }

inline uint32_t address_in_block(uint32_t address, int block) {
  return static_cast<uint32_t>(block) << sim::rank_shift | sim::place_of(address);
}

inline void arrive_in_block_if(bool wanted, uint32_t barrier, int block) {
  if (!wanted) return;
  if (block == sim::this_block->rank) return arrive(barrier);
  const uint32_t there = address_in_block(barrier, block);
  sim::mbarrier_at(there, "an arrival");
  sim::Cluster::current().later([there] { arrive(there); });
}

// A thread sees only the parity, so one that looks too late has missed a phase, and waits for another.
inline void wait_for_phase(uint32_t barrier, uint32_t parity) {
  sim::Barrier* const found = sim::mbarrier_at(barrier, "a wait");
  if (found == nullptr) return fail("");
  while (found->phase % 2 == parity) sim::wait_at(*found);
}

template <int Threads>
void sync_group(int barrier) {
  sim::arrive_at_named(barrier, Threads, true);
}

template <int Threads>
void pass_group(int barrier) {
  sim::arrive_at_named(barrier, Threads, false);
}

template <int Threads>
bool any_in_group(int barrier, bool vote) {
  return sim::arrive_at_named(barrier, Threads, true, vote);
}

inline void arrive_in_cluster() {
  sim::Barrier& barrier = sim::Cluster::current().barrier;
  if (sim::this_thread->cluster_phase >= 0) sim::report("a thread arrives at the cluster's barrier twice with no wait");
  sim::this_thread->cluster_phase = static_cast<int64_t>(barrier.phase);
  if (++barrier.arrived == barrier.expected) sim::end_phase(barrier);
}

inline void wait_for_cluster() {
  sim::Barrier& barrier = sim::Cluster::current().barrier;
  int64_t& phase = sim::this_thread->cluster_phase;
  if (phase < 0) sim::report("a thread waits at the cluster's barrier with no arrival");
  if (phase == static_cast<int64_t>(barrier.phase)) sim::wait_at(barrier);
  phase = -1;
}

inline void release_to_cluster() { arrive_in_cluster(); }

inline void send_to_block(uint32_t to, const float* four, uint32_t barrier) {
  constexpr const char* access = "an asynchronous store";
  sim::require_aligned(to, vector_bytes);
  if (sim::Block* const block = sim::block_at(to, access)) block->shared.begin_copy(sim::place_of(to));
  sim::Cluster::current().later([=, values = Array<float, 4>{{four[0], four[1], four[2], four[3]}}] {
    if (sim::Block* const block = sim::block_at(to, access)) block->shared.end_copy(sim::place_of(to), &values);
    sim::update_mbarrier(barrier, 0, -vector_bytes, access);
  });
}

inline uint4 load_from_block(const void* shared, int block) {
  const uint32_t place = sim::place_of(shared_address(shared));
  const sim::Block* const other = sim::Cluster::current().block_of_rank(block, "a load");
  if (other == nullptr || !other->shared.has(place)) return {};
  other->shared.note_read(place);
  return load_word<vector_bytes>(other->shared.data() + place);
}

}  // namespace arch
}  // namespace tilegemm::detail
