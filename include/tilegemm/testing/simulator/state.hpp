// What a simulated thread, warp and block hold.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "tilegemm/core/function_ref.hpp"
#include "tilegemm/testing/simulator/shared_memory.hpp"

namespace tilegemm::detail::sim {

struct Thread;
struct Block;

// What threads wait at. It ends a phase by waking them, and each then looks again.
struct Barrier {
  Thread* waiters = nullptr;  // a list
  uint64_t phase = 0;
  int expected = 0;
  int arrived = 0;
  int bytes = 0;       // that an mbarrier still expects. They may land before they are expected
  bool votes[2] = {};  // of a named barrier, by the parity of the phase
  const char* name = "its warp's barrier";
  int number = -1;  // of a named barrier, or the place of an mbarrier
};

// Work that is waited for a group at a time, the oldest first.
template <class Item>
class Groups {
 public:
  void add(Item item) { items_.emplace_back(committed_, std::move(item)); }
  void commit() { ++committed_; }
  [[nodiscard]] bool empty() const { return items_.empty(); }

  // Every thread of every block does this, mostly to none.
  void clear() {
    if (!empty()) items_.clear();
  }

  // Whether any is older than the last so many groups.
  [[nodiscard]] bool has_older_than(int groups) const { return !empty() && items_.front().first + groups < committed_; }

  template <class Finish>
  void finish_older_than(int groups, const Finish& finish) {
    for (; has_older_than(groups); items_.pop_front()) finish(items_.front().second);
  }

 private:
  std::deque<std::pair<int64_t, Item>> items_;
  int64_t committed_ = 0;
};

// A cp.async.
struct Copy {
  void* to;
  const void* from;  // null for zeros
  int bytes;
};

// The vectors of shared memory that the TMA or a wgmma is reading, and what they held when it began.
struct Reading {
  std::vector<uint32_t> places = {};
  std::unique_ptr<char[]> bytes = {};

  void begin(const SharedMemory& shared) {
    bytes = std::make_unique_for_overwrite<char[]>(places.size() * vector_bytes);
    shared.read_asynchronously(places.data(), static_cast<int>(places.size()), bytes.get());
  }

  void end(const SharedMemory& shared, const char* reader) const {
    if (!fault.happened())
      shared.require_unchanged(places.data(), static_cast<int>(places.size()), bytes.get(), reader);
  }
};

struct BoxStore {
  Reading reading;
  std::vector<char*> targets = {};  // of each vector; null if it is clipped
};

// A warp's accumulators while any wgmma on them is in flight. Their registers hold poison meanwhile.
struct Accumulators {
  void* registers[warp_size] = {};
  int width = 0;
  int in_flight = 0;
  std::vector<uint32_t> values;  // lane by lane
};

struct Wgmma {
  Reading reading;
  Accumulators* accumulators;
};

struct Warp {
  Block* block = nullptr;
  Thread* lanes[warp_size] = {};
  uint32_t runnable = 0;  // a bit for each lane
  uint64_t priority = 0;
  Barrier barrier;
  // What each lane brings to a collective instruction.
  void* operands[warp_size] = {};
  Groups<Wgmma> wgmmas;
  std::map<void*, Accumulators> accumulators;  // by the first lane's registers
  bool has_wgmma_fence = false;
};

struct Thread {
  Fiber fiber;
  Warp* warp = nullptr;
  int index = 0;  // in its block
  bool has_ended = true;
  const Barrier* waits_at = nullptr;
  Thread* next_waiter = nullptr;
  int polls = 0;               // of global memory, since it last waited
  int64_t cluster_phase = -1;  // in which it has arrived, until it has waited for its end
  Groups<Copy> copies;
  std::vector<Copy> stage_copies;  // that no barrier waits for yet
  Groups<BoxStore> box_stores;
};

struct Block {
  int index = 0;  // in the grid
  int rank = 0;   // in its cluster
  int size = 0;
  int running = 0;  // the threads that have not ended
  int box_stores = 0;
  SharedMemory shared;
  Barrier named_barriers[16];
  std::map<uint32_t, Barrier> mbarriers;  // by their places
};

}  // namespace tilegemm::detail::sim
