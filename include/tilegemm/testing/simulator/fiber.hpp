// A stack of its own for one simulated thread.
#pragma once

#ifdef __CUDACC__
#error "tilegemm: the simulator is host code: include it from a .cpp file"
#endif

#include <ucontext.h>

#include <csetjmp>
#include <memory>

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

// A kernel switches millions of times, and swapcontext makes a system call each time. clang has the builtins only on
// x86.
#if defined(__clang__) && !defined(__x86_64__)
#define TILEGEMM_SAVE(registers) _setjmp(registers)
#define TILEGEMM_RESTORE(registers) _longjmp(registers, 1)
#else
#define TILEGEMM_SAVE(registers) __builtin_setjmp(reinterpret_cast<void**>(registers))
#define TILEGEMM_RESTORE(registers) __builtin_longjmp(reinterpret_cast<void**>(registers), 1)
#endif

// For the simulator's own inner loops, so that they are fast in a debug build too. They take only plain pointers.
#ifdef __clang__
#define TILEGEMM_INNER_LOOP __attribute__((noinline, no_sanitize("address", "undefined")))
#else
#define TILEGEMM_INNER_LOOP __attribute__((noinline, no_sanitize("address", "undefined"), optimize("O3")))
#endif

namespace tilegemm::detail::sim {

class Fiber {
 public:
  // Runs it until it suspends. If it is new or was abandoned, it begins with `main`, which never returns.
  TILEGEMM_INNER_LOOP void resume(void (*main)()) {
    if (!is_live_) begin_with(main);
    is_live_ = true;
    switch_to(caller_, own_);
  }

  // Its `main` calls this first.
  void enter() {
#ifdef TILEGEMM_ASAN
    __sanitizer_finish_switch_fiber(nullptr, &caller_.stack, &caller_.stack_bytes);
#endif
  }

  TILEGEMM_INNER_LOOP void suspend() { switch_to(own_, caller_); }

  // No destructor of what is on its stack is run.
  void abandon() { is_live_ = false; }

 private:
  static constexpr size_t stack_bytes = size_t{256} * 1024;

  struct Context {
    jmp_buf registers;
    ucontext_t* start = nullptr;  // in place of those, the first time
    const void* stack = nullptr;
    size_t stack_bytes = 0;
    void* sanitizer_state = nullptr;
  };

  void begin_with(void (*main)()) {
#ifdef TILEGEMM_ASAN
    __asan_unpoison_memory_region(stack_.get(), stack_bytes);
#endif
    getcontext(&start_);
    start_.uc_stack.ss_sp = stack_.get();
    start_.uc_stack.ss_size = stack_bytes;
    start_.uc_link = nullptr;
    makecontext(&start_, main, 0);
    own_.start = &start_;
    own_.stack = stack_.get();
    own_.stack_bytes = stack_bytes;
  }

  TILEGEMM_INNER_LOOP static void jump_to(Context& to) {
    const ucontext_t* const start = to.start;
    to.start = nullptr;
    if (start != nullptr) setcontext(start);
    TILEGEMM_RESTORE(to.registers);  // NOLINT(modernize-avoid-setjmp-longjmp)
  }

  TILEGEMM_INNER_LOOP static void switch_to(Context& from, Context& to) {
#ifdef TILEGEMM_ASAN
    __sanitizer_start_switch_fiber(&from.sanitizer_state, to.stack, to.stack_bytes);
#endif
    if (TILEGEMM_SAVE(from.registers) == 0) jump_to(to);  // NOLINT(modernize-avoid-setjmp-longjmp)
#ifdef TILEGEMM_ASAN
    __sanitizer_finish_switch_fiber(from.sanitizer_state, nullptr, nullptr);
#endif
  }

  std::unique_ptr<char[]> stack_ = std::make_unique_for_overwrite<char[]>(stack_bytes);
  ucontext_t start_ = {};
  Context own_ = {};
  Context caller_ = {};
  bool is_live_ = false;
};

}  // namespace tilegemm::detail::sim

#undef TILEGEMM_SAVE
#undef TILEGEMM_RESTORE
