// A block's shared memory, and what is under way in each 16 bytes of it.
#pragma once

#include <algorithm>
#include <cstring>
#include <new>

#include "tilegemm/core/target.hpp"
#include "tilegemm/testing/simulator/fault.hpp"
#include "tilegemm/testing/simulator/fiber.hpp"

namespace tilegemm::detail::sim {

// As on the GPU, an address has its block's rank in the cluster above its place in that block.
inline constexpr uint32_t rank_shift = 24;

constexpr uint32_t place_of(uint32_t address) { return address % (1U << rank_shift); }

// The 128-byte swizzle goes by the bits of an address.
__attribute__((always_inline)) constexpr uint32_t swizzle(uint32_t place) { return place ^ (place >> 3U & 0x70U); }

inline constexpr int max_threads = 1024;

struct FreeAligned {
  static constexpr std::align_val_t alignment{1024};

  void operator()(void* memory) const { ::operator delete(memory, alignment); }
};

class SharedMemory {
 public:
  void reset(int bytes, int threads) {
    if (bytes > max_shared_bytes) report("a block asks for %d bytes of shared memory", bytes);
    size_ = bytes = min(bytes, max_shared_bytes);
#ifdef TILEGEMM_ASAN
    __asan_unpoison_memory_region(data(), bytes);
    __asan_poison_memory_region(data() + bytes, max_shared_bytes - bytes);
#endif
    std::memset(data(), poison, bytes);
    std::memset(states_, 0, ceil_div(bytes, vector_bytes) * sizeof(State));
    std::fill_n(fences_, threads, 1);
  }

  [[nodiscard]] char* data() const { return bytes_; }

  [[nodiscard]] TILEGEMM_INNER_LOOP bool holds(const void* pointer) const {
    return reinterpret_cast<uintptr_t>(pointer) - reinterpret_cast<uintptr_t>(bytes_) < size_;
  }

  [[nodiscard]] TILEGEMM_INNER_LOOP uint32_t place_at(const void* pointer) const {
    return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(pointer) - reinterpret_cast<uintptr_t>(bytes_));
  }

  // Whether the 16 bytes at this place exist.
  [[nodiscard]] bool has(uint32_t place) const {
    if (place >= size_) report_outside(place);
    return place < size_;
  }

  // These record a thread's own accesses.
  TILEGEMM_INNER_LOOP void note_read(uint32_t place) const {
    if (states_[place / vector_bytes].is_arriving) report_early_read(place);
  }

  TILEGEMM_INNER_LOOP void note_write(uint32_t place, int thread) {
    State& state = states_[place / vector_bytes];
    if (state.is_arriving) report_overwritten(place, "a copy to it");
    state = {fences_[thread], static_cast<uint16_t>(thread), false};
  }

  void publish_writes_of(int thread) { ++fences_[thread]; }

  // The TMA and wgmma go by another path, on which a thread's writes show only after its proxy fence. They read the
  // 16 bytes at each of the places.
  TILEGEMM_INNER_LOOP void read_asynchronously(const uint32_t* places, int count, char* to) const {
    for (const uint32_t* place = places; place < places + count; ++place, to += vector_bytes) {
      if (*place >= size_) return report_outside(*place);
      const State& state = states_[*place / vector_bytes];
      if (state.is_arriving) return report_early_read(*place);
      if (state.fences == fences_[state.writer])
        return report(
            "the TMA or wgmma reads byte %u of shared memory, which a thread wrote with no proxy fence after it",
            *place);
      __builtin_memcpy(to, bytes_ + *place, vector_bytes);
    }
  }

  // A reader must find at its end what it found at its start.
  TILEGEMM_INNER_LOOP void require_unchanged(const uint32_t* places, int count, const char* found,
                                             const char* reader) const {
    for (const uint32_t* place = places; place < places + count; ++place, found += vector_bytes) {
      __uint128_t now = 0;
      __uint128_t then = 0;
      __builtin_memcpy(&now, bytes_ + *place, vector_bytes);
      __builtin_memcpy(&then, found, vector_bytes);
      if (states_[*place / vector_bytes].is_arriving || now != then) return report_overwritten(*place, reader);
    }
  }

  // The place is spoiled at once and filled only when the copy lands, so a read on either side of that shows.
  TILEGEMM_INNER_LOOP void begin_copy(uint32_t place) {
    if (place >= size_) return report_outside(place);
    State& state = states_[place / vector_bytes];
    if (state.is_arriving) report_overwritten(place, "an earlier copy to it");
    state = {0, 0, true};
    std::memset(bytes_ + place, poison, vector_bytes);
  }

  TILEGEMM_INNER_LOOP void end_copy(uint32_t place, const void* from) {
    states_[place / vector_bytes].is_arriving = false;
    std::memcpy(bytes_ + place, from, vector_bytes);
  }

 private:
  struct State {
    uint32_t fences;  // that its last writer had made then, counted from 1; 0 if it was no thread
    uint16_t writer;
    bool is_arriving;
  };

  void report_outside(uint32_t place) const {
    report("byte %u of shared memory is accessed, but the block has %u", place, size_);
  }

  static void report_early_read(uint32_t place) {
    report("a stage is read before it is full: a copy to byte %u of shared memory has not landed", place);
  }

  static void report_overwritten(uint32_t place, const char* user) {
    report("a stage is overwritten while in use: byte %u of shared memory, before the end of %s", place, user);
  }

  char* bytes_ = static_cast<char*>(::operator new(max_shared_bytes, FreeAligned::alignment));
  std::unique_ptr<char, FreeAligned> owner_{bytes_};
  uint32_t size_ = 0;
  State states_[max_shared_bytes / vector_bytes] = {};
  uint32_t fences_[max_threads] = {};
};

}  // namespace tilegemm::detail::sim
