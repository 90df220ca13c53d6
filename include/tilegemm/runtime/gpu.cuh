// The current GPU as a place to run kernels. The simulator offers the same interface.
#pragma once

#include "tilegemm/plan/device_facts.hpp"
#include "tilegemm/plan/grid.hpp"
#include "tilegemm/runtime/driver.cuh"
#include "tilegemm/runtime/scratch.cuh"

namespace tilegemm::detail {

// Internal linkage, here and so in every template that takes a Gpu: files built with different -arch flags hold
// different kernels, and the linker must not merge them.
namespace {  // NOLINT(misc-anonymous-namespace-in-header)

template <class Kernel>
__global__ void __launch_bounds__(Kernel::threads, Kernel::blocks_per_sm)
    kernel_entry(const __grid_constant__ typename Kernel::Params params) {
  extern __shared__ __align__(1024) char tilegemm_shared[];
  if constexpr (arch::compiled_for.includes(Kernel::needs)) {
    Kernel::run(params, tilegemm_shared);
  } else {
    __trap();
  }
}

// Never launched. Its attributes tell the host which build of this file the driver picked; host code has no other
// way to tell sm_90a from sm_90.
template <class = void>
__global__ void __launch_bounds__(arch::compiled_for.hopper_only ? 64 : 1) probe_kernel() {}

template <class = void>
class Gpu {
 public:
  static constexpr bool simulated = false;

  explicit Gpu(cudaStream_t stream) : stream_(stream) {}

  Status open() {
    TILEGEMM_TRY(cuda_status(cudaGetDevice(&device_), "finding the current device"));
    if (device_ >= max_devices) {
      return TILEGEMM_REFUSAL(unsupported, "the current device is %d, and the limit is %d devices", device_,
                              max_devices);
    }
    static const DeviceFacts* known[max_devices] = {};
    if (published(known[device_]) == nullptr) {
      DeviceFacts facts;
      TILEGEMM_TRY(read_facts(facts));
      const auto* kept = new DeviceFacts(facts);
      if (!publish(known[device_], kept)) delete kept;
    }
    facts_ = published(known[device_]);
    return {};
  }

  [[nodiscard]] const DeviceFacts& facts() const { return *facts_; }

  Status allocate(void*& memory, size_t bytes) const { return allocate_scratch(memory, bytes, device_, stream_); }
  Status release(void* memory) const { return cuda_status(cudaFreeAsync(memory, stream_), "freeing scratch memory"); }

  template <class Kernel>
  Status launch(Grid grid, const typename Kernel::Params& params) const {
    return launch(reinterpret_cast<const void*>(&kernel_entry<Kernel>), grid, Kernel::threads, Kernel::shared_bytes,
                  &params);
  }

 private:
  Status launch(const void* kernel, Grid grid, int threads, int shared_bytes, const void* params) const {
    // Set at every launch: it is cheap, and a remembered setting would be wrong after cudaDeviceReset.
    if (shared_bytes > 48 * 1024) TILEGEMM_TRY(allow_shared_bytes(kernel, shared_bytes));
    cudaLaunchAttribute attributes[2] = {};
    unsigned count = 0;
    if (grid.starts_early && facts_->code.sm >= 90) {
      attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
      attributes[count++].val.programmaticStreamSerializationAllowed = 1;
    }
    if (grid.cluster > 1) {
      attributes[count].id = cudaLaunchAttributeClusterDimension;
      attributes[count++].val.clusterDim = {static_cast<unsigned>(grid.cluster), 1, 1};
    }
    const cudaLaunchConfig_t config{dim3(grid.blocks), dim3(threads), static_cast<size_t>(shared_bytes),
                                    stream_,           attributes,    count};
    void* arguments[] = {const_cast<void*>(params)};
    return cuda_status(cudaLaunchKernelExC(&config, kernel, arguments), "launching a kernel");
  }

  Status read_facts(DeviceFacts& facts) const {
    cudaError_t error = cudaSuccess;
    const auto read = [&](cudaDeviceAttr attribute) {
      int value = 0;
      if (error == cudaSuccess) error = cudaDeviceGetAttribute(&value, attribute, device_);
      return value;
    };
    facts.sm = 10 * read(cudaDevAttrComputeCapabilityMajor) + read(cudaDevAttrComputeCapabilityMinor);
    facts.multiprocessors = read(cudaDevAttrMultiProcessorCount);
    facts.shared_bytes_per_block = read(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    facts.shared_bytes_per_sm = read(cudaDevAttrMaxSharedMemoryPerMultiprocessor);

    const double kilobytes_per_second = read(cudaDevAttrMemoryClockRate) / 4.0 * read(cudaDevAttrGlobalMemoryBusWidth);
    facts.memory_bytes_per_clock = max(kilobytes_per_second / max(read(cudaDevAttrClockRate), 1), 32.0);
    TILEGEMM_TRY(cuda_status(error, "reading the device's attributes"));

    cudaFuncAttributes probe = {};
    error = cudaFuncGetAttributes(&probe, reinterpret_cast<const void*>(&probe_kernel<>));
    if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction) {
      return {StatusCode::unsupported, error, "the program holds no code for this GPU: compile with -arch=sm_%d%s",
              facts.sm, facts.sm == 90 ? "a" : ""};
    }
    facts.code = {probe.ptxVersion, probe.maxThreadsPerBlock > 32};
    return cuda_status(error, "loading the kernels");
  }

  RelaxedCapture relaxed_;
  cudaStream_t stream_;
  int device_ = 0;
  const DeviceFacts* facts_ = nullptr;
};

}  // namespace
}  // namespace tilegemm::detail
