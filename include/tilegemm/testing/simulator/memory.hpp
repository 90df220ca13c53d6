// The host's definitions of arch/memory.cuh, and of the instructions that move matrices.
#pragma once

#include "tilegemm/arch/mma.cuh"
#include "tilegemm/arch/wgmma.cuh"
#include "tilegemm/testing/simulator/threads.hpp"

namespace tilegemm::detail {
namespace sim {

// AddressSanitizer checks the library's memcpy.
TILEGEMM_INNER_LOOP inline void read(void* to, const void* from, int bytes) {
  if (reinterpret_cast<uintptr_t>(from) % bytes != 0) report_misaligned(bytes);
  if (this_block != nullptr && this_block->shared.holds(from))
    this_block->shared.note_read(this_block->shared.place_at(from));
  std::memcpy(to, from, bytes);
}

TILEGEMM_INNER_LOOP inline void write(void* to, const void* from, int bytes) {
  if (reinterpret_cast<uintptr_t>(to) % bytes != 0) report_misaligned(bytes);
  if (this_block != nullptr && this_block->shared.holds(to))
    this_block->shared.note_write(this_block->shared.place_at(to), this_thread->index);
  std::memcpy(to, from, bytes);
}

// A lane's part in an ldmatrix or an stmatrix.
struct MatrixLane {
  uint16_t row[8];
  uint16_t words[4][2];
};

// Moves matrices between the rows that the first lanes name and the words that all lanes hold.
TILEGEMM_INNER_LOOP inline void move_matrices(void* const* lanes, int count, bool transposed, bool to_rows) {
  for (int lane = 0; lane < warp_size; ++lane) {
    for (int i = 0; i < 2 * count; ++i) {
      const int along = lane % 4 * 2 + i % 2;
      uint16_t& held = static_cast<MatrixLane*>(lanes[lane])->words[i / 2][i % 2];
      uint16_t& stored = static_cast<MatrixLane*>(lanes[i / 2 * 8 + (transposed ? along : lane / 4)])
                             ->row[transposed ? lane / 4 : along];
      (to_rows ? stored : held) = to_rows ? held : stored;
    }
  }
}

inline void move_matrices(MatrixLane& lane, int count, bool transposed, bool to_rows) {
  as_a_warp(lane, [=](const auto& /*of_lane*/) { move_matrices(this_warp->operands, count, transposed, to_rows); });
}

}  // namespace sim

namespace arch {

inline bool is_shared(const void* pointer) {
  return sim::this_block != nullptr && sim::this_block->shared.holds(pointer);
}

inline uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(sim::this_block->rank) << sim::rank_shift | sim::this_block->shared.place_at(pointer);
}

inline void* shared_pointer(uint32_t address) { return sim::this_block->shared.data() + sim::place_of(address); }

template <int Bytes>
Word<Bytes> load_word(const void* from) {
  Word<Bytes> word;
  sim::read(&word, from, Bytes);
  return word;
}

template <int Bytes, bool Streaming>
void store_word(void* to, Word<Bytes> word) {
  sim::write(to, &word, Bytes);
}

// A thread that keeps asking is in a loop, which only another's store can end.
template <class T>
T load_relaxed(const T* global) {
  constexpr int most_polls = 64;
  if (++sim::this_thread->polls > most_polls) sim::wait_at(sim::Cluster::current().global_stores);
  return bit_cast<T>(load_word<8>(global));
}

template <class T>
void store_relaxed(T* global, const T& value) {
  sim::write(global, &value, 8);
  sim::end_phase(sim::Cluster::current().global_stores);
}

// The target is spoiled at once and filled only at the wait, so both a late read and an early one show.
template <int Bytes, Otherwise Else>
void copy_if(bool wanted, void* shared, const void* global) {
  if (!wanted && Else == Otherwise::skip) return;
  std::memset(shared, sim::poison, Bytes);
  sim::require_aligned(reinterpret_cast<uintptr_t>(shared) | (wanted ? reinterpret_cast<uintptr_t>(global) : 0), Bytes);
  sim::this_thread->copies.add({shared, wanted ? global : nullptr, Bytes});
}

inline void commit_copies() { sim::this_thread->copies.commit(); }

template <int InFlight>
void wait_for_copies() {
  sim::this_thread->copies.finish_older_than(InFlight, [](const sim::Copy& copy) {
    constexpr char zeros[vector_bytes] = {};
    sim::write(copy.to, copy.from != nullptr ? copy.from : zeros, copy.bytes);
  });
}

inline void publish_shared_writes() { sim::this_block->shared.publish_writes_of(thread_index()); }

template <int Count, bool Transposed>
Array<uint32_t, Count> load_matrices(const void* row) {
  sim::MatrixLane lane = {};
  if (sim::this_lane() < 8 * Count) sim::read(lane.row, row, sizeof lane.row);
  sim::move_matrices(lane, Count, Transposed, false);
  Array<uint32_t, Count> words;
  std::memcpy(&words, lane.words, sizeof words);
  return words;
}

template <bool Transposed>
void store_matrices(uint32_t row, const Array<uint32_t, 4>& words) {
  sim::MatrixLane lane = {};
  std::memcpy(lane.words, &words, sizeof words);
  sim::move_matrices(lane, 4, Transposed, true);
  sim::write(shared_pointer(row), lane.row, sizeof lane.row);
}

}  // namespace arch
}  // namespace tilegemm::detail
