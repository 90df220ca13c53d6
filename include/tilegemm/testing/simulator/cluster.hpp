// Runs the threads of one cluster, a fiber each, and the asynchronous work that they start. A warp runs until all its
// lanes wait, which is the schedule least forgiving of a missing barrier. A seed decides which warp goes next, and when
// work lands: mostly only once no warp can go on.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <utility>

#include "tilegemm/core/target.hpp"
#include "tilegemm/testing/simulator/state.hpp"

namespace tilegemm::detail::sim {

// These are null outside a kernel.
inline thread_local Thread* this_thread = nullptr;
inline thread_local Warp* this_warp = nullptr;
inline thread_local Block* this_block = nullptr;

// Waits until the barrier's next phase ends.
TILEGEMM_INNER_LOOP inline void wait_at(Barrier& barrier) {
  Thread& thread = *this_thread;
  thread.next_waiter = barrier.waiters;
  barrier.waiters = &thread;
  thread.waits_at = &barrier;
  thread.polls = 0;
  thread.fiber.suspend();
}

TILEGEMM_INNER_LOOP inline void end_phase(Barrier& barrier) {
  ++barrier.phase;
  barrier.arrived = 0;
  for (; barrier.waiters != nullptr; barrier.waiters = barrier.waiters->next_waiter) {
    Thread& thread = *barrier.waiters;
    thread.waits_at = nullptr;
    thread.warp->runnable |= 1U << thread.index % warp_size;
  }
}

// For an instruction of the whole warp. It is true in the last lane to come, which runs the instruction on all their
// operands, and then ends the phase of the warp's barrier. The others have waited for that.
TILEGEMM_INNER_LOOP inline bool is_last_lane(void* operands) {
  Warp& warp = *this_warp;
  warp.operands[this_thread->index % warp_size] = operands;
  if (++warp.barrier.arrived == warp.barrier.expected) return true;
  wait_at(warp.barrier);
  return false;
}

struct Launch {
  int blocks;
  int threads;
  int shared_bytes;
  int cluster_size;
  FunctionRef<void(char* shared)> kernel;
  int y = 0;  // of the cluster that is running
  int z = 0;
};

class Cluster {
 public:
  static Cluster& current() {
    thread_local const auto cluster = std::make_unique<Cluster>();
    return *cluster;
  }

  // Leaves in `fault` what went wrong.
  void run(const Launch& launch, int index, uint64_t seed) {
    launch_ = &launch;
    random_ = seed;
    // One in so many times, work lands although a warp could go on.
    constexpr uint64_t patiences[] = {UINT64_MAX, UINT64_MAX, 16, 2};
    const uint64_t patience = patiences[draw(4)];
    start(index);
    while (!fault.happened()) {
      Warp* const warp = next_warp();
      if (warp == nullptr && events_.empty()) break;
      warp == nullptr || (!events_.empty() && draw(patience) == 0) ? land_one() : run_warp(*warp);
    }
    if (barrier.expected > 0) report_deadlock();
    finish();
  }

  [[nodiscard]] const Launch& launch() const { return *launch_; }

  // A block of this cluster. If there is no such block or it has exited, this reports a fault and returns null.
  // `access` says what wanted it.
  Block* block_of_rank(uint32_t rank, const char* access) {
    if (rank >= static_cast<uint32_t>(launch_->cluster_size)) {
      report("%s goes to rank %u of a cluster of %d blocks", access, rank, launch_->cluster_size);
      return nullptr;
    }
    if (blocks_[rank].running > 0) return &blocks_[rank];
    report("%s reaches block %d, which has exited", access, blocks_[rank].index);
    return nullptr;
  }

  void later(std::function<void()> event) { events_.push_back(std::move(event)); }

  // Waits for as long as any asynchronous work may take.
  void wait_a_while() {
    Barrier done;
    later([&done] { end_phase(done); });
    wait_at(done);
  }

  // The cluster's barrier, which expects the threads that have not ended.
  Barrier barrier;
  // Threads that poll global memory wait here for a store to it.
  Barrier global_stores;

 private:
  // SplitMix64.
  uint64_t draw(uint64_t limit) {
    uint64_t x = random_ += 0x9E3779B97F4A7C15U;
    x = (x ^ x >> 30U) * 0xBF58476D1CE4E5B9U;
    x = (x ^ x >> 27U) * 0x94D049BB133111EBU;
    return (x ^ x >> 31U) % limit;
  }

  void start(int index) {
    const int size = launch_->cluster_size;
    const int threads = launch_->threads;
    const int warps = ceil_div(threads, warp_size);
    warp_count_ = size * warps;
    thread_count_ = size * threads;
    while (std::ssize(warps_) < warp_count_) warps_.push_back(std::make_unique<Warp>());
    while (std::ssize(threads_) < thread_count_) threads_.push_back(std::make_unique<Thread>());
    barrier = {.expected = thread_count_, .name = "the cluster's barrier"};
    global_stores = {.name = "a word of global memory that no running thread writes"};
    for (int rank = 0; rank < size; ++rank) {
      start_block(blocks_[rank], index * size + rank, rank);
      for (int first = 0; first < threads; first += warp_size) {
        const int place = rank * warps + first / warp_size;
        Warp& warp = *(running_warps_[place] = warps_[place].get());
        warp.block = &blocks_[rank];
        start_warp(warp, &threads_[rank * threads + first], first, min(warp_size, threads - first));
      }
    }
  }

  void start_block(Block& block, int index, int rank) const {
    block.index = index;
    block.rank = rank;
    block.size = block.running = launch_->threads;
    block.box_stores = 0;
    block.shared.reset(launch_->shared_bytes, launch_->threads);
    block.mbarriers.clear();
    int number = 0;
    for (Barrier& named : block.named_barriers) named = {.name = "barrier", .number = number++};
  }

  void start_warp(Warp& warp, const std::unique_ptr<Thread>* threads, int first, int lanes) {
    warp.runnable = UINT32_MAX >> (warp_size - lanes);
    warp.priority = draw(UINT64_MAX);
    warp.barrier = {.expected = lanes};
    warp.wgmmas.clear();
    warp.accumulators.clear();
    warp.has_wgmma_fence = false;
    for (int lane = 0; lane < lanes; ++lane) {
      Thread& thread = *(warp.lanes[lane] = threads[lane].get());
      thread.warp = &warp;
      thread.index = first + lane;
      thread.has_ended = false;
      thread.waits_at = nullptr;
      thread.polls = 0;
      thread.cluster_phase = -1;
      thread.copies.clear();
      thread.box_stores.clear();
    }
  }

  // A fiber serves one block after another, since starting it takes system calls.
  static void run_threads() {
    Thread& thread = *this_thread;
    thread.fiber.enter();
    Cluster& cluster = current();
    while (true) {
      cluster.launch_->kernel(this_block->shared.data());
      cluster.end_thread(thread);
      thread.fiber.suspend();
    }
  }

  void end_thread(Thread& thread) {
    thread.has_ended = true;
    if (!thread.warp->wgmmas.empty()) report("a thread ends while a wgmma is in flight");
    if (--this_block->running == 0 && this_block->box_stores > 0)
      report("a TMA store reads the shared memory of a block that has exited");
    --barrier.expected;
    if (thread.cluster_phase == static_cast<int64_t>(barrier.phase)) --barrier.arrived;
    if (barrier.arrived > 0 && barrier.arrived == barrier.expected) end_phase(barrier);
  }

  // Priorities seldom change, so that one warp can fall far behind.
  [[nodiscard]] TILEGEMM_INNER_LOOP Warp* next_warp() const {
    Warp* next = nullptr;
    for (int i = 0; i < warp_count_; ++i) {
      Warp* const warp = running_warps_[i];
      if (warp->runnable != 0 && (next == nullptr || warp->priority > next->priority)) next = warp;
    }
    return next;
  }

  TILEGEMM_INNER_LOOP static void run_lanes(Warp& warp) {
    while (warp.runnable != 0 && fault.cause[0] == 0) {
      this_thread = warp.lanes[__builtin_ctz(warp.runnable)];
      warp.runnable &= warp.runnable - 1;
      this_thread->fiber.resume(run_threads);
    }
  }

  void run_warp(Warp& warp) {
    this_warp = &warp;
    this_block = warp.block;
    run_lanes(warp);
    if (fault.happened()) {
      const Fault cause = std::exchange(fault, {});
      report("in warp %d of block %d, %s", this_thread->index / warp_size, warp.block->index, cause.cause);
    }
    if (draw(16) == 0) warp.priority = draw(UINT64_MAX);
  }

  void land_one() {
    std::swap(events_[draw(events_.size())], events_.back());
    const std::function<void()> event = std::move(events_.back());
    events_.pop_back();
    event();
  }

  // Names each barrier once. A warp's own is mostly a consequence of another.
  void report_deadlock() const {
    std::vector<const Barrier*> named;
    std::string waits;
    for (const bool at_own : {false, true}) {
      for (int i = 0; i < thread_count_; ++i) {
        const Thread& thread = *threads_[i];
        const Barrier* const at = thread.waits_at;
        if (at == nullptr || (at == &thread.warp->barrier) != at_own || std::ranges::count(named, at) > 0) continue;
        named.push_back(at);
        waits += "; warp " + std::to_string(thread.index / warp_size) + " of block " +
                 std::to_string(thread.warp->block->index) + " waits at " + describe(*at);
      }
    }
    report("deadlock%s", waits.c_str());
  }

  static std::string describe(const Barrier& at) {
    std::string words = at.name;
    if (at.number >= 0) words += " " + std::to_string(at.number);
    if (at.expected > 0)
      words += " with " + std::to_string(at.arrived) + " of " + std::to_string(at.expected) + " arrivals";
    if (at.bytes != 0) words += " and " + std::to_string(at.bytes) + " bytes to come";
    return words;
  }

  void finish() {
    events_.clear();
    for (int i = 0; i < thread_count_; ++i) {
      if (!threads_[i]->has_ended) threads_[i]->fiber.abandon();
    }
    this_thread = nullptr;
    this_warp = nullptr;
    this_block = nullptr;
  }

  const Launch* launch_ = nullptr;
  uint64_t random_ = 0;
  Block blocks_[max_cluster_size];
  std::vector<std::unique_ptr<Warp>> warps_;
  Warp* running_warps_[max_cluster_size * max_threads / warp_size] = {};
  std::vector<std::unique_ptr<Thread>> threads_;
  int warp_count_ = 0;
  int thread_count_ = 0;
  std::vector<std::function<void()>> events_;
};

// The last lane to come calls run(a function that gives any lane's operands).
template <class Operands, class Run>
void as_a_warp(Operands& operands, const Run& run) {
  if (!is_last_lane(&operands)) return;
  run([](int lane) -> Operands& { return *static_cast<Operands*>(this_warp->operands[lane]); });
  end_phase(this_warp->barrier);
}

}  // namespace tilegemm::detail::sim
