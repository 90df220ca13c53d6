// Runs the real source of every kernel but wgmma on the host, on host pointers. Build it with
// -fsanitize=address,undefined to try a policy or an epilogue without a GPU.
#pragma once

#include <new>

#include "tilegemm/backend/in_file.hpp"
#include "tilegemm/testing/simulated_arch.hpp"

namespace tilegemm {
namespace detail {

class Simulator : public Device {
 public:
  static constexpr Target can_run{INT32_MAX, false};

  // The GPU that this thread pretends to have, and the scratch memory that is free on it.
  static DeviceFacts& facts() {
    thread_local DeviceFacts pretended;
    return pretended;
  }

  static size_t& free_bytes() {
    thread_local size_t pretended = SIZE_MAX;
    return pretended;
  }

  Simulator(cudaStream_t /*stream*/, const KernelTable& table) : table_(table) {}

  template <class Kernel>
  static const void* entry() {
    static constexpr Entry run = [](const void* params, char* shared) {
      static_assert(IsKernel<Kernel>);
      Kernel::run(*static_cast<const typename Kernel::Params*>(params), shared);
    };
    return static_cast<const void*>(&run);
  }

  Status open(DeviceFacts& found) override {
    found = facts();
    // Blocks run one at a time. A pretended Hopper build can only be planned for, so it keeps its clusters.
    for (int& clusters : found.resident_clusters) clusters = found.code.hopper_only ? clusters : 0;
    return {};
  }

  void load(const Signature& /*signature*/, const Decision& decision) override {
    const Candidate& chosen = decision.choice.best.candidate;
    if (chosen.kernel.needs.hopper_only || cluster_size(chosen.policy) > 1)
      note(TILEGEMM_REFUSAL(unsupported, "the simulator cannot run Hopper's own instructions or clusters"));
  }

  Status allocate(void*& memory, size_t bytes) override {
    memory = bytes > free_bytes() ? nullptr : ::operator new(bytes, alignment, std::nothrow);
    if (memory == nullptr) return TILEGEMM_REFUSAL(out_of_memory, "the host has no room for %zu bytes", bytes);
    memset(memory, sim::poison, bytes);
    return {};
  }

  void release(void* memory) override { free_aligned(memory); }

  // Only kernels that `load` refuses have maps.
  void encode(arch::TensorMap& /*map*/, const ErasedView& /*view*/, const MapBoxes& /*boxes*/) override {}

  void launch(const KernelSpec& spec, const Grid& grid, const Params& params) override {
    const CompiledKernel kernel = table_.find(spec);
    note(check_launch(spec, kernel, params.size()));
    const std::unique_ptr<void, void (*)(void*)> shared(::operator new(grid.shared_bytes, alignment), free_aligned);
    const auto run = [&] {
      (*static_cast<const Entry*>(kernel.entry))(params.data(), static_cast<char*>(shared.get()));
    };
    for (int block = 0; block < grid.blocks && status().ok(); ++block) {
      memset(shared.get(), sim::poison, grid.shared_bytes);
      const char* const fault = sim::Block::current().run(block, grid.blocks, grid.threads, run);
      if (fault != nullptr) note({StatusCode::cuda_error, cudaErrorLaunchFailure, "block %d: %s", block, fault});
    }
  }

 private:
  using Entry = void (*)(const void* params, char* shared);

  static constexpr std::align_val_t alignment{1024};

  static void free_aligned(void* memory) { ::operator delete(memory, alignment); }

  KernelTable table_;
};

}  // namespace detail

namespace testing {

// tilegemm::gemm on the host. The result is there when the call returns.
template <Math M = Math::native, detail::AnyView A, detail::AnyView B, detail::AnyView C,
          class Epilogue = epilogue::Identity>
[[nodiscard]] Status simulate(const A& a, const B& b, const C& c, const Options& options = {},
                              const Epilogue& functor = {}) {
  return detail::call<detail::Automatic<M>, detail::Simulator, detail::Purpose::run>(a, b, c, options, functor).status;
}

template <Policy P, detail::AnyView A, detail::AnyView B, detail::AnyView C, class Epilogue = epilogue::Identity>
[[nodiscard]] Status simulate(const A& a, const B& b, const C& c, const Options& options = {},
                              const Epilogue& functor = {}) {
  static_assert(P.engine != Engine::wgmma, "tilegemm: the simulator cannot run the wgmma engine");
  return detail::call<detail::Explicit<P>, detail::Simulator, detail::Purpose::run>(a, b, c, options, functor).status;
}

}  // namespace testing
}  // namespace tilegemm
