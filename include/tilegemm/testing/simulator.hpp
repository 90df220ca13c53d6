// Runs the real source of every kernel but wgmma on the host, on host pointers. Build it with
// -fsanitize=address,undefined to try a policy or an epilogue without a GPU.
#pragma once

#include <new>

#include "tilegemm/runtime/call.cuh"
#include "tilegemm/testing/simulated_arch.hpp"

namespace tilegemm {
namespace detail {

class Simulator {
 public:
  static constexpr bool can_run(Target needs) { return !needs.hopper_only; }

  // The GPU that this thread pretends to have, and the scratch memory that is free on it.
  static DeviceFacts& facts() {
    thread_local DeviceFacts pretended;
    return pretended;
  }

  static size_t& free_bytes() {
    thread_local size_t pretended = SIZE_MAX;
    return pretended;
  }

  explicit Simulator(cudaStream_t /*stream*/) {}

  static Status open(DeviceFacts& found) {
    found = facts();
    // Blocks run one at a time. A pretended Hopper build can only be planned for, so it keeps its clusters.
    for (int& clusters : found.resident_clusters) clusters = found.code.hopper_only ? clusters : 0;
    return {};
  }

  [[nodiscard]] const Status& status() const { return status_; }

  static Status allocate(void*& memory, size_t bytes) {
    memory = bytes > free_bytes() ? nullptr : ::operator new(bytes, alignment, std::nothrow);
    if (memory == nullptr) return TILEGEMM_REFUSAL(out_of_memory, "the host has no room for %zu bytes", bytes);
    memset(memory, sim::poison, bytes);
    return {};
  }

  static void release(void* memory) { ::operator delete(memory, alignment); }

  void refuse_kernel() {
    status_ = TILEGEMM_REFUSAL(unsupported, "the simulator cannot run Hopper's own instructions or clusters");
  }

  template <class Kernel>
  void launch(Grid grid, const typename Kernel::Params& params) {
    if (grid.cluster > 1) return refuse_kernel();
    run(grid.blocks, grid.threads == 0 ? Kernel::threads : grid.threads, grid.shared_bytes,
        [&](char* shared) { Kernel::run(params, shared); });
  }

 private:
  static constexpr std::align_val_t alignment{1024};

  void run(int blocks, int threads, int shared_bytes, const std::function<void(char*)>& kernel) {
    const std::unique_ptr<void, void (*)(void*)> shared(::operator new(shared_bytes, alignment), release);
    for (int block = 0; block < blocks && status_.ok(); ++block) {
      memset(shared.get(), sim::poison, shared_bytes);
      const char* const fault =
          sim::Block::current().run(block, blocks, threads, [&] { kernel(static_cast<char*>(shared.get())); });
      if (fault != nullptr) status_ = {StatusCode::cuda_error, cudaErrorLaunchFailure, "block %d: %s", block, fault};
    }
  }

  Status status_;
};

}  // namespace detail

namespace testing {

// tilegemm::gemm on the host. The result is there when the call returns.
template <Math M = Math::native, detail::AnyView A, detail::AnyView B, detail::AnyView C,
          class Epilogue = epilogue::Identity>
[[nodiscard]] Status simulate(const A& a, const B& b, const C& c, const Options& options = {},
                              const Epilogue& functor = {}) {
  return detail::call<detail::Automatic<M>, detail::Simulator, false>(a, b, c, options, functor).status;
}

template <Policy P, detail::AnyView A, detail::AnyView B, detail::AnyView C, class Epilogue = epilogue::Identity>
[[nodiscard]] Status simulate(const A& a, const B& b, const C& c, const Options& options = {},
                              const Epilogue& functor = {}) {
  static_assert(P.engine != Engine::wgmma, "tilegemm: the simulator cannot run the wgmma engine");
  return detail::call<detail::Explicit<P>, detail::Simulator, false>(a, b, c, options, functor).status;
}

}  // namespace testing
}  // namespace tilegemm
