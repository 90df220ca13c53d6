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
  static constexpr bool simulated = true;

  // The GPU that this thread pretends to have.
  static DeviceFacts& facts() {
    thread_local DeviceFacts pretended;
    return pretended;
  }

  explicit Simulator(cudaStream_t /*stream*/) {}

  static Status open() { return {}; }

  static Status allocate(void*& memory, size_t bytes) {
    memory = ::operator new(bytes, alignment, std::nothrow);
    if (memory == nullptr) return TILEGEMM_REFUSAL(out_of_memory, "the host has no room for %zu bytes", bytes);
    memset(memory, sim::poison, bytes);
    return {};
  }

  static Status release(void* memory) {
    ::operator delete(memory, alignment);
    return {};
  }

  template <class Kernel>
  static Status launch(Grid grid, const typename Kernel::Params& params) {
    return run(grid.blocks, Kernel::threads, Kernel::shared_bytes, [&](char* shared) { Kernel::run(params, shared); });
  }

 private:
  static constexpr std::align_val_t alignment{1024};

  static Status run(int blocks, int threads, int shared_bytes, const std::function<void(char*)>& kernel) {
    for (int block = 0; block < blocks; ++block) {
      void* shared = nullptr;
      TILEGEMM_TRY(allocate(shared, shared_bytes));
      const char* const fault =
          sim::Block::current().run(block, blocks, threads, [&] { kernel(static_cast<char*>(shared)); });
      release(shared);
      if (fault != nullptr) return {StatusCode::cuda_error, cudaErrorLaunchFailure, "block %d: %s", block, fault};
    }
    return {};
  }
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
