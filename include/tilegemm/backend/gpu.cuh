// The current GPU, with the kernels of the file that is being compiled.
#pragma once

#include "tilegemm/backend/in_file.hpp"
#include "tilegemm/runtime/cuda_device.cuh"
#include "tilegemm/runtime/stream.hpp"

namespace tilegemm::detail {

// Internal linkage, here and so in every template that takes a Gpu: files built with different -arch flags hold
// different kernels, and the linker must not merge them.
namespace {  // NOLINT(misc-anonymous-namespace-in-header)

template <class Kernel>
TILEGEMM_KERNEL_ENTRY(kernel_entry, Kernel)

template <class = void>
struct FileSource {
  KernelTable table;

  static Status load(const Signature& /*signature*/, const Decision& /*decision*/, const Context& /*context*/) {
    return {};
  }

  Status find(const KernelSpec& spec, const Context& /*context*/, CompiledKernel& kernel) const {
    kernel = table.find(spec);
    return {};
  }

  static cudaError_t launch(const cudaLaunchConfig_t& config, const CompiledKernel& kernel, void** arguments) {
    return cudaLaunchKernelExC(&config, kernel.entry, arguments);
  }

  static cudaError_t function(const CompiledKernel& kernel, CUfunction& found) {
    return cudaGetFuncBySymbol(&found, kernel.entry);
  }

  // The limit belongs to the kernel, which other threads launch with other sizes, so all set it to the same value. They
  // do so at every launch: it is cheap, and a remembered setting would be wrong after cudaDeviceReset.
  static Status allow_all_shared_memory(const CompiledKernel& kernel, const Context& context) {
    const Driver& driver = Driver::get();
    CUfunction loaded = nullptr;
    TILEGEMM_TRY(cuda_status(function(kernel, loaded), "loading a kernel"));
    int static_bytes = 0;
    CUresult result = driver.get_attribute(&static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, loaded);
    if (result == CUDA_SUCCESS) {
      result = driver.set_attribute(loaded, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                    context.facts.shared_bytes_per_block - static_bytes);
    }
    return cuda_status(result, "reserving shared memory");
  }
};

template <class Unused = void>
class Gpu : public CudaDevice<FileSource<Unused>> {
 public:
  Gpu(cudaStream_t stream, const KernelTable& table) : CudaDevice<FileSource<Unused>>(named_stream(stream), {table}) {}

  template <class Kernel>
  static const void* entry() {
    return reinterpret_cast<const void*>(&kernel_entry<Kernel>);
  }
};

}  // namespace

}  // namespace tilegemm::detail
