#include "kernels.hpp"

#include <algorithm>

#include "in_parallel.hpp"
#include "tilegemm/runtime/program.hpp"

namespace tilegemm::detail {

namespace {

// The driver's functions for code that belongs to no one context.
struct Loader {
  static const Loader& get() {
    static const Loader loader;
    return loader;
  }

  template <class Function>
  static Function* find(const char* name) {
    return reinterpret_cast<Function*>(Driver::get().address_of(name, 12040));
  }

  decltype(&cuLibraryLoadData) load = find<decltype(cuLibraryLoadData)>("cuLibraryLoadData");
  decltype(&cuLibraryGetKernel) kernel = find<decltype(cuLibraryGetKernel)>("cuLibraryGetKernel");
  decltype(&cuKernelGetFunction) function = find<decltype(cuKernelGetFunction)>("cuKernelGetFunction");
  decltype(&cuKernelGetAttribute) get_attribute = find<decltype(cuKernelGetAttribute)>("cuKernelGetAttribute");
  decltype(&cuKernelSetAttribute) set_attribute = find<decltype(cuKernelSetAttribute)>("cuKernelSetAttribute");
  decltype(&cuKernelGetParamInfo) parameter = find<decltype(cuKernelGetParamInfo)>("cuKernelGetParamInfo");
  decltype(&cuLaunchKernelEx) launch = find<decltype(cuLaunchKernelEx)>("cuLaunchKernelEx");
};

struct Key {
  KernelSpec spec;
  const LinkTypes* links;
  int device;

  friend bool operator==(const Key&, const Key&) = default;

  [[nodiscard]] size_t hash() const {
    return hash_of(hash_of_signature(spec.signature), spec.family, spec.tile.block.m, spec.tile.block.n, spec.variant,
                   reinterpret_cast<uintptr_t>(links), device);
  }
};

Key key_of(const KernelSpec& spec, const LinkTypes& links, const Context& context) {
  return {spec, &links_of(spec, links), context.device};
}

Registry<Key, CompiledKernel> loaded;

Status load_code(const std::string& code, const Key& key, const Context& context) {
  const Loader& loader = Loader::get();
  if (loader.parameter == nullptr)
    return TILEGEMM_REFUSAL(unsupported, "the runtime library needs a driver for CUDA 12.4 or later");
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  int static_bytes = 0;
  size_t offset = 0;
  size_t params_bytes = 0;
  CUresult result = loader.load(&library, code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  if (result == CUDA_SUCCESS) result = loader.kernel(&kernel, library, kernel_name(key.spec).c_str());
  if (result == CUDA_SUCCESS)
    result = loader.get_attribute(&static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel, context.device);
  if (result == CUDA_SUCCESS)
    result = loader.set_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                  context.facts.shared_bytes_per_block - static_bytes, kernel, context.device);
  if (result == CUDA_SUCCESS) result = loader.parameter(kernel, 0, &offset, &params_bytes);
  TILEGEMM_TRY(cuda_status(result, "loading a kernel"));
  loaded.add(key.hash(), key, {kernel, static_cast<int>(params_bytes)});
  return {};
}

struct Job {
  KernelSpec spec;
  std::string code = {};
  Status status = {};
};

Status compile_all(std::vector<Job>& jobs, const LinkTypes& links, Target target) {
  in_parallel(jobs.size(),
              [&](size_t i) { jobs[i].status = compile(source_of(jobs[i].spec, links), target, jobs[i].code); });
  for (const Job& job : jobs) TILEGEMM_TRY(job.status);
  return {};
}

Status load_missing(std::span<const KernelSpec> specs, const LinkTypes& links, const Context& context) {
  std::vector<Job> jobs;
  for (const KernelSpec& spec : specs) {
    if (const Key key = key_of(spec, links, context); loaded.find(key.hash(), key) == nullptr) jobs.push_back({spec});
  }
  TILEGEMM_TRY(compile_all(jobs, links, context.facts.best_code()));
  for (const Job& job : jobs) TILEGEMM_TRY(load_code(job.code, key_of(job.spec, links, context), context));
  return {};
}

}  // namespace

const LinkTypes& interned(std::span<const LinkTypeOf<std::string_view>> links) {
  static const LinkTypes none;
  if (links.empty()) return none;
  struct Types {
    LinkTypes list;

    bool operator==(std::span<const LinkTypeOf<std::string_view>> other) const {
      return std::ranges::equal(list, other, std::equal_to{});
    }
  };
  static Registry<Types, LinkTypes> known;
  size_t hash = 0;
  for (const auto& link : links) hash = hash_of(hash, link.spec.kind, link.spec.pointee, link.source.size());
  if (const LinkTypes* const found = known.find(hash, links)) return *found;
  return known.add(hash, {owned(links)}, owned(links));
}

Status precompile(const KernelList& kernels, const LinkTypes& links, Target target) {
  std::vector<Job> jobs;
  for (const KernelSpec& spec : std::span(kernels.specs, kernels.count)) jobs.push_back({spec});
  jobs.push_back({{Family::probe}});
  return compile_all(jobs, links, target);
}

Needs needs_of(const Option& option, const Request& request) {
  return {option.scratch.copies.a || option.scratch.copies.b, option.candidate.policy.split_k > 1,
          request.a.indirect || request.b.indirect || request.c.indirect};
}

Status NvrtcSource::load(const Signature& signature, const Decision& decision, const Context& context) const {
  const Option& option = decision.choice.best;
  const Needs needs = needs_of(option, decision.request);
  // Listing the kernels takes longer than all the rest of a warm call.
  static Registry<Key, bool> seen;
  const Key key{{option.candidate.spec.family, signature, option.candidate.spec.tile, 0,
                 4 * needs.packing + 2 * needs.split_k + needs.map_arrays},
                &links,
                context.device};
  if (seen.find(key.hash(), key) != nullptr) return {};
  const auto list = std::make_unique<KernelList>();
  list_kernels(*list, signature, option.candidate, needs);
  TILEGEMM_TRY(load_missing(std::span(list->specs, list->count), links, context));
  seen.add(key.hash(), key, true);
  return {};
}

Status NvrtcSource::find(const KernelSpec& spec, const Context& context, CompiledKernel& kernel) const {
  const Key key = key_of(spec, links, context);
  if (const CompiledKernel* const found = loaded.find(key.hash(), key)) {
    kernel = *found;
    return {};
  }
  TILEGEMM_TRY(load_missing({&spec, 1}, links, context));
  return find(spec, context, kernel);
}

// The CUDA runtime would first look for the kernel among its own, which adds a tenth to a launch.
cudaError_t NvrtcSource::launch(const cudaLaunchConfig_t& config, const CompiledKernel& kernel, void** arguments) {
  static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute));
  const dim3 grid = config.gridDim;
  const dim3 block = config.blockDim;
  const auto shared_bytes = static_cast<unsigned>(config.dynamicSmemBytes);
  auto* const attributes = reinterpret_cast<CUlaunchAttribute*>(config.attrs);
  const CUlaunchConfig same{grid.x,  grid.y,       grid.z,        block.x,    block.y,
                            block.z, shared_bytes, config.stream, attributes, config.numAttrs};
  const CUresult result =
      Loader::get().launch(&same, static_cast<CUfunction>(const_cast<void*>(kernel.entry)), arguments, nullptr);
  // A new host thread has no context until the runtime gives it one.
  return result == CUDA_ERROR_INVALID_CONTEXT ? cudaLaunchKernelExC(&config, kernel.entry, arguments)
                                              : static_cast<cudaError_t>(result);
}

Status RuntimeDevice::allocate(void*& memory, size_t bytes) {
  if (allocator_ == nullptr) return CudaDevice::allocate(memory, bytes);
  memory = allocator_->allocate(allocator_->context, workspace_for(static_cast<int64_t>(bytes)));
  if (memory != nullptr) return {};
  return TILEGEMM_REFUSAL(out_of_memory, "the allocator has no room for %zu bytes of scratch memory", bytes);
}

void RuntimeDevice::release(void* memory) {
  allocator_ == nullptr ? CudaDevice::release(memory) : allocator_->release(allocator_->context, memory);
}

cudaError_t NvrtcSource::function(const CompiledKernel& kernel, CUfunction& found) {
  return static_cast<cudaError_t>(
      Loader::get().function(&found, static_cast<CUkernel>(const_cast<void*>(kernel.entry))));
}

}  // namespace tilegemm::detail
