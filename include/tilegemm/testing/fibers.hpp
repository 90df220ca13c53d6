// Runs the threads of one block on the host, a fiber each. A warp runs until it blocks and only then does the next
// start: the schedule that is least forgiving of a missing barrier.
#pragma once

#ifdef __CUDACC__
#error "tilegemm: the simulator is host code: include it from a .cpp file"
#endif

#include <ucontext.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "tilegemm/core/config.hpp"

#if defined(__SANITIZE_ADDRESS__)
#define TILEGEMM_ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define TILEGEMM_ASAN
#endif
#endif
#ifdef TILEGEMM_ASAN
#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>
#endif

namespace tilegemm::detail::sim {

enum class State { running, at_warp_barrier, at_block_barrier, finished };

struct Context {
  ucontext_t registers;
  const void* stack = nullptr;
  size_t stack_bytes = 0;
};

// Tells AddressSanitizer about the change of stack. swapcontext would make it warn.
__attribute__((noinline)) inline void switch_context(Context& from, const Context& to, [[maybe_unused]] bool for_good) {
  volatile bool resumed = false;
  [[maybe_unused]] void* fake_stack = nullptr;
  getcontext(&from.registers);
  if (!resumed) {
    resumed = true;
#ifdef TILEGEMM_ASAN
    __sanitizer_start_switch_fiber(for_good ? nullptr : &fake_stack, to.stack, to.stack_bytes);
#endif
    setcontext(&to.registers);
  }
#ifdef TILEGEMM_ASAN
  __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
#endif
}

struct PendingCopy {
  void* to;
  const void* from;  // null for zeros
  int bytes;
};

struct Fiber {
  static constexpr size_t stack_bytes = size_t{128} * 1024;

  std::unique_ptr<char[]> stack = std::make_unique_for_overwrite<char[]>(stack_bytes);
  Context context = {};
  State state = State::finished;
  std::deque<std::vector<PendingCopy>> copy_groups;  // the last is still open
  // What this lane shows its warp in a collective instruction. Two take turns, so one barrier is enough.
  alignas(16) char shown[2][64] = {};
  int turn = 0;
};

class Block {
 public:
  static Block& current() {
    thread_local Block block;
    return block;
  }

  // Returns what went wrong, or null.
  const char* run(int index, int count, int threads, const std::function<void()>& body) {
    index_ = index;
    count_ = count;
    size_ = threads;
    body_ = &body;
    fault_ = nullptr;
    while (static_cast<int>(fibers_.size()) < threads) fibers_.push_back(std::make_unique<Fiber>());
    for (int t = 0; t < threads; ++t) prepare(*fibers_[t]);

    while (true) {
      for (int first = 0; first < threads; first += warp_size) run_warp(first, min(first + warp_size, threads));
      if (all_are(State::finished, 0, threads)) return fault_;
      if (!release(State::at_block_barrier, 0, threads))
        return "some threads wait at a barrier that others never reach";
    }
  }

  void wait(State barrier) {
    fiber().state = barrier;
    switch_context(fiber().context, scheduler_, barrier == State::finished);
  }

  void report(const char* fault) { fault_ = fault; }

  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int thread() const { return thread_; }
  Fiber& fiber() { return *fibers_[thread_]; }
  Fiber& lane(int lane) { return *fibers_[thread_ / warp_size * warp_size + lane]; }

 private:
  static void start() {
    Block& block = current();
#ifdef TILEGEMM_ASAN
    __sanitizer_finish_switch_fiber(nullptr, &block.scheduler_.stack, &block.scheduler_.stack_bytes);
#endif
    (*block.body_)();
    block.wait(State::finished);
  }

  static void prepare(Fiber& fiber) {
    fiber.state = State::running;
    fiber.copy_groups.assign(1, {});
    fiber.turn = 0;
    fiber.context.stack = fiber.stack.get();
    fiber.context.stack_bytes = Fiber::stack_bytes;
#ifdef TILEGEMM_ASAN
    __asan_unpoison_memory_region(fiber.stack.get(), Fiber::stack_bytes);
#endif
    ucontext_t& registers = fiber.context.registers;
    getcontext(&registers);
    registers.uc_stack.ss_sp = fiber.stack.get();
    registers.uc_stack.ss_size = Fiber::stack_bytes;
    registers.uc_link = nullptr;
    makecontext(&registers, &start, 0);
  }

  void run_warp(int first, int end) {
    do {
      for (thread_ = first; thread_ < end; ++thread_) {
        if (fiber().state == State::running) switch_context(scheduler_, fiber().context, false);
      }
    } while (release(State::at_warp_barrier, first, end));
  }

  [[nodiscard]] bool all_are(State state, int first, int end) const {
    return std::all_of(fibers_.begin() + first, fibers_.begin() + end,
                       [=](const auto& f) { return f->state == state; });
  }

  bool release(State barrier, int first, int end) {
    if (!all_are(barrier, first, end)) return false;
    for (int t = first; t < end; ++t) fibers_[t]->state = State::running;
    return true;
  }

  std::vector<std::unique_ptr<Fiber>> fibers_;
  Context scheduler_ = {};
  const std::function<void()>* body_ = nullptr;
  const char* fault_ = nullptr;
  int index_ = 0;
  int count_ = 0;
  int size_ = 0;
  int thread_ = 0;
};

}  // namespace tilegemm::detail::sim
