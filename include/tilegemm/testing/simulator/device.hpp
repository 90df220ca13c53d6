// The simulator as a place to run kernels.
#pragma once

#include "tilegemm/plan/device.hpp"
#include "tilegemm/runtime/kernel_table.hpp"
#include "tilegemm/testing/simulator/mma.hpp"
#include "tilegemm/testing/simulator/tma.hpp"
#include "tilegemm/testing/simulator/wgmma.hpp"

namespace tilegemm::detail {

class Simulator : public Device {
 public:
  // The GPU that this thread pretends to have, and the scratch memory that is free on it.
  static DeviceFacts& facts() {
    thread_local DeviceFacts pretended;
    return pretended;
  }

  static size_t& free_bytes() {
    thread_local size_t pretended = SIZE_MAX;
    return pretended;
  }

  static uint64_t& seed() {
    thread_local uint64_t chosen = 0;
    return chosen;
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
    return {};
  }

  Status allocate(void*& memory, size_t bytes) override {
    memory = bytes > free_bytes() ? nullptr : ::operator new(bytes, sim::FreeAligned::alignment, std::nothrow);
    if (memory == nullptr) return TILEGEMM_REFUSAL(out_of_memory, "the host has no room for %zu bytes", bytes);
    std::memset(memory, sim::poison, bytes);
    return {};
  }

  void release(void* memory) override { sim::FreeAligned{}(memory); }

  void encode(arch::TensorMap& map, const TensorLayout& layout) override { note(sim::encode_map(map, layout)); }

  // Clusters run one after the other, so one that waits for another is a deadlock, as it may be on a busy GPU.
  void launch(const KernelSpec& spec, const Grid& grid, const Params& params) override {
    const CompiledKernel kernel = find(spec);
    note(check_launch(spec, kernel, params.size()));
    const auto run = [&](char* shared) { (*static_cast<const Entry*>(kernel.entry))(params.data(), shared); };
    sim::Launch launch{grid.blocks, grid.threads, grid.shared_bytes, grid.cluster, run};
    const int along_x = grid.blocks / grid.cluster;
    const int clusters = along_x * grid.y * grid.z;
    for (int i = 0; i < clusters && status().ok(); ++i) {
      const int index = seed() % 2 == 0 ? i : clusters - 1 - i;
      launch.y = index / along_x % grid.y;
      launch.z = index / along_x / grid.y;
      sim::Cluster::current().run(launch, index % along_x, seed() << 32U | i);
      if (const sim::Fault fault = std::exchange(sim::fault, {}); fault.happened())
        note({StatusCode::cuda_error, cudaErrorLaunchFailure, "%s kernel: %s", name_of(spec.family), fault.cause});
    }
  }

 private:
  using Entry = void (*)(const void* params, char* shared);

  [[nodiscard]] virtual CompiledKernel find(const KernelSpec& spec) const { return table_.find(spec); }

  KernelTable table_;
};

}  // namespace tilegemm::detail
