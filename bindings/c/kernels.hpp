// Kernels that are compiled when they are first needed, and then stay loaded.
#pragma once

#include <span>

#include "kernel_source.hpp"
#include "registry.hpp"
#include "tilegemm/plan/option.hpp"
#include "tilegemm/runtime/cuda_device.cuh"
#include "tilegemm/tilegemm.h"

namespace tilegemm::detail {

// Returns the same object for the same types, for the life of the process.
const LinkTypes& interned(std::span<const LinkTypeOf<std::string_view>> links);

// Compiles the kernels into the cache, side by side.
Status precompile(const KernelList& kernels, const LinkTypes& links, Target target);

Needs needs_of(const Option& option, const Request& request);

// The Source of a CudaDevice.
struct NvrtcSource {
  const LinkTypes& links;

  [[nodiscard]] Status load(const Signature& signature, const Decision& decision, const Context& context) const;
  Status find(const KernelSpec& spec, const Context& context, CompiledKernel& kernel) const;
  static cudaError_t function(const CompiledKernel& kernel, CUfunction& found);
  static cudaError_t launch(const cudaLaunchConfig_t& config, const CompiledKernel& kernel, void** arguments);

  // `find` has done this, once for all of the device's contexts.
  static Status allow_all_shared_memory(const CompiledKernel& /*kernel*/, const Context& /*context*/) { return {}; }
};

class RuntimeDevice final : public CudaDevice<NvrtcSource> {
 public:
  explicit RuntimeDevice(const Options& options, const LinkTypes& links = interned({}),
                         const tilegemm_allocator* allocator = nullptr)
      : CudaDevice(options.stream, {links}), allocator_(allocator) {}

  Status allocate(void*& memory, size_t bytes) override;
  void release(void* memory) override;

 private:
  const tilegemm_allocator* allocator_;
};

}  // namespace tilegemm::detail
